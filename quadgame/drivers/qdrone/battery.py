"""A QDrone's battery, where its onboard model serves telemetry."""

import math
import struct

from quadgame.drivers.api import RobotStatus
from quadgame.games.api import RobotPhase

REQUEST = struct.pack("<d", 0.0)  # a timestamp, which it echoes
PACKET = struct.Struct("<352x2d8x")  # of 47 doubles: volts, and whether its own check has tripped

_SMOOTHING_S = 0.5  # a burst of thrust pulls the voltage down for a moment
_LOAD_VOLTS = 0.4  # allowed for the fall in voltage when the motors start


class Battery:
    """Smooths the voltage, and says when it forbids arming or ends the flight."""

    def __init__(self, land_volts: float) -> None:
        self._land_volts = land_volts
        self.volts, self._read_at = math.inf, -math.inf
        self.refusal: RobotStatus | None = None  # of `arm`
        self.alarm: RobotStatus | None = None  # in flight

    def read(self, now: float, packet: bytes) -> None:
        volts, tripped = PACKET.unpack(packet)
        if not 0.5 < volts < 100:  # the model itself ignores a reading near 0
            return
        share = (now - self._read_at) / _SMOOTHING_S
        self.volts = volts if share >= 1 else self.volts + share * (volts - self.volts)
        self._read_at = now
        least = self._land_volts + _LOAD_VOLTS
        if self.volts < least:
            self.refusal = RobotStatus(RobotPhase.NOT_READY, f"its battery is under {least:.1f} V; change it")
        if tripped:
            self.alarm = RobotStatus(
                RobotPhase.LOST, "its battery is empty, so it lands by itself; change it"
            )
        elif self.volts <= self._land_volts:
            reason = f"its battery is down to {self._land_volts:g} V; change it"
            self.alarm = RobotStatus(RobotPhase.LOW_ON_BATTERY, reason)
