# A GRBL gantry against a person, under a webcam. Copy it (quadgame init lab-webcam-grbl), then follow
# docs/tutorials/first-hockey-game.md.
# Visitors need a guard and a wired power switch: the camera is no safety function.
# `quadgame run lab-webcam-grbl --mock` opens neither the camera nor the port, and tracks rendered pictures.
game: hockey
mock: false

mocap:
  driver: camera
  device: /dev/video0          # a name under /dev/v4l/by-id survives replugging
  calibration: camera.yaml     # quadgame calibrate-camera THIS_FILE /dev/video0 --out camera.yaml
  exposure_ms: 1               # a puck at 10 m/s moves 10 mm in this time

rules:                         # measure the sizes; `quadgame calibrate LOG` gives the rest
  length: 1.0
  width: 0.5
  goal_width: 0.18
  puck_radius: 0.022
  mallet_radius: 0.035
  reach_x: [-0.455, -0.144]    # of the mallet's centre
  reach_y: 0.1475
  speed: [1.437, 1.475]        # m/s; at most $110 and $111
  acceleration: 12             # m/s^2; ideally 40% of $120 and $121
  lag_s: 0.06                  # from capture to motion: GRBL's 0.05, and the camera's
  frame_rate_hz: 60            # the camera's; `quadgame check --live` shows it
  noise: 0.001                 # m
  safety: {speed_cap: 0.2}     # m/s, for the bring-up; raise it in steps to 1.5

players:
  blue:
    body: blue
    planner: {name: scripted}  # `still` for the first move, `mpc` for a strong game
    robot:
      driver: grbl
      port: /dev/ttyUSB0       # a name under /dev/serial/by-id survives replugging
      axes: [x, y]             # the table directions of the machine's +X and +Y
      # origin_mm: [139, -152.5]   # the table's centre in machine coordinates; the first `arm` measures it
  red:
    body: red                  # the person's mallet; if the camera was not shown one, remove red
