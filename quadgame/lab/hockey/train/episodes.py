"""Recorded play, from simulation or from logs: cut into episodes, split three ways, and read in windows."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from quadgame.compiled import kernel
from quadgame.errors import InputError
from quadgame.games.api import SIDES
from quadgame.games.hockey.layout import BLUE, RED
from quadgame.games.hockey.records import load, norm
from quadgame.games.hockey.rules import HockeyRules
from quadgame.lab.hockey.train.games import Games, NewPlayer, PlannerGroup, RandomOrders
from quadgame.lab.hockey.train.tables import Setup
from quadgame.lab.hockey.train.training_run import TrainingRun
from quadgame.lab.logs import read_steps
from quadgame.planners.hockey.network import Floats
from quadgame.planners.hockey.windows import ORDER, ROW_SIZE

Indices = NDArray[np.int64]

TRAINING, VALIDATION, TEST = range(3)
_HELD_OUT = 0.15  # of the episodes, for validation and again for the test

_GAME_FRAMES = 4000  # at least
_MOST_GAMES = 128
_JUMP = 0.02  # m beyond what its speed explains: the puck was served
_GAP = 1.5  # frames


@kernel
def _mark_serves(rows: Floats, dt: float, begins: NDArray[np.bool_]) -> None:
    for row in range(1, len(rows)):
        before, after = load(rows[row - 1]), load(rows[row])
        speed = max(norm(before.vx, before.vy), norm(after.vx, after.vy))
        begins[row] |= norm(after.x - before.x, after.y - before.y) > _JUMP + 2 * speed * dt


class Episodes(NamedTuple):
    """An episode is one robot's rows from a serve or a gap to the next."""

    rows: Floats
    starts: Indices
    ends: Indices
    parts: Indices  # TRAINING, VALIDATION or TEST

    def moments(self, part: int, before: int, after: int) -> Indices:
        """The part's rows that have so many rows of their own episode on either side."""
        firsts, lasts = self.starts[self.parts == part] + before, self.ends[self.parts == part] - after
        spans = [np.arange(first, last) for first, last in zip(firsts, lasts, strict=True) if first < last]
        if not spans:
            raise InputError(
                f"too few of the {len(self.starts)} episodes last {before + after + 1} frames to fill the "
                "training, validation and test sets; record more play, or shorten the window and the horizon"
            )
        return np.concatenate(spans)

    def windows(self, length: int) -> Floats:
        """A view: entry i is the rows from i on."""
        return sliding_window_view(self.rows, (length, ROW_SIZE))[:, 0]


def cut(
    rows: Floats, begins: NDArray[np.bool_], times: np.ndarray, dt: float, rng: np.random.Generator
) -> Episodes:
    """`begins` marks the rows after a gap. `times` is on a clock that both robots share.

    One rally seen from its two ends is the same play, so such episodes stay in the same part.
    """
    _mark_serves(rows, dt, begins)
    starts = np.flatnonzero(begins)
    ends = np.append(starts[1:], len(rows))
    return Episodes(rows, starts, ends, _split(times[starts], times[ends - 1], rng))


def _split(firsts: np.ndarray, lasts: np.ndarray, rng: np.random.Generator) -> Indices:
    """Episodes that overlap in time go together."""
    order = np.argsort(firsts, kind="stable")
    groups = np.zeros(len(firsts), np.int64)
    groups[order[1:]] = np.cumsum(firsts[order[1:]] > np.maximum.accumulate(lasts[order])[:-1])
    count = groups.max() + 1
    held_out = max(round(_HELD_OUT * count), 1)
    parts = np.full(count, TRAINING)
    parts[:held_out], parts[held_out : 2 * held_out] = TEST, VALIDATION
    return rng.permutation(parts)[groups]


def simulate(
    run: TrainingRun,
    setup: Setup,
    players: Sequence[NewPlayer],  # blue's and red's
    sides: Sequence[str],  # that are recorded
    samples: int,  # of each
    random_orders_per_s: float,
) -> Episodes:
    rng, count = run.rng, int(np.clip(samples // _GAME_FRAMES, 1, _MOST_GAMES))
    games, frames = Games([setup] * count, rng, held=False), -(-samples // count)
    planners = [PlannerGroup(games, slice(None), side, players[side]) for side in (BLUE, RED)]
    explorers = [RandomOrders(games, slice(None), side, random_orders_per_s, rng) for side in (BLUE, RED)]
    recorded = [SIDES.index(side) for side in sides]
    rows = np.empty((count, len(sides), frames, ROW_SIZE), np.float32)
    for frame in run.count(frames, "recording"):
        for side in (BLUE, RED):
            games.actions[:, side] = planners[side].decide()
            explorers[side].inject()
        rows[:, :, frame, :ORDER] = games.states[:, recorded]
        games.step()
        rows[:, :, frame, ORDER:] = games.executed[:, recorded]
    begins = np.zeros(rows.shape[:-1], bool)
    begins[:, :, 0] = True
    ticks = np.arange(count * frames, dtype=np.int32).reshape(count, 1, frames).repeat(len(sides), axis=1)
    return cut(rows.reshape(-1, ROW_SIZE), begins.ravel(), ticks.ravel(), games.step_s[0], rng)


def read_logs(run: TrainingRun, sides: Sequence[str]) -> Episodes:
    paths, rules, rng = run.arguments.logs, run.rules, run.rng
    tracks, start = [], 0.0
    for number in run.count(len(paths), "reading logs"):
        if found := _tracks(path := paths[number], rules, sides):
            shift = start - min(track.times[0] for track in found)  # one log after the other
            tracks += [track._replace(times=track.times + shift) for track in found]
            start = 1 + max(track.times[-1] for track in tracks)
        else:
            raise InputError(f"{path} holds no play by {' or '.join(sides)}; record a session that is armed")
    rows, begins, times = map(np.concatenate, zip(*tracks, strict=True))
    return cut(rows, begins, times, 1 / rules.frame_rate_hz, rng)


class _Track(NamedTuple):
    rows: Floats
    begins: NDArray[np.bool_]
    times: NDArray[np.float64]


def _tracks(path: Path, rules: HockeyRules, sides: Sequence[str]) -> list[_Track]:
    steps = np.fromiter(
        (
            (SIDES.index(step.side), step.time, step.state, step.executed or (np.nan,) * 4)
            for step in read_steps(path, "hockey")
            if step.side in sides
        ),
        [("side", "i1"), ("time", "f8"), ("state", "f4", ORDER), ("executed", "f4", 4)],
    )
    tracks = []
    for side in (BLUE, RED):
        own = steps[steps["side"] == side]
        frames = np.diff(own["time"]) * rules.frame_rate_hz
        # A step tells the order of the step before, unless something lies between them.
        told = np.flatnonzero(np.isfinite(own["executed"][1:, 0]) & (frames < _GAP))
        if len(frames) and not 0.9 < np.median(frames) < 1.1:
            raise InputError(
                f"{path} has {rules.frame_rate_hz / np.median(frames):.0f} frames a second and the rules "
                f"{rules.frame_rate_hz:g}; set rules.frame_rate_hz to match"
            )
        if len(told):
            rows = np.hstack([own["state"][told], own["executed"][told + 1]])
            tracks.append(_Track(rows, np.diff(told, prepend=-2) > 1, own["time"][told]))
    return tracks
