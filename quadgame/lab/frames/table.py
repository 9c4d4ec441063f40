"""Turns records into blocks of rows, with a row for each pose frame, and into a list of what happened."""

import contextlib
import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import msgspec
import numpy as np

from quadgame.config.schema import Config
from quadgame.daemon.core.events import Begin, Correction, Notice, Plan, Refusal, WorkerReady
from quadgame.drivers.api import Command
from quadgame.drivers.mocap.message import Frame
from quadgame.games.api import SIDES, Array, Phase
from quadgame.lab.frames.decoding import decode_record
from quadgame.plugins import find_game

BLOCK_ROWS = 2000
PHASES: list[str] = [phase.value for phase in Phase]
SOURCES = ["", "planner", "fallback", "safety"]
WAYPOINTS = 3  # of a planner's `path`

Columns = dict[str, Array]

_TIME, _FRAME, _STATE, _GAME = 0, 1, 4, 5  # slots of a row
_QUATERNION = ("qx", "qy", "qz", "qw")
_FARTHEST = 1e6  # m; like zeros, a pose beyond it means "not seen"


class Mark(NamedTuple):
    """Something that happened."""

    time: float  # s from the first record
    kind: str  # state, fault, warning, info, planner (a side's first) or reload
    text: str  # a state's begins with its name
    side: str = ""


class _Path(msgspec.Struct):
    path: list[tuple[float, float]]


