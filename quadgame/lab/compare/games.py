"""The games in a log: who played, how it went, and whether it counts."""

import itertools
import math
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import numpy as np

from quadgame.config.schema import Config
from quadgame.daemon.core.events import StepCosts, WorkerReady
from quadgame.daemon.core.supervisor import Trigger
from quadgame.daemon.log_format import LogReader
from quadgame.games.api import ARMED, SIDES, Phase
from quadgame.lab.compare.conditions import COST_CODE, Files, Setup, files_of, logged_version, setup_of
from quadgame.lab.frames.table import Columns, Mark
from quadgame.lab.logs import Log, read_log
from quadgame.lab.match.runner import label_of
from quadgame.lab.trials_label import TrialLabel
from quadgame.planners.player import PlannerSpec
from quadgame.plugins import find_game

SHARES = ("fallback_share", "shield_share")
NO_PLANNER = "(none)"

_TIME_SLACK_S = 0.1


@dataclass(frozen=True)
class Played:
    log: Path
    number: int  # within the log
    config: Config
    trial: TrialLabel | None
    planners: dict[str, str]
    seconds: float  # of play, without holds
    abort: str  # why it does not count; empty if it does
    figures: dict[str, dict[str, float]]  # by side; NaN where there is none
    curves: Columns  # by side: what the plot needs, for each frame of play
    flaw: str  # of the log
    setup: Setup
    files: dict[str, Files]  # by side
    setup_number: int | None = None  # among games of several setups

    def version(self, side: str) -> frozenset[str]:
        """Of a side's planner: what its files hold, wherever they lay."""
        return frozenset(self.files[side].values())

    @property
    def start(self) -> tuple[object, ...]:
        """Identifies the starting position. Games that share one are not independent."""
        return (self.trial.plan, self.config.seed) if self.trial else (self.log, self.number)


class _PlannerInCharge(NamedTuple):
    """The planner that plays a side from `time` on."""

    time: float
    side: str
    planner: str  # with its options: two levels of one planner are not the same
    files: Files


class _Timeline(NamedTuple):
    play_at: float
    play_until: float
    played_s: float
    timed_s: float  # as `run --duration` counts: with holds, but not the operator's
    ending: str
    troubles: list[str]


def scorer(game: str) -> ModuleType:
    module: ModuleType = find_game(game).part("compare")
    return module


def read_games(path: Path) -> list[Played]:
    reader = LogReader(path)
    if reader.header is None:  # its daemon was killed before the first write
        return []
    log = read_log(path)
    setup = setup_of(log.config, logged_version(reader))
    changes = [_planner_in_charge(mark) for mark in log.events if mark.kind in ("planner", "reload")]
    begins = [index for index, mark in enumerate(log.events) if _phase(mark) == Phase.STARTING and log.frames]
    times = [*(mark.time for mark in log.events), math.inf]
    return [
        _played(path, number, log, setup, changes, log.events[begin:end], times[end])
        for number, (begin, end) in enumerate(itertools.pairwise([*begins, len(log.events)]), 1)
    ]


