"""The motion-capture sources, by name."""

import pkgutil

from quadgame.drivers.mocap.api import MocapSettings

SOURCES = {
    "zmq": "quadgame.drivers.mocap.sources.zmq_source:ZmqSettings",
    "vicon": "quadgame.drivers.mocap.sources.vicon:ViconSettings",
    "vicon_udp": "quadgame.drivers.mocap.sources.vicon_udp:ViconUdpSettings",
    "natnet": "quadgame.drivers.mocap.sources.optitrack:NatNetSettings",
    "file": "quadgame.drivers.mocap.playback:FileSettings",
}


def find_source(driver: str) -> type[MocapSettings]:
    settings: type[MocapSettings] = pkgutil.resolve_name(SOURCES[driver])
    return settings