class Tabulator:
    """`replayed` gives another planner's action for each Plan record. `paths` keeps planners' paths."""

    def __init__(self, config: Config, replayed: Iterator[Any] | None = None, paths: bool = False) -> None:
        self.began = math.nan  # the first record's time, on the daemon's clock
        self.now = 0.0  # the last record's, from `began`
        self.marks: list[Mark] = []
        self.planners = [""]
        # What the numbers in the columns of text stand for.
        self.texts = {"state": PHASES}
        self._config, self._game, self._replayed = config, find_game(config.game), replayed
        self._analyst: Any = None
        self._names = ["time", "frame", "capture_time", "source_latency", "state", "game"]
        self._poses = {
            role: self._reserve(role, "x", "y", "z", *_QUATERNION * (body.max_turn_rate is not None))
            for role, body in self._game.bodies.items()
        }
        self._commands, self._plans, self._others, self._paths, self._planner = {}, {}, {}, {}, {}
        for side in config.planners:
            targets, actions = ([f"{what}{end}" for end in ends] for what, ends in self._endings().items())
            points = [f"path{point}_{axis}" for point in range(WAYPOINTS * paths) for axis in "xy"]
            self._commands[side] = self._reserve(side, "answered", "source", "shielded", *targets)
            self._plans[side] = self._reserve(side, "plan_ms", *actions)
            self._others[side] = self._reserve(side, *[f"replayed_{name}" for name in actions if replayed])
            self._paths[side] = self._reserve(side, *points)
            self._planner[side] = self._reserve(side, "planner").start
            self.texts |= {f"{side}_planner": self.planners, f"{side}_source": SOURCES}
        self._points = {side: self._reserve(side, "corrections").start for side in SIDES}
        self._blank = [0.0 if name in self.texts else math.nan for name in self._names]
        for slot in (_GAME, *self._points.values()):
            self._blank[slot] = 0.0
        self._row = self._before = self._blank.copy()  # the newest two, which may yet be answered
        self._rows: list[list[float]] = []
        self._seen_at = dict.fromkeys(config.players, math.nan)

    def blocks(self, payloads: Iterable[bytes]) -> Iterator[Columns]:
        """Full blocks, as they come. A record of the wrong shape raises ValueError, TypeError or KeyError."""
        time = self.began
        for record in map(decode_record, payloads):
            time, event = record.time, record.event
            if self.began != self.began:
                self.began = time
            if type(event) is Frame:
                if len(self._rows) > BLOCK_ROWS:
                    yield self._cut(BLOCK_ROWS)
                self._before, self._row = self._row, self._blank.copy()
                row = self._row
                self._rows.append(row)
                row[:_STATE] = time, event.number, event.time, event.latency
                for role, pose in event.poses.items():
                    slots = self._poses[role]
                    if len(pose) != slots.stop - slots.start:
                        pose = (*pose, *(math.nan,) * 7)[: slots.stop - slots.start]
                    row[slots] = pose
            elif type(event) is Plan:
                self._take_plan(event)
            else:
                self._take_event(time - self.began, event, [output.content for output in record.outputs])
            for output in record.outputs:
                output = output.content
                if type(output) is Command:
                    row = self._row if output.frame == self._row[_FRAME] else self._before
                    slots = self._commands[output.side]
                    if row[slots.start] is math.nan:  # the others only keep the link alive
                        source = SOURCES.index(output.source)
                        row[slots] = time + record.took, source, output.shielded, *output.target
                elif type(output) is Notice:
                    self._take_notice(time - self.began, output)
            self.now = time - self.began

    def rest(self, hold_back: int = 0) -> Iterator[Columns]:
        """The rows short of a full block, but for the newest `hold_back`."""
        if len(self._rows) > hold_back:
            yield self._cut(len(self._rows) - hold_back)

    def analysed(self, columns: Columns) -> Columns:
        """With the game's own columns. Blocks must come in order. The first call loads compiled code."""
        if self._game.columns and not self._analyst:
            self._analyst = self._game.part("columns")(self._config)
        added: Columns = self._analyst(columns) if self._analyst else {}
        return {name: column for name, column in columns.items() if not name.endswith("_corrections")} | added

    def enter(self, time: float, text: str) -> None:
        self._blank[_STATE] = self._row[_STATE] = PHASES.index(text.partition(":")[0])
        self.marks.append(Mark(time, "state", text))

    def seat(self, time: float, side: str, planner: str) -> None:
        slot = self._planner[side]
        self.marks.append(Mark(time, "reload" if self._blank[slot] else "planner", planner, side))
        self._blank[slot] = len(self.planners)
        self.planners.append(planner)

    def _endings(self) -> dict[str, tuple[str, ...]]:
        return {"target": self._game.target_columns, "action": self._game.action_columns}

    def _reserve(self, owner: str, *names: str) -> slice:
        self._names += [f"{owner}_{name}" for name in names]
        return slice(len(self._names) - len(names), len(self._names))

    def _take_plan(self, plan: Plan) -> None:
        row, side, action = self._row, plan.side, plan.action
        numbers = action[:2] if isinstance(action, tuple) else (action,)
        row[self._plans[side]] = 1000 * plan.seconds, *numbers
        if self._replayed and isinstance(other := next(self._replayed), int | tuple):
            row[self._others[side]] = other[:2] if isinstance(other, tuple) else (other,)
        slots = self._paths[side]
        if slots.stop > slots.start and plan.diagnostics and b"path" in plan.diagnostics:
            with contextlib.suppress(ValueError):  # diagnostics are free-form; this `path` is something else
                points = msgspec.msgpack.decode(plan.diagnostics, type=_Path).path[:WAYPOINTS]
                row[slots.start : slots.start + 2 * len(points)] = sum(points, ())

    def _take_event(self, time: float, event: object, outputs: list[object]) -> None:
        if type(event) is WorkerReady:
            self.seat(time, event.side, str(event.planner["name"]))
        elif type(event) is Begin:
            self._blank[_GAME] += 1
            for slot in self._points.values():
                self._blank[slot] = 0.0
        elif type(event) is Correction and Refusal not in map(type, outputs):
            self._blank[self._points[event.side]] += event.points
            self.marks.append(Mark(time, "info", f"{event.side}'s score {event.points:+d}", event.side))

    def _take_notice(self, time: float, notice: Notice) -> None:
        if notice.level == "error":
            self.marks.append(Mark(time, "fault", notice.text.removeprefix("fault: ")))
        elif notice.text.partition(":")[0] in PHASES:
            self.enter(time, notice.text)
        else:
            self.marks.append(Mark(time, "warning" if notice.level == "warning" else "info", notice.text))

    def _cut(self, count: int) -> Columns:
        rows, self._rows = self._rows[:count], self._rows[count:]
        table = np.array(rows, float).T.copy()
        table[np.isinf(table)] = math.nan
        columns: Columns = dict(zip(self._names, table, strict=True))
        for role, slots in self._poses.items():
            distance = np.abs(table[slots][:3]).sum(axis=0)
            table[slots, ~((distance > 0) & (distance < _FARTHEST))] = math.nan
            if f"{role}_qw" in columns:
                qx, qy, qz, qw = np.clip(table[slots][3:], -2, 2)
                columns[f"{role}_yaw"] = np.arctan2(2 * (qw * qz + qx * qy), qw**2 + qx**2 - qy**2 - qz**2)
        arrived = columns["time"]
        ages = [self._age(side, arrived, columns[f"{side}_x"]) for side in self._seen_at]
        columns["pose_age_ms"] = 1000 * (np.fmax.reduce(ages) + columns.pop("source_latency"))
        for side in self._commands:
            columns[f"{side}_latency_ms"] = 1000 * (columns.pop(f"{side}_answered") - arrived)
        return columns | {"time": arrived - self.began}

    def _age(self, side: str, arrived: Array, x: Array) -> Array:
        """How old its last pose had grown when each frame came."""
        seen_at = np.fmax.accumulate(
            [self._seen_at[side], *np.where(np.isnan(x), math.nan, arrived).tolist()]
        )
        self._seen_at[side] = seen_at[-1]
        age: Array = arrived - seen_at[:-1]
        return age
