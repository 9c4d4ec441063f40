"""A recording, played at its own timing."""

import itertools
import statistics
import time
from pathlib import Path
from typing import Self

from quadgame.drivers.mocap.api import Capture, Captures
from quadgame.drivers.mocap.formats.settings import RecordingSettings
from quadgame.settings import Positive

LONGEST_SLEEP_S = 0.25


class FileSettings(RecordingSettings):
    driver: str = "file"
    speed: Positive = 1.0
    loop: bool = False

    def prepared(self, base: Path) -> Self:
        from quadgame.drivers.mocap.recording import read_raw

        path = (base / self.path.expanduser()).absolute()
        found, _ = read_raw(self.model_copy(update={"path": path}))
        return self.model_copy(update={"path": path, "units": found.units, "axes": found.axes})

    def captures(self) -> Captures:
        """Frame numbers and times keep rising from one run, or one lap, to the next."""
        from quadgame.drivers.mocap.recording import read_raw

        _, runs = read_raw(self)
        step = statistics.median(
            later - earlier for run in runs for earlier, later in itertools.pairwise(run.times.tolist())
        )
        numbers = itertools.count(1)
        start = time.perf_counter()
        for run in itertools.cycle(runs) if self.loop else runs:
            for offset, bodies in zip(run.times.tolist(), run.frames(), strict=True):
                due = start + offset / self.speed
                while (wait := due - time.perf_counter()) > 0:
                    time.sleep(min(wait, LONGEST_SLEEP_S))
                    if wait > LONGEST_SLEEP_S:
                        yield None
                yield Capture(next(numbers), due, bodies, synthetic=True)
            start = due + step / self.speed
