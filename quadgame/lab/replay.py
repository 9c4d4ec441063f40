"""Runs a log's inputs through the core and the planners again, and compares what comes out."""

import contextlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from quadgame.config.loading import Overrides, amend
from quadgame.config.schema import Config, UnloadedRobot
from quadgame.daemon.core.core import Core
from quadgame.daemon.core.events import (
    Begin,
    Output,
    Plan,
    Record,
)
from quadgame.daemon.log_format import LogReader
from quadgame.daemon.log_writer import build_info
from quadgame.drivers.api import Command
from quadgame.errors import InputError
from quadgame.lab.logs import logged_config
from quadgame.lab.planner_rerun import Reruns
from quadgame.plugins import find_game

_DIFFERENCES_KEPT = 20

_Finding = tuple[str, str, object, object]  # the last four fields of a Difference


class Difference(NamedTuple):
    time: float  # s from the log's start
    tick: int
    side: str
    what: str  # "plan", or the field of a command
    recorded: object
    replayed: object


@dataclass
class Replay:
    ticks: int = 0
    differing: int = 0  # ticks
    complete: bool = False
    damaged: bool = False  # rather than only cut short
    plans_rerun: int = 0
    plans_differing: int = 0
    first_differences: list[Difference] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def replay(path: Path, overrides: Overrides | None = None, trusted: Sequence[str] = ()) -> Replay:
    """Replays a log. The core gets the recorded plans, because the recorded poses followed from them."""
    reader, result, overrides = LogReader(path), Replay(), overrides or Overrides()
    logged = logged_config(reader)
    config = amend(logged, overrides) if any(overrides) else logged
    core, reruns = Core(config), Reruns(logged, config, overrides, trusted)
    names = find_game(config.game).action_names
    fields = Command._fields[: Command._fields.index("measured") if reader.format == 1 else None]
    began, differed_at, gaps_before_game = math.inf, -1, 0
    for record in reader:
        if reader.dropped:
            break
        began, event = min(began, record.time), record.event
        found: list[_Finding] = []
        if isinstance(event, Begin):
            gaps_before_game = reader.idle_gaps
        outputs = _handle(core, record)
        if (action := reruns.take(event, outputs)) is not None and isinstance(event, Plan):
            result.plans_rerun += 1
            if action != event.action:
                result.plans_differing += 1
                was, now = (names[one] if isinstance(one, int) else one for one in (event.action, action))
                found.append((event.side, "plan", was, now))
        if reader.idle_gaps == gaps_before_game:  # after a gap, the estimates lack frames until `arm`
            found += _compare(record.outputs, outputs, fields)
        if found:
            tick = core.ticks + reader.idle_frames
            result.differing += tick != differed_at
            differed_at = tick
            room = _DIFFERENCES_KEPT - len(result.first_differences)
            result.first_differences += [Difference(record.time - began, tick, *one) for one in found[:room]]
    if not core.ticks:
        raise InputError(
            f"{path}: {reader.damage or 'it ends'} before its first pose frame, so there is nothing to replay"
        )
    result.ticks = core.ticks + reader.idle_frames
    result.complete, result.damaged = reader.complete, bool(reader.damage)
    result.notes = [*_log_notes(reader, config), *reruns.notes]
    return result


def _handle(core: Core, record: Record) -> list[Output]:
    """An event that raised in the daemon was logged with no outputs, so one that raises here gives none."""
    with contextlib.suppress(Exception):
        return core.handle(record.time, record.event)
    return []


def _compare(recorded: list[Output], replayed: list[Output], fields: Sequence[str]) -> list[_Finding]:
    """How the commands differ in `fields`."""
    before, after = ([one for one in outputs if isinstance(one, Command)] for outputs in (recorded, replayed))
    if len(before) != len(after):
        return [((before or after)[0].side, "commands", len(before), len(after))]
    return [
        (old.side, name, old_value, new_value)
        for old, new in zip(before, after, strict=True)
        if old != new
        for name, old_value, new_value in zip(fields, old, new, strict=False)
        if old_value != new_value
    ]


def _log_notes(reader: LogReader, config: Config) -> list[str]:
    notes = [
        f"the driver {robot.driver!r} is not loaded, so commands may differ; install it or set QUADGAME_TRUST"
        for robot in config.robots.values()
        if isinstance(robot, UnloadedRobot)
    ]
    if reader.dropped:
        notes.append(f"the daemon dropped {reader.dropped} records here, so nothing later can be compared")
    elif not reader.complete:
        notes.append(f"{reader.damage or 'the log has no end mark'}; replayed up to the last whole record")
    if (build := (reader.header or {}).get("build")) != build_info():
        notes.append(f"it was recorded with another build, which may act differently: {build!r}")
    return notes
