"""Sends a Crazyflie the mocap's poses, and compares its estimate with them."""

import math
from collections.abc import Sequence

from quadgame.drivers.crazyflie import crtp
from quadgame.drivers.crazyflie.onboard import Onboard
from quadgame.drivers.crazyflie.pace import Pace
from quadgame.drivers.emulation.airframe import quaternion
from quadgame.drivers.estimate_error import EstimateError

_RATE_HZ = 100  # with 50 targets, two drones use 300 of a dongle's 500 packets a second
_FRESH_S = 0.1
_SAME = 1e-4  # m or rad


class PoseFeed:
    def __init__(self, onboard: Onboard) -> None:
        self.error = EstimateError()
        self.seen_at = self.changed_at = -math.inf
        self._onboard, self._pace = onboard, Pace(_RATE_HZ)
        self._pose: Sequence[float] = (math.inf,) * 6

    def latest(self, now: float) -> tuple[float, ...] | None:
        """x, y, z and yaw, if it is tracked."""
        return (*self._pose[:3], self._pose[5]) if now - self.seen_at < _FRESH_S else None

    def compare(self, now: float) -> None:
        """Call after each report of its estimate."""
        if pose := self.latest(now):
            self.error.compare(now, self._onboard.estimate, pose)

    def packets(self, now: float, pose: Sequence[float], flying: bool) -> list[bytes]:
        """`pose` is a measurement: x, y, z, roll, pitch and yaw."""
        self.seen_at = now
        if math.dist(pose, self._pose) > _SAME:
            self._pose, self.changed_at = pose, now
        elif flying:
            # A mocap may repeat a body that it has lost. Believing that, the drone would speed away.
            return []
        if not self._pace.allows(now):
            return []
        if self._onboard.takes_full_poses:
            return [crtp.pose(pose[:3], quaternion(*pose[3:]))]
        return [crtp.position(pose)]
