"""Air hockey's columns: the logged goals, and the puck's velocity and forecast from the game's tracker."""

import math
from typing import cast

import numpy as np

from quadgame.compiled import kernel
from quadgame.config.schema import Config
from quadgame.games.api import SIDES, Array
from quadgame.games.hockey.layout import VX, VY, X, Y
from quadgame.games.hockey.physics import glide
from quadgame.games.hockey.records import Record, boxed, load
from quadgame.games.hockey.rules import HockeyRules
from quadgame.games.hockey.tracker import new_tracker, track
from quadgame.lab.frames.table import Columns

HORIZON_S = 0.25
FORECASTS = 4  # evenly up to the horizon

_STEPS = 4  # of the physics, from one forecast to the next
_SLIP_S = 0.05  # a capture clock that leaves the daemon's by more in one frame has been restarted


@kernel
def _follow(box: Record, captured: Array, measured: Array, pucks: Array) -> None:
    """`pucks` gets each frame's velocity, and then its forecasts."""
    tracker = box[0]
    for row in range(len(captured)):
        for body in range(3):
            tracker.measured[body, X], tracker.measured[body, Y] = (
                measured[row, body, X],
                measured[row, body, Y],
            )
        track(tracker, captured[row])
        puck = load(tracker.puck.disc)
        pucks[row, 0, X], pucks[row, 0, Y] = tracker.puck.disc[VX], tracker.puck.disc[VY]
        for forecast in range(1, FORECASTS + 1):
            for _ in range(_STEPS):
                puck = glide(tracker.physics, puck, HORIZON_S / FORECASTS / _STEPS)
            pucks[row, forecast, X], pucks[row, forecast, Y] = puck.x, puck.y


class PuckWatcher:
    def __init__(self, config: Config) -> None:
        self._tracker = boxed(new_tracker(cast(HockeyRules, config.rules), config.lineup.tracked))
        self._last = (0.0, math.nan, 0.0)  # the last frame's arrival, capture time and steady time
        self._due = np.empty((0, 3))  # forecasts not met yet: when, x and y

    def __call__(self, columns: Columns) -> Columns:
        times = self._steady_times(columns["time"], columns["capture_time"])
        measured = np.array([[columns[f"{role}_{axis}"] for axis in "xy"] for role in (*SIDES, "puck")])
        pucks = np.empty((len(times), 1 + FORECASTS, 2))
        _follow(self._tracker, times, measured.transpose(2, 0, 1).copy(), pucks)
        pucks[np.isnan(columns["puck_x"])] = math.nan

        added = {"puck_vx": pucks[:, 0, X], "puck_vy": pucks[:, 0, Y]}
        added |= {f"{side}_goals": columns[f"{side}_points"] for side in SIDES}
        for number in range(1, FORECASTS + 1):
            added |= {f"forecast{number}_x": pucks[:, number, X], f"forecast{number}_y": pucks[:, number, Y]}
        x, y = self._predicted(times, pucks[:, -1])
        error = 1000 * np.hypot(x - columns["puck_x"], y - columns["puck_y"])
        return added | {"predicted_x": x, "predicted_y": y, "prediction_error_mm": error}

    def _steady_times(self, arrived: Array, captured: Array) -> Array:
        """Capture times, on a clock that survives a restart of the mocap."""
        last_arrived, last_captured, last_time = self._last
        waits, steps = np.diff(arrived, prepend=last_arrived), np.diff(captured, prepend=last_captured)
        times: Array = last_time + np.cumsum(np.where((steps > 0) & (steps < waits + _SLIP_S), steps, waits))
        self._last = arrived[-1], captured[-1], times[-1]
        return times

    def _predicted(self, times: Array, forecasts: Array) -> tuple[Array, Array]:
        """Where the puck was expected at each time, one horizon before."""
        due = np.concatenate([self._due, np.column_stack([times + HORIZON_S, forecasts])])
        self._due = due[max(np.searchsorted(due[:, 0], times[-1]) - 1, 0) :]
        x, y = (np.interp(times, due[:, 0], due[:, slot], left=math.nan) for slot in (1, 2))
        return x, y
