"""Tells from a descending drone's height when it is down, or when it has stopped short of the floor."""

import math

_FLOOR_BAND = 0.08  # m above where it stood; one that sinks no further below this is down
_PROGRESS = 0.01  # m; a descent of less does not count as getting lower
_STUCK_S = 8.0  # without getting lower


class Touchdown:
    def __init__(self, settle_s: float) -> None:
        self._settle_s = settle_s
        self._height = self._lowest = math.inf
        self._lowest_at = 0.0

    def restart(self, now: float) -> None:
        """Call when the descent begins, and while it is held up on purpose."""
        self._lowest_at = now

    def see(self, now: float, height: float) -> None:
        self._height = height
        if height >= _FLOOR_BAND:  # it may have been rising when its landing began
            self._lowest = max(self._lowest, _FLOOR_BAND)
        if height < self._lowest - _PROGRESS or (height < _FLOOR_BAND <= self._lowest):
            self._lowest, self._lowest_at = height, now

    def down(self, now: float) -> bool:
        return self._height < _FLOOR_BAND and now - self._lowest_at > self._settle_s

    def stuck(self, now: float) -> bool:
        return now - self._lowest_at > _STUCK_S
