"""The pose that a drone is sent. It closes its position loop on that, so doubtful parts are held back.

What is sent always lies between the estimate and the reference.
"""

import math
from collections.abc import Sequence

from quadgame.games.api import Pose
from quadgame.games.quad.estimator import Track
from quadgame.games.quad.layout import Z

TIMELY_S = 0.07  # a drone's height begins to swing on poses that are later than this

_EASING_S = 0.4  # the time constant with which a jump is passed on
_LONGEST_GAP_S = 0.1  # after a longer one, a jump may be true motion
_MOST_SHIFT = 0.1  # m
_NEGLIGIBLE = 0.001  # m


class Feedback:
    def __init__(self, track: Track) -> None:
        self._track = track
        self._pose: Pose = ()  # the last that was measured
        self._measured_at = self._eased_at = -math.inf
        self._held: Sequence[float] = ()  # m, by axis

    def pose(self, now: float, pose: tuple[float, ...], reference: Sequence[float]) -> tuple[float, ...]:
        """Eases in a jump away from the reference, so that a short glitch hardly moves the drone."""
        track = self._track
        if track.seen_at > self._measured_at:
            if track.excess and now - self._measured_at < _LONGEST_GAP_S:
                held = self._held or (0.0, 0.0, 0.0)
                self._held = [held[axis] + pose[axis] - self._pose[axis] for axis in range(3)]
            self._pose, self._measured_at = pose, track.seen_at
        if self._held:
            kept = math.exp((self._eased_at - now) / _EASING_S)
            errors = (pose[axis] - reference[axis] for axis in range(3))
            self._held = [
                sorted((0.0, kept * part, error))[1] for part, error in zip(self._held, errors, strict=True)
            ]
            pose = *(pose[axis] - self._held[axis] for axis in range(3)), *pose[3:]
            if math.hypot(*self._held) < _NEGLIGIBLE:
                self._held = ()
        self._eased_at = now
        return pose

    def damped(self, pose: Pose, height: float) -> tuple[float, ...]:
        """Moves a late pose towards the wanted height, which lowers the gain of the drone's height loop."""
        shift = (height - pose[Z]) * (1 - TIMELY_S / self._track.age)
        return *pose[:Z], pose[Z] + min(max(shift, -_MOST_SHIFT), _MOST_SHIFT), *pose[Z + 1 :]
