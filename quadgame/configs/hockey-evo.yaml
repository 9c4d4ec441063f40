# A JJRobots Air Hockey Robot EVO against a person. Try it emulated: quadgame run hockey-evo --mock
# Before a real one, read docs/gantries.md. Visitors need a guard and a wired power switch.
game: hockey
mock: false           # true emulates every device, but still waits for `quadgame arm`
rules:                # the EVO's own table, and its firmware's limits
  length: 0.895
  width: 0.435
  reach_x: [-0.389, -0.081]
  reach_y: 0.157
  speed: [0.64, 0.64] # on a diagonal one motor drives both axes: together at most 1.28 m/s
  acceleration: 5.5   # likewise, half of the motors' 11 m/s^2
  lag_s: 0.045        # from capture to motion; a packet alone takes 15 ms to read
deadline_ms: 4        # from a frame's arrival to the command that it leads to

# Besides the mallets, the mocap must see a body named `puck`.
mocap: {driver: zmq, connect: "tcp://127.0.0.1:5556"}

players:
  blue:
    body: blue        # the rigid body's name in the mocap
    planner: {name: mpc}
    robot: {driver: evo, port: /dev/ttyUSB0}   # a USB-TTL adapter in place of the Wi-Fi module
  red:
    body: red         # a person's mallet; if it has no markers, remove red