def _played(
    path: Path,
    number: int,
    log: Log,
    setup: Setup,
    changes: list[_PlannerInCharge],
    marks: list[Mark],
    until: float,
) -> Played:
    """Scores one game. Its rows run on to the next game, so that a late correction of the score counts."""
    rules, trial, score = log.config.rules, TrialLabel.parse(log.config.label), scorer(log.config.game)
    rows = slice(*np.searchsorted(log.frames["time"], [marks[0].time, until]))
    frames = {name: column[rows] for name, column in log.frames.items()}
    playing = (frames["state"] == Phase.PLAYING.value) & (frames["timer"] == 0)
    timeline = _timeline(marks, log.frames["time"][-1])

    in_charge = {side: _PlannerInCharge(0.0, side, NO_PLANNER, {}) for side in SIDES}
    in_charge |= {change.side: change for change in changes if change.time <= timeline.play_at}
    planners = {side: change.planner for side, change in in_charge.items()}
    files = {side: change.files for side, change in in_charge.items()}
    figures = {side: dict.fromkeys((*score.FIGURES, *SHARES), math.nan) for side in SIDES}
    was_played = playing.any() and timeline.played_s > 0
    for side in SIDES if was_played else ():
        figures[side] |= score.figures(frames, side, timeline.played_s) | _shares(frames, playing, side)

    causes = timeline.troubles + ["stopped before play began"] * (not was_played)
    for change in changes:
        if not timeline.play_at < change.time < timeline.play_until:
            continue
        if change.planner != planners[change.side]:
            causes.append(f"{change.side}'s planner was changed to {change.planner} in play")
        elif set(change.files.values()) != set(files[change.side].values()):
            causes.append(f"the code or model of {change.side}'s planner was changed in play")
    if trial and timeline.timed_s < trial.seconds - _TIME_SLACK_S and not score.is_won(rules, figures):
        causes.append(f"ended after {timeline.timed_s:.1f} of {trial.seconds:g} s: {timeline.ending}")
    if digests := [mark.event.digest for mark in marks if type(mark.event) is StepCosts]:
        setup = setup | {COST_CODE: digests[0]}
    curves = {side: frames[f"{side}_{score.CURVE}"][playing] for side in SIDES}
    abort = causes[0] if causes else ""
    return Played(
        path,
        number,
        log.config,
        trial,
        planners,
        timeline.played_s,
        abort,
        figures,
        curves,
        log.flaw,
        setup,
        files,
    )


def _timeline(marks: list[Mark], last_frame_at: float) -> _Timeline:
    """When and how long a game was played, and how it ended. `marks` begin at `arm`."""
    armed = list(itertools.takewhile(lambda mark: _phase(mark) in (None, *ARMED), marks))
    troubles = [mark.text for mark in armed if mark.kind == "fault"]
    troubles += ["the log ends before the game does"] * (len(armed) == len(marks))
    states = [mark for mark in marks[: len(armed) + 1] if _phase(mark)]
    ends = [*(mark.time for mark in states[1:]), max(states[-1].time, last_frame_at)]
    in_play = [
        (mark, end)
        for mark, end in zip(states, ends, strict=True)
        if _phase(mark) in (Phase.PLAYING, Phase.HOLDING)
    ] or [(states[0], states[0].time)]
    return _Timeline(
        play_at=in_play[0][0].time,
        play_until=in_play[-1][1],
        played_s=float(sum(end - mark.time for mark, end in in_play if _phase(mark) == Phase.PLAYING)),
        timed_s=sum(end - mark.time for mark, end in in_play if mark.event.trigger is not Trigger.PAUSE),
        ending=next((mark.event.cause for mark in states if _phase(mark) == Phase.LANDING), ""),
        troubles=troubles,
    )


def _phase(mark: Mark) -> Phase | None:
    return mark.event.state if mark.kind == "state" else None


def _planner_in_charge(mark: Mark) -> _PlannerInCharge:
    worker: WorkerReady = mark.event
    label = label_of(PlannerSpec.model_validate(worker.planner))
    return _PlannerInCharge(mark.time, mark.side, label, files_of(worker.models, worker.sources))


def _shares(frames: Columns, playing: np.ndarray, side: str) -> dict[str, float]:
    """Of the frames of play that were answered, but for the first, which a drone's plan cannot reach."""
    if f"{side}_source" not in frames:
        return {}
    sources = frames[f"{side}_source"]
    answered = playing & np.roll(playing, 1) & ((sources == "planner") | (sources == "fallback"))
    if not answered.any():
        return {}
    hits = sources == "fallback", frames[f"{side}_shielded"]
    return {name: float(hit[answered].mean()) for name, hit in zip(SHARES, hits, strict=True)}
