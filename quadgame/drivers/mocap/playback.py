"""A recording, played at its own timing."""

import itertools
import statistics
import time
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator

from quadgame.drivers.mocap.api import Capture, Captures, MocapSettings
from quadgame.settings import Positive

Quantity = Literal[
    "time", "dt", "frame", "x", "y", "z", "qx", "qy", "qz", "qw", "run", "name", "visible", "occluded"
]
TimeUnit = Literal["s", "ms", "us", "ns", "days"]

LONGEST_SLEEP_S = 0.25


class FileSettings(MocapSettings):
    driver: str = "file"
    path: Path
    body: Annotated[str, Field(min_length=1)] = "body"  # its name, where the file gives none
    columns: dict[Quantity, int | str | None] = Field(default={})  # a heading, a number from 1, or none
    time_unit: TimeUnit | None = None
    rate_hz: Positive | None = None  # for a table with no time
    run: int | str | None = None  # None for all, in turn
    speed: Positive = 1.0
    loop: bool = False

    @field_validator("columns")
    @classmethod
    def _distinct(cls, columns: dict[Quantity, int | str | None]) -> dict[Quantity, int | str | None]:
        chosen = [column for column in columns.values() if column is not None]
        if any(isinstance(column, int) and column < 1 for column in chosen):
            raise ValueError("columns are numbered from 1")
        if len(set(chosen)) < len(chosen):
            raise ValueError("one column is named twice; give each quantity its own")
        return columns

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
