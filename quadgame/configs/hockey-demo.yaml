# An open day: one robot against visitors. Try it emulated: quadgame run hockey-demo --mock
# Press shift-A for each match. Visitors need a guard and a wired power switch; read docs/experiments.md.
game: hockey
mock: false           # true emulates every device, but still waits for `quadgame arm`
rules:
  first_to: 5         # goals; `quadgame score red 1` corrects the count
  rest_s: 15          # after a match, before the next can be armed
log_per_game: true

# Besides the mallets, the mocap must see a body named `puck`.
mocap: {driver: zmq, connect: "tcp://127.0.0.1:5556"}

players:
  blue:
    body: blue        # the rigid body's name in the mocap
    # Change the level to easy, medium or hard, then run `quadgame reload`.
    planner: {name: demo, level: easy}
    # For a real gantry, take `robot` and its rules from hockey-grbl or hockey-evo.
    robot: {driver: zmq, bind: "tcp://127.0.0.1:5557"}
  red:
    body: red         # the visitor's mallet; if it has no markers, remove red
