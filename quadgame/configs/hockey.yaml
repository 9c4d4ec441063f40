# Air hockey between two robots that take their commands over ZeroMQ. Try it: quadgame run hockey --mock
game: hockey
mock: false           # true emulates every device, but still waits for `quadgame arm`
rules: {}             # overrides of the standard table: 1.0 x 0.5 m, 10 ms from capture to motion
deadline_ms: 4        # from a frame's arrival to the command that it leads to

# Besides the mallets, the mocap must see a body named `puck`.
mocap: {driver: zmq, connect: "tcp://127.0.0.1:5556"}

# To swap a planner in play, edit its line and run `quadgame reload`.
# Against a person, keep only red's `body`; if their mallet has no markers, remove red.
players:
  blue:
    body: blue        # the rigid body's name in the mocap
    planner: {name: mpc}
    robot: {driver: zmq, bind: "tcp://127.0.0.1:5557"}
  red:
    body: red
    planner: {name: scripted}
    robot: {driver: zmq, bind: "tcp://127.0.0.1:5558"}
