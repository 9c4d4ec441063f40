"""How to read a recording."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, field_validator

from quadgame.drivers.mocap.api import MocapSettings
from quadgame.settings import Positive

Quantity = Literal[
    "time", "dt", "frame", "x", "y", "z", "qx", "qy", "qz", "qw", "run", "name", "visible", "occluded"
]
TimeUnit = Literal["s", "ms", "us", "ns", "days"]


class RecordingSettings(MocapSettings):
    path: Path
    body: Annotated[str, Field(min_length=1)] = "body"  # its name, where the file gives none
    columns: dict[Quantity, int | str | None] = Field(default={})  # a heading, a number from 1, or none
    time_unit: TimeUnit | None = None
    rate_hz: Positive | None = None  # for a table with no time
    run: int | str | None = None  # None for all, in turn

    @field_validator("columns")
    @classmethod
    def _distinct(cls, columns: dict[Quantity, int | str | None]) -> dict[Quantity, int | str | None]:
        chosen = [column for column in columns.values() if column is not None]
        if any(isinstance(column, int) and column < 1 for column in chosen):
            raise ValueError("columns are numbered from 1")
        if len(set(chosen)) < len(chosen):
            raise ValueError("one column is named twice; give each quantity its own")
        return columns
