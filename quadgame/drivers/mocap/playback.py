"""A recording, played at its own timing."""

import itertools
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
    _summary: str = ""

    def prepared(self, base: Path) -> Self:
        from quadgame.drivers.mocap.recording import read_recording

        path = (base / self.path.expanduser()).absolute()
        found, _, summary = read_recording(self.model_copy(update={"path": path}))
        prepared = self.model_copy(update={"path": path, "units": found.units, "axes": found.axes})
        prepared._summary = summary
        return prepared

    def summary(self) -> str:
        return self._summary

    def captures(self) -> Captures:
        """Frame numbers and times keep rising from one run, or one lap, to the next."""
        from quadgame.drivers.mocap.recording import median_step, read_recording

        runs = read_recording(self).runs
        step = median_step(runs)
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
