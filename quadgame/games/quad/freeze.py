"""Detects a frozen pose that the gate lets through, since a mocap that rounds may repeat a true pose too.

A drone that is sent a frozen pose never sees itself move, so it speeds away.
"""

import math
from collections.abc import Sequence

from quadgame.games.api import Pose
from quadgame.games.quad.layout import Z
from quadgame.games.quad.profile import DroneProfile

# No drone hangs quite still for this many s, this many m from its reference and above this height in m.
_STIFF, _WANDERING = (0.15, 0.05, 0.08), (0.3, 0.02, 0.2)
_MOVED = 0.01  # m. Nor does it while its reference moves this far


class FreezeWatch:
    def __init__(self, drone: DroneProfile) -> None:
        self.frozen = False
        self._seconds, error, self._height = _WANDERING if drone.position_error else _STIFF
        self._error = error if drone.needs_poses else math.inf  # its own idea of its position may be off
        self._lift_off_s, self._lifts_off_at = drone.lift_off_s, math.inf
        self._pose: Pose = ()
        self._since = 0.0
        self._reference: Sequence[float] = ()  # when the pose began to repeat

    def take_off(self, now: float) -> None:
        self._lifts_off_at = now + self._lift_off_s

    def land(self, now: float) -> None:
        if now < self._lifts_off_at:
            self._lifts_off_at = math.inf

    def see(self, now: float, pose: Pose, reference: Sequence[float], floor: float) -> None:
        if pose != self._pose:
            self._pose, self._since, self._reference, self.frozen = pose, now, reference, False
        elif self._since < self._lifts_off_at + self._seconds < math.inf:  # it should be leaving the floor
            self.frozen = now - max(self._since, self._lifts_off_at + self._seconds) > self._seconds
        elif now - self._since > self._seconds and pose[Z] - floor > self._height:
            moved = math.dist(reference[:3], self._reference[:3]) > _MOVED
            self.frozen |= moved or math.dist(pose[:3], reference[:3]) > self._error
