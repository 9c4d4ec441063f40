"""Latency percentiles in constant memory."""

import math

_FLOOR_S = 1e-6
_BINS_PER_E = 50  # so a bin is 2% wide


class Latencies:
    def __init__(self, deadline_s: float) -> None:
        self.missed = 0
        self._deadline = deadline_s
        self._worst = 0.0
        self._counts: dict[int, int] = {}

    def add(self, seconds: float) -> None:
        index = int(math.log(max(seconds, _FLOOR_S) / _FLOOR_S) * _BINS_PER_E)
        self._counts[index] = self._counts.get(index, 0) + 1
        self._worst = max(self._worst, seconds)
        self.missed += seconds > self._deadline

    def in_ms(self) -> dict[str, float]:
        figures = {"p50": self._percentile(0.5), "p99": self._percentile(0.99), "max": self._worst}
        return {name: round(seconds * 1000, 4) for name, seconds in figures.items()}

    def _percentile(self, share: float) -> float:
        remaining = share * sum(self._counts.values())
        for index in sorted(self._counts):
            remaining -= self._counts[index]
            if remaining <= 0:
                return min(_FLOOR_S * math.exp((index + 1) / _BINS_PER_E), self._worst)
        return 0.0
