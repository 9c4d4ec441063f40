"""A session as the page takes it: packed blocks of rows, and an index to them."""

import base64
import math
import time
import zlib
from typing import Any, NamedTuple

import numpy as np

from quadgame.config.schema import Config
from quadgame.daemon.core import events
from quadgame.games.api import RobotPhase
from quadgame.lab.frames.table import MODES, PHASES, SOURCES, Columns, Mark
from quadgame.lab.logs import joined
from quadgame.plugins import find_game

_UNSHOWN = ("capture_time", "game", "_planner", "_qx", "_qy", "_qz", "_qw", "_vx", "_vy", "_plan_ms")
_STEP = 2.0**-12  # a quarter of a millimetre, or millisecond: finer is noise, which does not compress
_TIMING_STEP = 2.0**-6  # for columns in ms or mm
_PEAK_ROWS = 50
_TROUBLED = (RobotPhase.LOST, RobotPhase.MISWIRED, RobotPhase.BLOCKED, RobotPhase.LOW_ON_BATTERY)


class Block(NamedTuple):
    start: float
    end: float
    names: list[str]
    data: str  # base64 of zlib of float32, by column and then by byte; `time` counts from `start`


def is_plan(column: str) -> bool:
    return "_action" in column or "_path" in column


def pack(columns: Columns) -> Block:
    names = [name for name in columns if not name.endswith(_UNSHOWN)]
    start, end = columns["time"][[0, -1]].tolist()
    table = np.array([columns[name] - start * (name == "time") for name in names]).clip(-1e30, 1e30)
    steps = np.array([[_TIMING_STEP if name.endswith(("_ms", "_mm")) else _STEP] for name in names])
    values = (np.round(table / steps) * steps).astype("<f4")
    planes = values.view(np.uint8).reshape(*values.shape, 4).transpose(0, 2, 1)
    return Block(start, end, names, base64.b64encode(zlib.compress(planes.tobytes(), 1)).decode())


def unpack(block: Block) -> Columns:
    planes = np.frombuffer(zlib.decompress(base64.b64decode(block.data)), np.uint8)
    values = planes.reshape(len(block.names), 4, -1).transpose(0, 2, 1).copy().view("<f4")[..., 0]
    columns: Columns = dict(zip(block.names, values.astype(float), strict=True))
    return columns | {"time": columns["time"] + block.start}


class Tape:
    """What the page is served. One thread writes while others read, so lists only grow."""

    def __init__(self, config: Config, title: str, marks: list[Mark], **about: Any) -> None:
        self.about = {
            "id": str(time.time_ns()),
            "title": title,
            "game": config.game,
            "mock": config.mock,
            "deadline_ms": config.deadline_ms,
            "sides": config.lineup.tracked,
            "driven": config.lineup.driven,
            "rules": with_properties(config.rules),
            "action_names": find_game(config.game).action_names,
            "phases": PHASES,
            "modes": MODES,
            "sources": SOURCES,
            **about,
        }
        self.marks = marks
        self.blocks: dict[int, Block] = {}
        self.index: list[dict[str, Any]] = []  # for each block, its times and its latency's peaks
        self.recent: tuple[Columns, ...] = ()  # rows that are in no block yet
        self.frames = 0
        self.end = 0.0
        self.progress = 0.0  # 1 once a log is read
        self.flaw = ""
        self.agreement: dict[str, Any] = {}  # by side: how a replayed planner's plans compare with the log's
        self._last_step = -1.0

    def prepared(self, columns: Columns) -> Columns:
        """The rows as the page needs them: each at a time of its own, and with no plan that was not used."""
        order = np.arange(1, len(columns["time"]) + 1)
        steps = np.maximum.accumulate(np.maximum(columns["time"] // _STEP - order, self._last_step)) + order
        self._last_step = steps[-1]
        columns = dict(columns)
        columns["time"] = (steps * _STEP).astype(float)
        for name in filter(is_plan, columns):
            dropped = columns[f"{name.partition('_')[0]}_plan_dropped"] == 1
            columns[name] = np.where(dropped, math.nan, columns[name])
        return columns

    def add(self, columns: Columns) -> None:
        self.blocks[len(self.index)] = block = pack(columns)
        firsts = np.arange(0, len(columns["time"]), _PEAK_ROWS)
        latencies = [column for name, column in columns.items() if name.endswith("latency_ms")]
        worst = np.fmax.reduce([np.zeros_like(columns["time"]), *latencies])
        peaks = np.column_stack([columns["time"][firsts], np.fmax.reduceat(worst, firsts)])
        self.index.append({"start": block.start, "end": block.end, "peaks": peaks.round(2).tolist()})
        self.frames += int((columns["timer"] == 0).sum())

    def news(self, blocks: int = 0, marks: int = 0, after: float = -math.inf) -> dict[str, Any]:
        """What a page lacks if it has this many blocks and marks, and the rows up to the time `after`."""
        progress, end = self.progress, self.end  # first, so that neither runs ahead of the lists
        parts = [part for part in self.recent if part["time"][-1] > after]
        return {
            "id": self.about["id"],
            "recent": pack(joined(parts))._asdict() if parts else None,
            "index": self.index[blocks:],
            "marks": [_for_page(mark) for mark in self.marks[marks:]],
            "end": end,
            "progress": progress,
            "flaw": self.flaw,
            "agreement": self.agreement,
        }


def _for_page(mark: Mark) -> dict[str, Any]:
    """The mark, with the fields of its event that the page reads. `score` has figures by side."""
    fields: dict[str, Any] = {"time": mark.time, "kind": mark.kind, "text": mark.text, "side": mark.side}
    match mark.event:
        case events.StateChanged(state, trigger, cause):
            fields |= {"state": state, "trigger": trigger, "cause": cause}
        case events.ScoreChanged(side, goals):
            fields["score"] = {side: {"goals": goals}}
        case events.Won(side):
            fields["score"] = {side: {"won": 1}}
        case events.TakeOver(_, snapshot):
            fields["score"] = events.HandoverState(*snapshot).score
        case events.RobotChanged(side, phase):
            fields |= {"kind": "warning" if phase in _TROUBLED else "robot", "side": side, "robot": phase}
        case dict(score):
            fields["score"] = score
    return fields


def with_properties(settings: Any) -> Any:
    """The values of the rules, and those that they derive, so that the page works none out again."""
    if isinstance(settings, tuple):
        return [with_properties(item) for item in settings]
    if not hasattr(settings, "model_dump"):
        return settings
    kind = type(settings)
    names = [*kind.model_fields, *(name for name, value in vars(kind).items() if isinstance(value, property))]
    return {name: with_properties(getattr(settings, name)) for name in names}
