# Air hockey between two GRBL gantries. Try it with emulated ones: quadgame run hockey-grbl --mock
# Before real ones, read docs/gantries.md. Visitors need a guard and a wired power switch.
game: hockey
mock: false           # true emulates every device, but still waits for `quadgame arm`
rules:
  lag_s: 0.05         # from capture to motion; most of it is GRBL's look-ahead
deadline_ms: 4        # from a frame's arrival to the command that it leads to

# Besides the mallets, the mocap must see a body named `puck`.
mocap: {driver: zmq, connect: "tcp://127.0.0.1:5556"}

# Against a person, keep only red's `body`; if their mallet has no markers, remove red.
players:
  blue:
    body: blue        # the rigid body's name in the mocap
    planner: {name: mpc}
    robot:
      driver: grbl
      port: /dev/ttyUSB0          # a name under /dev/serial/by-id survives replugging
      # axes: [x, y]              # the table directions of the machine's +X and +Y
      # origin_mm: [139, -152.5]  # the table's centre in machine coordinates; the first `arm` measures it
  red:
    body: red
    planner: {name: scripted}
    robot: {driver: grbl, port: /dev/ttyUSB1}
