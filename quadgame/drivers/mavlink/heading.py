"""Detects a rigid body whose front is not the drone's, with which the drone would fly away.

The autopilot takes its heading from the mocap, so the two always agree on that. But it measures its own roll
and pitch. If the body is turned, the mocap sees the drone lean one way when it feels itself lean another.
"""

import cmath
import math
from collections.abc import Sequence

_LEAST_LEAN = math.radians(1.2)
_MOST_TURN = math.radians(55)
_LEVEL_S = 4.0  # a lean that lasts this long is only an offset between the two
_SAMPLES = 3  # in a row


class HeadingCheck:
    def __init__(self) -> None:
        self.wrong = False  # it stays so until they are seen to lean the same way
        self._levels = [0j, 0j]
        self._compared_at, self._contrary = -math.inf, 0

    def compare(self, now: float, felt: Sequence[float], seen: Sequence[float]) -> None:
        """Both are roll and pitch."""
        share, self._compared_at = min((now - self._compared_at) / _LEVEL_S, 1.0), now
        tilts = complex(*felt), complex(*seen)
        self._levels = [
            level + share * (tilt - level) for tilt, level in zip(tilts, self._levels, strict=True)
        ]
        leans = [tilt - level for tilt, level in zip(tilts, self._levels, strict=True)]
        less, more = sorted(map(abs, leans))
        telling = less > max(_LEAST_LEAN, more / 2)  # a glitch of either is not of the other's size
        contrary = telling and (abs(cmath.phase(leans[0] / leans[1])) > _MOST_TURN) != self.wrong
        self._contrary = self._contrary + 1 if contrary else 0
        if self._contrary == _SAMPLES:
            self.wrong, self._contrary = not self.wrong, 0
