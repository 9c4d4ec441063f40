# Pursuit and evasion at 1.5 m/s in a 6 x 4 m room. Blue wins by catching red, and red by lasting a minute.
# Try it with emulated drones: quadgame run quad-pursuit --mock
game: quad
mock: false           # true emulates every device, but still waits for `quadgame arm`
rules:
  step_s: 0.1
  x_range: [-3, 3]
  y_range: [-2, 2]
  z_range: [0.3, 2.0]
  obstacle:
    - {centre: [-1.0, 0.3], size: [0.3, 0.3, 3.0]}   # a pillar, too tall to fly over
    - {centre: [1.2, -0.4], size: [0.6, 0.4, 0.7]}   # a crate
  blue: {speed: [1.5, 1.5, 0.5], acceleration: [2, 2, 1], yaw_rate: 1.5}
  red: {speed: [1.5, 1.5, 0.5], acceleration: [2, 2, 1], yaw_rate: 1.5}
  capture: {by: blue, range: 1.2, seconds: 1.5}
  game_s: 60
  flight:
    starts: {blue: [-2.4, -1.4, 1.2, 0], red: [2.4, 1.4, 1.2, 0]}
deadline_ms: 50       # from a frame's arrival to the command that it leads to

mocap: {driver: zmq, connect: "tcp://127.0.0.1:5556"}

# A QDrone flies no further than 2 m from the origin, so these drones take their commands over ZeroMQ.
players:
  blue:
    body: blue        # the rigid body's name in the mocap
    planner: {name: mppi}
    robot: {driver: zmq, bind: "tcp://127.0.0.1:5557"}
  red:
    body: red
    planner: {name: evader}
    robot: {driver: zmq, bind: "tcp://127.0.0.1:5558"}
