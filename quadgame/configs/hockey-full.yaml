# A full-size table: one GRBL gantry against a person, under a 60 fps camera.
# Try it emulated: quadgame run hockey-full --mock
# Before a real one, read docs/gantries.md. Visitors need a guard and a wired power switch.
game: hockey
mock: false           # true emulates every device, but still waits for `quadgame arm`
rules:
  length: 2.0
  width: 1.0
  puck_radius: 0.032
  mallet_radius: 0.048
  reach_x: [-0.942, -0.288]
  reach_y: 0.442      # 10 mm from the rails, so that no puck in this end is out of reach
  noise: 0.002
  frame_rate_hz: 60
  lag_s: 0.09         # from capture to motion: the camera's 40 ms and the gantry's 50
deadline_ms: 14       # from a frame's arrival to the command that it leads to

# The camera must see bodies named `blue` and `puck`.
mocap: {driver: zmq, connect: "tcp://127.0.0.1:5556", latency_ms: 40}

players:
  blue:
    body: blue
    planner: {name: mpc}
    robot: {driver: grbl, port: /dev/ttyUSB0}
  # red: {body: red}  # only if the camera also tracks the person's mallet
