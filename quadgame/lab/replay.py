"""Runs a log's inputs through the core and the planners again, and compares what comes out."""

import contextlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from quadgame.config.loading import Overrides, amend
from quadgame.daemon.core.core import Core
from quadgame.daemon.core.events import (
    Begin,
    Output,
    Plan,
    Record,
    WorkerCall,
    WorkerReady,
)
from quadgame.daemon.log_format import LogReader
from quadgame.daemon.log_writer import build_info
from quadgame.drivers.api import Command
from quadgame.errors import InputError
from quadgame.lab.logs import logged_config
from quadgame.lab.planner_rerun import Reruns
from quadgame.plugins import find_game

_DIFFERENCES_KEPT = 20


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
    core, reruns, names = (
        Core(config),
        Reruns(logged, config, overrides, trusted),
        find_game(config.game).action_names,
    )
    fields = Command._fields.index("measured") if reader.format == 1 else None  # all that the log holds
    began, differed_at, gaps_before_game = math.inf, -1, 0
    for record in reader:
        if reader.dropped:
            break
        began, event = min(began, record.time), record.event
        found: list[tuple[str, str, object, object]] = []
        if isinstance(event, Begin):
            gaps_before_game = reader.idle_gaps
        elif isinstance(event, WorkerReady):
            reruns.start(event)
        elif isinstance(event, Plan) and (action := reruns.answer(event)) is not None:
            result.plans_rerun += 1
            if action != event.action:
                result.plans_differing += 1
                was, now = (names[one] if isinstance(one, int) else one for one in (event.action, action))
                found.append((event.side, "plan", was, now))
        outputs = _handle(core, record)
        for output in outputs:
            if isinstance(output, WorkerCall):
                reruns.call(output)
        if reader.idle_gaps == gaps_before_game:  # after a gap, the estimates lack frames until `arm`
            found += _compare(_commands(record.outputs, fields), _commands(outputs, fields))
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
    result.notes = [*_log_notes(reader), *reruns.notes]
    return result


def _handle(core: Core, record: Record) -> list[Output]:
    """An event that raised in the daemon was logged with no outputs, so one that raises here gives none."""
    with contextlib.suppress(Exception):
        return core.handle(record.time, record.event)
    return []


def _commands(outputs: list[Output], fields: int | None) -> list[Command]:
    return [Command(*output[:fields]) for output in outputs if isinstance(output, Command)]


def _compare(recorded: list[Command], replayed: list[Command]) -> list[tuple[str, str, object, object]]:
    if recorded == replayed:
        return []
    if len(recorded) != len(replayed):
        return [((recorded or replayed)[0].side, "commands", len(recorded), len(replayed))]
    return [
        (old.side, name, old_value, new_value)
        for old, new in zip(recorded, replayed, strict=True)
        for name, old_value, new_value in zip(Command._fields, old, new, strict=True)
        if old_value != new_value
    ]


def _log_notes(reader: LogReader) -> list[str]:
    notes = []
    if reader.dropped:
        notes.append(f"the daemon dropped {reader.dropped} records here, so nothing later can be compared")
    elif not reader.complete:
        notes.append(f"{reader.damage or 'the log has no end mark'}; replayed up to the last whole record")
    if (build := (reader.header or {}).get("build")) != build_info():
        notes.append(f"it was recorded with another build, which may act differently: {build!r}")
    return notes
