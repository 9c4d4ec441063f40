"""Reports each stretch of frames in which a body was not seen."""

import statistics
from collections import Counter, deque
from collections.abc import Iterable, Set

from quadgame.games.hockey.signals import HAND, HIDDEN

PAUSE_S = 0.05  # shorter pauses between frames are not worth a line


class GapReport:
    def __init__(self) -> None:
        self._known: set[str] = set()
        self._open: dict[str, tuple[int, float]] = {}  # the frame count and time at which each gap began
        self._gaps: Counter[str] = Counter()
        self._missed: Counter[str] = Counter()
        self._steps: deque[float] = deque(maxlen=15)
        self._frames = 0
        self._start = self._time = 0.0

    def add(self, time: float, seen: Set[str], listed: Iterable[tuple[str, object]]) -> list[str]:
        """A line for each gap that this frame ends. `listed` has the bodies as the source gave them."""
        if not self._frames:
            self._start = time
        else:
            self._steps.append(time - self._time)
        lines = []
        if self._steps and self._steps[-1] > PAUSE_S and self._steps[-1] > 3 * statistics.median(self._steps):
            lines.append(f"no frames for {self._steps[-1]:.3f} s from {self._time - self._start:.3f} s")
        self._time = time
        self._known.update(name for name, _ in listed if name not in (HAND, HIDDEN))
        lines += [self._close(name) for name in sorted(self._open.keys() & seen)]
        for name in self._known - seen:
            self._open.setdefault(name, (self._frames, time))
        self._frames += 1
        return lines

    def finish(self) -> list[str]:
        """The gaps that never ended, then a total for each body."""
        return [self._close(name) for name in sorted(self._open)] + [
            f"{name}: missing from {self._missed[name]} of {self._frames} frames, gaps: {self._gaps[name]}"
            for name in sorted(self._known)
        ]

    def _close(self, name: str) -> str:
        first, began = self._open.pop(name)
        count = self._frames - first
        self._gaps[name] += 1
        self._missed[name] += count
        return (
            f"{name}: gap of {count} frame{'s' * (count > 1)} "
            f"({self._time - began:.3f} s) from {began - self._start:.3f} s"
        )
