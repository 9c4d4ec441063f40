"""Holds a stream of packets to its share of the radio."""

import math


class Pace:
    def __init__(self, rate_hz: float) -> None:
        self._period, self._due_at = 1 / rate_hz, -math.inf

    def allows(self, now: float) -> bool:
        """Whether to send one now. It may come half a period early, so that jitter loses none."""
        if now < self._due_at - self._period / 2:
            return False
        self._due_at = max(self._due_at, now) + self._period
        return True
