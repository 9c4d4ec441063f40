# Two quadrotors with ArduCopter or PX4, under Vicon.
# Copy it (quadgame init lab-mavlink), then follow docs/mavlink.md.
# Every 192.0.2.x address is a placeholder. `quadgame run lab-mavlink --mock` opens none of them.
game: quad
mock: false

mocap:
  driver: vicon                # needs `pip install motioncapture`, or Vicon's own vicon_dssdk
  connect: "192.0.2.20:801"    # the computer that runs Tracker
  origin: [0, 0, 0]            # m: what Vicon reads at the centre of the field's floor
  offsets:                     # by body. A drone on the floor must read z = 0, and its markers are higher
    blue: {position: [0, 0, -0.15], yaw_deg: 0}   # `check --identify` gives yaw_deg if the nose is not +x
    red: {position: [0, 0, -0.15], yaw_deg: 0}

rules:
  x_range: [-2.0, 2.0]         # m, of a drone's centre: leave a metre to the nets
  y_range: [-2.0, 2.0]
  z_range: [0.4, 1.6]
  obstacle: {centre: [0, 0], size: [0.1, 0.8, 0.5], side_clearance: 0.4, top_clearance: 0.3}
  costs: {near_range: 1.3, far_range: 1.6}   # the best range to the other drone, just outside the shield's
  flight:
    separation: 0.9            # m between the two centres
    takeoff_height: 0.7

players:
  blue:
    body: blue                 # the object's name in Tracker
    planner: {name: star_minimax, depth: 3}   # for the first flight: --blue hover --red hover
    robot:
      driver: mavlink          # needs the extra `mavlink`; `quadgame check` gives the command
      listen: "192.0.2.10:14551"   # UDP on this computer. Or `connect: HOST:PORT` for TCP, or a serial `port`
      peer: 192.0.2.11         # the drone; no other host is heard
      system_id: 1
      size: [0.5, 0.5]         # m, over the propellers' tips
      cells: 4
  red:                         # with one drone, keep only `body`, and put that rigid body on the floor
    body: red
    planner: {name: greedy}
    robot: {driver: mavlink, listen: "192.0.2.10:14552", peer: 192.0.2.12, system_id: 2, size: [0.5, 0.5], cells: 4}
