"""What the rows up to one moment say about a body."""

import math
from dataclasses import dataclass

import numpy as np

from quadgame.games.api import Array
from quadgame.lab.frames.table import Columns, is_believed

WINDOW_S = 10.0  # of the past, for trails
_STALE_S = 0.1  # a pose stands for this long


@dataclass(frozen=True)
class Moment:
    time: float
    rows: Columns  # of the last WINDOW_S

    def latest(self, column: str) -> float:
        """The column's last value that is not missing; NaN if there is none."""
        values = self.rows.get(column, np.empty(0))
        known = values[~np.isnan(values)]
        return float(known[-1]) if len(known) else math.nan

    def pose(self, role: str, *axes: str) -> tuple[Array, bool]:
        """The last pose that the daemon believed, or NaN, and whether it is fresh."""
        (seen,) = np.nonzero(is_believed(self.rows, role))
        if not len(seen):
            return np.full(len(axes), math.nan), False
        pose = np.array([self.rows[f"{role}_{axis}"][seen[-1]] for axis in axes])
        return pose, bool(self.time - self.rows["time"][seen[-1]] <= _STALE_S)

    def path(self, role: str, seconds: float, top_speed: float = math.inf) -> Array:
        """The body's last x and y, with NaN where it was not seen or was moved faster than `top_speed`."""
        seen = is_believed(self.rows, role) & (self.rows["time"] >= self.time - seconds)
        points = np.column_stack([self.rows[f"{role}_{axis}"][seen] for axis in "xy"])
        waits = np.maximum(np.diff(self.rows["time"][seen]), 0.005)
        (breaks,) = np.nonzero(
            (waits > _STALE_S) | (np.hypot(*np.diff(points, axis=0).T) > top_speed * waits)
        )
        return np.insert(points, breaks + 1, math.nan, axis=0)
