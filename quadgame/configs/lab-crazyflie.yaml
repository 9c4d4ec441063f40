# Two Crazyflies on one Crazyradio. Copy it (quadgame init lab-crazyflie), then follow docs/crazyflie.md.
# It needs the extra `crazyflie`. `quadgame run lab-crazyflie --mock` opens no radio and no mocap.
game: quad
mock: false

mocap:
  driver: vicon                # for OptiTrack and the others, see docs/mocap.md
  connect: "192.0.2.20:801"    # a placeholder for the computer that runs Tracker
  offsets:                     # by body. A drone on the floor must read z = 0, and its markers are higher
    blue: {position: [0, 0, -0.03], yaw_deg: 0}   # `check --identify` gives yaw_deg if the nose is not +x
    red: {position: [0, 0, -0.03], yaw_deg: 0}

rules:
  x_range: [-1.0, 1.0]         # m, of a drone's centre: leave half a metre to the nets
  y_range: [-1.0, 1.0]
  z_range: [0.2, 1.0]
  obstacle: {centre: [0, 0], size: [0.1, 0.5, 0.5], side_clearance: 0.15, top_clearance: 0.15}
  blue: {speed: [0.4, 0.4, 0.2], acceleration: [0.4, 0.4, 0.2], yaw_rate: 0.7}
  red: {speed: [0.4, 0.4, 0.2], acceleration: [0.4, 0.4, 0.2], yaw_rate: 0.7}
  costs: {near_range: 0.5, far_range: 0.7}   # a QDrone's game is played at 0.9 to 1.2 m
  flight:
    separation: 0.35           # m, seen from above, so that neither is ever in the other's downwash
    max_flight_s: 240          # a full battery lasts about 7 minutes without markers

players:
  blue:
    body: blue                 # the rigid body's name in the mocap
    planner: {name: star_minimax, depth: 4}   # for the first flight: --blue hover --red hover
    robot: {driver: crazyflie, uri: "radio://0/80/2M/E7E7E7E701"}   # dongle, channel, rate, address
  red:                         # with one drone, keep only `body`, and put that rigid body on the floor
    body: red
    planner: {name: greedy}
    robot: {driver: crazyflie, uri: "radio://0/80/2M/E7E7E7E702"}
