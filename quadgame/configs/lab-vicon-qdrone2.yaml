# Two QDrone 2 under Vicon. Copy it (quadgame init lab-vicon-qdrone2), then follow docs/tutorials/first-flight.md.
# Every 192.0.2.x address is a placeholder. `quadgame run lab-vicon-qdrone2 --mock` opens none of them.
game: quad
mock: false

mocap:
  driver: vicon                # needs `pip install motioncapture`, or Vicon's own vicon_dssdk
  connect: "192.0.2.20:801"    # the computer that runs Tracker
  origin: [0, 0, 0]            # m: what Vicon reads at the centre of the field's floor
  offsets:                     # by body. A drone on the floor must read z = 0, and its markers are higher
    blue: {position: [0, 0, -0.07], yaw_deg: 0}   # `check --identify` gives yaw_deg if the nose is not +x
    red: {position: [0, 0, -0.07], yaw_deg: 0}

rules:
  x_range: [-1.5, 1.5]         # m, of a drone's centre: leave a metre to the nets. At most 2 either way
  y_range: [-1.5, 1.5]
  z_range: [0.2, 1.0]
  obstacle: {centre: [0, 0], size: [0.1, 0.8, 0.5]}   # the box as measured
  flight: {max_flight_s: 300}  # a full battery hovers for about 510 s

players:
  blue:
    body: blue                 # the object's name in Tracker
    planner: {name: lspe}      # for the first flight: --blue hover --red hover
    robot:
      driver: qdrone2
      listen: "192.0.2.10:18001"   # this computer; launch the onboard model with -URI_Host tcpip://THIS
      peer: 192.0.2.11             # the drone; no other host is let in
      lead_s: 1.33                 # for the stock gains; `quadgame calibrate LOG` measures both
      lead_z_s: 0.89
  red:                         # with one drone, keep only `body`, and put that rigid body on the floor
    body: red
    planner: {name: star_minimax, depth: 4}
    robot: {driver: qdrone2, listen: "192.0.2.10:18002", peer: 192.0.2.12}
