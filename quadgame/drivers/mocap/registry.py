"""The motion-capture sources, by name."""

SOURCES = {
    "zmq": "quadgame.drivers.mocap.zmq_source:ZmqSettings",
    "vicon": "quadgame.drivers.mocap.vicon:ViconSettings",
    "vicon_udp": "quadgame.drivers.mocap.vicon_udp:ViconUdpSettings",
    "natnet": "quadgame.drivers.mocap.optitrack:NatNetSettings",
    "file": "quadgame.drivers.mocap.playback:FileSettings",
}
