"""Detects a rigid body with a wrong name, heading or axes. On such poses a drone flies away."""

import cmath
import itertools
import math
from collections import deque
from collections.abc import Sequence

_LEAST_LEAN = math.radians(2.5)  # twice the greatest that noise gave in PX4's simulator
_MOST_TURN = math.radians(55)
_LEVEL_S = 4.0  # a lean that lasts this long is only an offset between the two
_SAMPLES = 3  # in a row
_OVERSHOOT_SAMPLES = 8  # for so many, a healthy drone may overshoot a change of its target's velocity
_GENTLE_CHANGE = 0.3  # m/s; the overshoot of a smaller one is within its position error
_SPEED_S, _GAIN = 0.11, 1.07  # over which a speed is measured, and by how much a runaway gains on the last


class HeadingCheck:
    """The autopilot takes its heading from the mocap, so the two always agree on that.

    But it measures its own roll and pitch. If the rigid body is turned, the mocap sees the drone lean one way
    when it feels itself lean another.
    """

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


class RunawayCheck:
    """Detects a position loop that pushes the wrong way: the drone leaves its target faster and faster."""

    def __init__(self, position_error: float) -> None:
        self._least_error, self._least_speed = position_error / 2, 0.8 * position_error
        self._last: tuple[float, complex] = (-math.inf, 0j)
        self._speeds = deque([0.0] * _SAMPLES, _SAMPLES)
        self._wanted: deque[complex] = deque(maxlen=_OVERSHOOT_SAMPLES)

    def runs_away(
        self, now: float, position: Sequence[float], target: Sequence[float], moving: Sequence[float]
    ) -> bool:
        """`moving` is the target's velocity. To keep up with it, or to stay behind, is no runaway."""
        (then, before), place = self._last, complex(*position[:2])
        if now - then < _SPEED_S:
            return False
        error, velocity = place - complex(*target[:2]), (place - before) / (now - then)
        self._last = now, place
        away = error.conjugate() / max(abs(error), 1e-9)
        self._wanted.append(wanted := complex(*moving[:2]))
        self._speeds.append(min((velocity * away).real, ((velocity - wanted) * away).real))
        change = max(abs(earlier - wanted) for earlier in self._wanted)
        least_speed = self._least_speed + (change if change > _GENTLE_CHANGE else 0.0)
        quickens = all(0 < slow * _GAIN < fast < 2 * slow for slow, fast in itertools.pairwise(self._speeds))
        return quickens and abs(error) > self._least_error and self._speeds[-1] > least_speed
