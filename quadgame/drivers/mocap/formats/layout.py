"""Which column of a text recording holds what. The reader of each format fills one in."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from quadgame.drivers.mocap.formats.settings import TimeUnit
from quadgame.drivers.mocap.transform import Axes, Unit
from quadgame.errors import InputError

POSITION, QUATERNION = ("x", "y", "z"), ("qx", "qy", "qz", "qw")
MATRIX = tuple(f"r{index}" for index in range(9))  # of a rotation, column by column
UNNAMED = ""  # the body of a table that names none
LENGTHS: dict[Unit, str] = {"m": "m|met(er|re)s?", "cm": "cm|centimet(er|re)s?", "mm": "mm|millimet(er|re)s?"}


@dataclass
class Layout:
    path: Path
    kind: str  # the format, as the summary names it
    first_row: int
    headings: list[str]  # one for each column
    general: dict[str, int] = field(default_factory=dict)  # the column of time, run and so on
    bodies: dict[str, dict[str, int]] = field(default_factory=dict)  # of x, y, z, then the attitude's parts
    attitude: Literal["quaternion", "euler_deg", "helical_rad", "helical_deg", "matrix"] = "quaternion"
    units: Unit | None = None
    time_unit: TimeUnit | None = None
    rate_hz: float | None = None
    axes: Axes | None = None

    def claim(self, body: str | None, quantity: str, column: int) -> None:
        """Notes that the column holds a quantity of that body, or with None of every body."""
        columns = self.general if body is None else self.bodies.setdefault(body, {})
        if columns.setdefault(quantity, column) != column:
            raise InputError(
                f"{self.path}: columns {columns[quantity] + 1} and {column + 1} could both be {quantity}; "
                f"rename one, or in a plain table choose, as in `columns: {{{quantity}: {column + 1}}}`"
            )


def length_unit(word: str) -> Unit | None:
    return next((unit for unit, form in LENGTHS.items() if re.fullmatch(form, word, re.IGNORECASE)), None)
