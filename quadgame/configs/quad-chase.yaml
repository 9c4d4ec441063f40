# The quadrotor game with unequal drones: red turns half as fast, so blue can reach its tail.
# Try it with emulated ones: quadgame run quad-chase --mock
game: quad
mock: false           # true emulates every device, but still waits for `quadgame arm`
rules:
  red: {yaw_rate: 0.17453292519943295}   # pi/18 rad/s
deadline_ms: 100      # from a frame's arrival to the command that it leads to

mocap: {driver: zmq, connect: "tcp://127.0.0.1:5556"}

# To swap a planner in flight, edit its line and run `quadgame reload`.
# For real drones, `listen` is this computer's address on their network, and `peer` is the drone's.
players:
  blue:
    body: blue        # the rigid body's name in the mocap
    planner: {name: lspe}
    robot: {driver: qdrone2, listen: "127.0.0.1:18001", peer: 127.0.0.1}
  red:
    body: red
    planner: {name: star_minimax, depth: 4}
    robot: {driver: qdrone2, listen: "127.0.0.1:18002", peer: 127.0.0.1}
