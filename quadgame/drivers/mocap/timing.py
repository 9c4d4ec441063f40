"""Keeps a burst of old frames from looking fresh where a source gives no capture time. Reads no clock."""

import itertools
import math
import statistics
from collections import deque


class CaptureClock:
    """Estimates capture times from frame numbers. It learns the period, and never runs ahead of them."""

    STRETCH_S = 0.5  # over which each sample of the period is taken
    SLACK = 1.02  # how much faster than the learned period it may run
    STEADY_STRETCHES = 4  # at an even pace, after which no backlog is left to explain a lag

    def __init__(self) -> None:
        self._periods: deque[float] = deque(maxlen=9)
        self._period = math.inf
        self._number = self._stretch_number = math.inf
        self._time = self._stretch_start = 0.0

    def stamp(self, number: int, arrival: float) -> float:
        if number <= self._number:  # the first frame, or a restart
            self._periods.clear()
            self._period = math.inf
            self._time = self._stretch_start = arrival
            self._stretch_number = number
        else:
            self._time = min(arrival, self._time + (number - self._number) * self._period * self.SLACK)
        self._number = number
        if arrival - self._stretch_start >= self.STRETCH_S:
            self._end_stretch(number, arrival)
        return self._time

    def _end_stretch(self, number: int, arrival: float) -> None:
        self._periods.append((arrival - self._stretch_start) / (number - self._stretch_number))
        self._stretch_number, self._stretch_start = number, arrival
        self._period = statistics.median_low(self._periods)  # low, as a stall only lengthens a sample
        recent = list(self._periods)[-self.STEADY_STRETCHES :]
        steady = len(recent) == self.STEADY_STRETCHES and max(recent) < self.SLACK * min(recent)
        if steady and arrival - self._time > 5 * self._period:  # the numbers paused, or the rate was changed
            self._time = arrival


class BurstGuard:
    """For frames with neither time nor number: after a stall, none is fresh until the usual pace is back."""

    STALL_S = 0.04
    EVEN_INTERVALS = 7  # at least so many, and enough to fill EVEN_S
    EVEN_S = 0.03

    def __init__(self) -> None:
        self._intervals: deque[float] = deque(maxlen=65)
        self._last: float | None = None
        self._since_stall: list[float] = []  # arrivals; empty while frames are trusted
        self._period = 0.0

    def fresh(self, arrival: float) -> bool:
        last, self._last = self._last, arrival
        if last is None:
            return True
        if arrival - last > self.STALL_S and len(self._intervals) >= self.EVEN_INTERVALS:
            self._period = statistics.median(self._intervals)
            if arrival - last > 3 * self._period:
                self._since_stall = [arrival]
                return False
        if not self._since_stall:
            self._intervals.append(arrival - last)
            return True
        needed = max(self.EVEN_INTERVALS, round(self.EVEN_S / max(self._period, 0.001)))
        self._since_stall = [*self._since_stall[-needed:], arrival]
        intervals = [later - earlier for earlier, later in itertools.pairwise(self._since_stall)]
        if len(intervals) == needed and statistics.median(intervals) >= 0.85 * self._period:
            self._since_stall = []
        return not self._since_stall
