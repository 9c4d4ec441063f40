"""The games in a log: who played, how it went, and whether it counts."""

import itertools
import math
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import numpy as np

from quadgame.config.schema import Config
from quadgame.daemon.core.events import WorkerReady
from quadgame.daemon.log_format import LogReader
from quadgame.games.api import ARMED, SIDES, Phase
from quadgame.lab.compare.conditions import Files, Setup, files_of, logged_version, setup_of
from quadgame.lab.frames.decoding import decode_record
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
        """Games that share it are not independent."""
        return (self.trial.plan, self.config.seed) if self.trial else (self.log, self.number)


class _Seating(NamedTuple):
    """A planner takes a side."""

    time: float
    side: str
    planner: str  # with its options: two levels of one planner are not the same
    files: Files


class _Course(NamedTuple):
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
    seatings, setup = _seatings(reader, log), setup_of(log.config, logged_version(reader))
    begins = [index for index, mark in enumerate(log.events) if _phase(mark) == Phase.STARTING and log.frames]
    times = [*(mark.time for mark in log.events), math.inf]
    return [
        _played(path, number, log, setup, seatings, log.events[begin:end], times[end])
        for number, (begin, end) in enumerate(itertools.pairwise([*begins, len(log.events)]), 1)
    ]


def _played(
    path: Path, number: int, log: Log, setup: Setup, seatings: list[_Seating], marks: list[Mark], until: float
) -> Played:
    """The frames run on to the next game, so that a late correction of the score counts."""
    rules, trial, score = log.config.rules, TrialLabel.parse(log.config.label), scorer(log.config.game)
    rows = slice(*np.searchsorted(log.frames["time"], [marks[0].time, until]))
    frames = {name: column[rows] for name, column in log.frames.items()}
    playing = frames["state"] == Phase.PLAYING.value
    course = _course(marks, log.frames["time"][-1])

    seated = {side: _Seating(0.0, side, NO_PLANNER, {}) for side in SIDES}
    seated |= {seat.side: seat for seat in seatings if seat.time <= course.play_at}
    planners = {side: seat.planner for side, seat in seated.items()}
    files = {side: seat.files for side, seat in seated.items()}
    figures = {side: dict.fromkeys((*score.FIGURES, *SHARES), math.nan) for side in SIDES}
    for side in SIDES if playing.any() else ():
        figures[side] |= score.figures(frames, side, course.played_s) | _shares(frames, playing, side)

    causes = course.troubles + ["stopped before play began"] * (not playing.any())
    for seat in seatings:
        if not course.play_at < seat.time < course.play_until:
            continue
        if seat.planner != planners[seat.side]:
            causes.append(f"{seat.side}'s planner was changed to {seat.planner} in play")
        elif set(seat.files.values()) != set(files[seat.side].values()):
            causes.append(f"the code or model of {seat.side}'s planner was changed in play")
    if trial and course.timed_s < trial.seconds - _TIME_SLACK_S and not score.is_won(rules, figures):
        causes.append(f"ended after {course.timed_s:.1f} of {trial.seconds:g} s: {course.ending}")
    curves = {side: frames[f"{side}_{score.CURVE}"][playing] for side in SIDES}
    abort = causes[0] if causes else ""
    return Played(
        path,
        number,
        log.config,
        trial,
        planners,
        course.played_s,
        abort,
        figures,
        curves,
        log.flaw,
        setup,
        files,
    )


def _course(marks: list[Mark], last_frame_at: float) -> _Course:
    """From the marks that begin at `arm`."""
    armed = list(itertools.takewhile(lambda mark: _phase(mark) in ("", *ARMED), marks))
    troubles = [mark.text for mark in armed if mark.kind == "fault"]
    troubles += ["the log ends before the game does"] * (len(armed) == len(marks))
    states = [mark for mark in marks[: len(armed) + 1] if _phase(mark)]
    ends = [*(mark.time for mark in states[1:]), max(states[-1].time, last_frame_at)]
    in_play = [
        (mark, end)
        for mark, end in zip(states, ends, strict=True)
        if _phase(mark) in (Phase.PLAYING, Phase.HOLDING)
    ] or [(states[0], states[0].time)]
    return _Course(
        play_at=in_play[0][0].time,
        play_until=in_play[-1][1],
        played_s=float(sum(end - mark.time for mark, end in in_play if _phase(mark) == Phase.PLAYING)),
        timed_s=sum(end - mark.time for mark, end in in_play if mark.text != "holding: pause"),
        ending=next((mark.text.partition(": ")[2] for mark in states if _phase(mark) == Phase.LANDING), ""),
        troubles=troubles,
    )


def _phase(mark: Mark) -> str:
    return mark.text.partition(":")[0] if mark.kind == "state" else ""


def _seatings(reader: LogReader, log: Log) -> list[_Seating]:
    marks = [mark for mark in log.events if mark.kind in ("planner", "reload")]
    events = (decode_record(payload).event for payload in reader.payloads)
    workers = (event for event in events if type(event) is WorkerReady)
    return [
        _Seating(
            mark.time,
            mark.side,
            label_of(PlannerSpec.model_validate(worker.planner)),
            files_of(worker.models, worker.sources),
        )
        for mark, worker in zip(marks, workers, strict=False)
    ]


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
