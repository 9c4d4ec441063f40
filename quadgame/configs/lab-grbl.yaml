# A GRBL gantry against a person, under a mocap. Copy it (quadgame init lab-grbl), then follow
# docs/gantries.md. Visitors need a guard and a wired power switch.
# Every 192.0.2.x address is a placeholder. `quadgame run lab-grbl --mock` opens none of them, nor the port.
game: hockey
mock: false

# The mocap must see a body named `puck`. Blue's goal is at -x.
mocap:
  driver: vicon_udp            # Tracker's UDP Object Stream; docs/mocap.md has the others
  listen: "192.0.2.10:51001"   # this computer, where Tracker is told to send
  peer: 192.0.2.20             # the computer that runs Tracker
  origin: [0, 0, 0]            # m: what the table's centre reads. `quadgame calibrate` refines it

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
  lag_s: 0.05                  # from capture to motion
  frame_rate_hz: 200           # the mocap's
  safety: {speed_cap: 0.2}     # m/s, for the bring-up; raise it in steps to 1.5

players:
  blue:
    body: blue                 # the mallet's rigid body
    planner: {name: scripted}  # `still` for the first move, `mpc` for a strong game
    robot:
      driver: grbl
      port: /dev/ttyUSB0       # a name under /dev/serial/by-id survives replugging
      axes: [x, y]             # the table directions of the machine's +X and +Y
      # origin_mm: [139, -152.5]   # the table's centre in machine coordinates; the first `arm` measures it
  red:
    body: red                  # the person's mallet; if it has no markers, remove red
