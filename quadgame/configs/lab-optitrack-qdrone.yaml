# Two first-generation QDrones under OptiTrack. Copy it (quadgame init lab-optitrack-qdrone), then follow
# docs/tutorials/first-flight.md.
# Every 192.0.2.x address is a placeholder; `quadgame run ... --mock` opens none of them.
game: quad
mock: false

mocap:
  driver: natnet               # needs `pip install natnet`. In Motive: stream Rigid Bodies, Unicast
  connect: "192.0.2.20:1510"   # the computer that runs Motive
  axes: [-z, -x, y]            # for Motive's usual y up; [x, y, z] if it streams z up
  origin: [0, 0, 0]            # m, on those axes: what the centre of the field's floor reads
  offsets:                     # by body. A drone on the floor must read z = 0, and its markers are higher
    blue: {position: [0, 0, -0.07], yaw_deg: 0}   # `check --identify` gives yaw_deg if the nose is not +x
    red: {position: [0, 0, -0.07], yaw_deg: 0}

rules:
  x_range: [-1.5, 1.5]         # m, of a drone's centre: leave a metre to the nets. At most 2 either way
  y_range: [-1.5, 1.5]
  obstacle: {centre: [0, 0], size: [0.1, 0.8, 0.5]}   # the box as measured

# The order of a QDrone 1's measured pose (x, y, z, yaw) is assumed: check it as that tutorial says.
players:
  blue:
    body: blue                 # the rigid body's name in Motive
    planner: {name: lspe}      # for the first flight: --blue hover --red hover
    robot:
      driver: qdrone1          # or qdrone2
      listen: "192.0.2.10:18001"   # this computer; launch the onboard model with -URI_Host tcpip://THIS
      peer: 192.0.2.11             # the drone; no other host is let in
  red:                         # with one drone, keep only `body`, and put that rigid body on the floor
    body: red
    planner: {name: star_minimax, depth: 4}
    robot: {driver: qdrone1, listen: "192.0.2.10:18002", peer: 192.0.2.12}
