"""Turns records into blocks of rows, and into a list of what happened.

There is a row for each pose frame, and one for each further round of commands that was sent between frames.
"""

import contextlib
import math
import struct
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from quadgame.config.schema import Config
from quadgame.daemon.core import events
from quadgame.daemon.core.events import Plan, Record, StateChanged, WorkerReady
from quadgame.daemon.core.supervisor import Trigger
from quadgame.drivers.api import Command
from quadgame.drivers.mocap.message import Frame
from quadgame.games.api import SIDES, Action, Array, Mode, Phase
from quadgame.plugins import find_game

BLOCK_ROWS = 2000
PHASES: list[str] = [phase.value for phase in Phase]
MODES = ["", *(mode.value for mode in Mode)]
SOURCES = ["", "planner", "fallback", "safety"]
WAYPOINTS = 3  # of a planner's `path`

Columns = dict[str, Array]

_FRAME, _STATE, _GAME = 1, 5, 6  # slots of a row
_MODE = 1  # among a command's slots
_MODES, _SOURCES = ({text: index for index, text in enumerate(texts)} for texts in (MODES, SOURCES))
_QUATERNION = ("qx", "qy", "qz", "qw")
_FARTHEST = 1e6  # m; like zeros, a pose beyond it means "not seen"


class Mark(NamedTuple):
    """Something that happened."""

    time: float  # s from the first record
    kind: str  # state, fault, warning, info, goal, correction, win, planner, reload or takeover
    text: str  # for people
    side: str = ""
    event: Any = None  # for programs: the event or output of daemon/core/events.py that it stands for


def is_believed(columns: Columns, role: str) -> NDArray[np.bool_]:
    """For each row, whether it has a pose of this body that the daemon believed."""
    return np.isfinite(columns[f"{role}_x"]) & np.isnan(columns[f"{role}_rejected"])


class _Path(msgspec.Struct):
    path: list[tuple[float, float]]


class Tabulator:
    """Builds the table.

    `replayed` gives another planner's action for each Plan record. `paths` adds columns for planners' paths.
    """

    def __init__(self, config: Config, replayed: Iterator[Any] | None = None, paths: bool = False) -> None:
        self.began = math.nan  # the first record's time, on the daemon's clock
        self.now = 0.0  # the last record's, from `began`
        self.marks: list[Mark] = []
        self.planners = [""]
        # What the numbers in the columns of text stand for.
        self.texts = {"state": PHASES}
        self._config, self._game, self._replayed = config, find_game(config.game), replayed
        self._analyst: Any = None
        self._names = ["time", "frame", "capture_time", "source_latency", "timer", "state", "game"]
        self._poses = {
            role: self._reserve(role, "x", "y", "z", *_QUATERNION * (body.max_turn_rate is not None))
            for role, body in self._game.bodies.items()
        }
        self._commands, self._plans, self._others = {}, {}, {}
        self._paths: dict[str, slice] = {}
        targets = [f"target{end}" for end in self._game.target_columns]
        actions = [f"action{end}" for end in self._game.action_columns]
        points = [f"path{point}_{axis}" for point in range(WAYPOINTS) for axis in "xy"]
        for side in config.planners:
            self._commands[side] = self._reserve(side, "answered", "mode", "source", "shielded", *targets)
            self._plans[side] = self._reserve(side, "plan_ms", *actions)
            self._others[side] = self._reserve(side, *[f"replayed_{name}" for name in actions if replayed])
            self._paths |= {side: self._reserve(side, *points)} if paths else {}
            self._reserve(side, "planner", "late_plan", "plan_dropped")
            self.texts |= {f"{side}_planner": self.planners, f"{side}_mode": MODES, f"{side}_source": SOURCES}
        self._names += [*(f"{role}_rejected" for role in self._poses), *(f"{side}_points" for side in SIDES)]
        costs = ("cost", "mean_cost") if config.rules.own_cost() else ()
        self._costs = {side: self._reserve(side, *costs) for side in SIDES}
        self._slot = {name: slot for slot, name in enumerate(self._names)}
        self._pack_row = struct.Struct(f"{len(self._names)}d").pack
        zeroed = {*self.texts, "game", *(f"{side}_points" for side in SIDES)}
        self._blank = [0.0 if name in zeroed else math.nan for name in self._names]  # what a new row holds
        self._row = self._before = self._blank.copy()  # the newest two rows, which may yet be answered
        for slots in self._commands.values():  # before the first frame, there is nothing to answer
            self._row[slots.start : slots.start + 2] = 0.0, _MODES[Mode.OFF]
        self._ready: dict[str, WorkerReady] = {}  # each side's newest worker
        self._marked_notices: list[events.Notice] = []  # of this record: a typed mark stands for each
        self._open: list[list[float]] = []  # those two, unless a block holds them already
        self._packed: list[bytes] = []  # older rows; as bytes they cost the garbage collector nothing
        self._seen_at = dict.fromkeys(config.players, math.nan)

    def blocks(self, records: Iterable[Record]) -> Iterator[Columns]:
        """Yields full blocks. A wrong record raises ValueError, TypeError, KeyError or struct.error."""
        for time, event, outputs, took in records:
            if math.isnan(self.began):
                self.began = time
            self.now = time - self.began
            if len(self._packed) >= BLOCK_ROWS:
                yield self._cut()
            if type(event) is Plan:
                self._take_plan(event)
            elif type(event) is Frame:
                row = self._add_row(time, event.number, event.time, event.latency, 0)
                for role, pose in event.poses.items():
                    slots = self._poses[role]
                    if len(pose) != slots.stop - slots.start:
                        pose = (*pose, *(math.nan,) * 7)[: slots.stop - slots.start]
                    row[slots] = pose
            elif type(event) is events.TakeOver:
                self._take_over(event)
            elif type(event) is WorkerReady:
                self._ready[event.side] = event
                if not self._blank[self._slot[f"{event.side}_planner"]]:
                    self.set_planner(event.side, "planner", str(event.planner["name"]))
            for output in outputs:
                if type(output) is Command:
                    side, frame, _, source, mode, target, _, _, shielded, _ = output
                    slots = self._commands[side]
                    row = self._row if frame == self._row[_FRAME] else self._before
                    if row[slots.start] is not math.nan:  # that frame has its answer
                        if type(event) is Frame or mode == MODES[int(row[slots][_MODE])] == Mode.OFF:
                            continue
                        row = self._add_row(time, frame, math.nan, 0.0, 1)
                    row[slots] = [time + took, _MODES[mode], _SOURCES[source], shielded, *target]
                elif type(output) is not events.Ask:
                    self.take(output, event)

    def rest(self, hold_back: int = 0) -> Iterator[Columns]:
        """The rows short of a full block, but for the newest `hold_back`."""
        while len(self._open) > hold_back:
            self._packed.append(self._pack_row(*self._open.pop(0)))
        if self._packed:
            yield self._cut()

    def analysed(self, columns: Columns) -> Columns:
        """With the game's own columns. Blocks must come in order. The first call loads compiled code."""
        if self._game.columns and not self._analyst:
            self._analyst = self._game.part("columns")(self._config)
        added: Columns = self._analyst(columns) if self._analyst else {}
        return {name: column for name, column in columns.items() if not name.endswith("_points")} | added

    def take(self, output: events.Output, event: events.Event | None = None) -> None:
        """Enters an output other than a command in the newest row, and in the marks."""
        match output:
            case StateChanged(state, trigger):
                if trigger is Trigger.ARM:
                    self._blank[_GAME] += 1
                    for side in SIDES:
                        self._blank[self._slot[f"{side}_points"]] = 0.0
                        self._blank[self._costs[side]] = [math.nan] * len(self._blank[self._costs[side]])
                self._blank[_STATE] = self._row[_STATE] = PHASES.index(state)
                self._mark("state", output.notice.text, "", output)
                self._marked_notices.append(output.notice)
            case events.Fault(cause):
                self._mark("fault", cause, "", output)
                self._marked_notices.append(output.notice)
            case events.ScoreChanged(side, goals, change, corrected):
                slot = self._slot[f"{side}_points"]
                self._blank[slot] = self._row[slot] = goals
                if corrected:
                    self._mark("correction", f"{side}'s score {change:+d}", side, output)
                else:
                    self._mark("goal", f"{side} scores", side, output)
            case events.Won(side, cause):
                slot = self._slot[f"{side}_points"]
                self._blank[slot] = self._row[slot] = max(self._blank[slot], 1.0)
                self._mark("win", cause, side, output)
            case events.CostScored(side, cost, mean_cost) if self._config.rules.own_cost():
                self._blank[self._costs[side]] = self._row[self._costs[side]] = [cost, mean_cost]
            case events.Swap(side, _, reloaded) if side in self._ready:  # a live viewer may have missed it
                self.set_planner(
                    side, "reload" if reloaded else "planner", str(self._ready[side].planner["name"])
                )
            case events.Rejected(role):
                self._row[self._slot[f"{role}_rejected"]] = 1
            case events.LatePlan(side):
                self._row[self._slot[f"{side}_late_plan"]] = 1
            case events.PlanDropped(side):
                self._row[self._slot[f"{side}_plan_dropped"]] = 1
            case events.Notice() if output in self._marked_notices:
                self._marked_notices.remove(output)
            case events.Notice(level, text):
                self._mark("warning" if level == "warning" else "info", text, "", event)

    def set_planner(self, side: str, kind: str, name: str) -> None:
        self._mark(kind, name, side, self._ready.get(side))
        self._blank[self._slot[f"{side}_planner"]] = len(self.planners)
        self.planners.append(name)

    def _mark(self, kind: str, text: str, side: str, event: object) -> None:
        self.marks.append(Mark(self.now, kind, text, side, event))

    def _add_row(self, *first: float) -> list[float]:
        self._before, self._row = self._row, self._blank.copy()
        self._row[:_STATE] = first
        self._open.append(self._row)
        if len(self._open) > 2:
            self._packed.append(self._pack_row(*self._open.pop(0)))
        return self._row

    def _reserve(self, owner: str, *names: str) -> slice:
        self._names += [f"{owner}_{name}" for name in names]
        return slice(len(self._names) - len(names), len(self._names))

    def _take_over(self, takeover: events.TakeOver) -> None:
        for side, figures in events.HandoverState(*takeover.snapshot).score.items():
            self._blank[self._slot[f"{side}_points"]] = figures.get("goals", 0.0)
        self._mark("takeover", "the guardian takes over", "", takeover)

    def _take_plan(self, plan: Plan) -> None:
        row, side, action = self._row, plan.side, plan.action
        row[self._plans[side]] = [1000 * plan.seconds, *self._cells(action)]
        row[self._slot[f"{side}_plan_dropped"]] = math.nan  # that was the plan which this one replaces
        if self._replayed and isinstance(other := next(self._replayed), int | tuple):
            row[self._others[side]] = self._cells(other)
        if self._paths and plan.diagnostics and b"path" in plan.diagnostics:
            slots = self._paths[side]
            with contextlib.suppress(ValueError):  # diagnostics are free-form; this `path` is something else
                points = msgspec.msgpack.decode(plan.diagnostics, type=_Path).path[:WAYPOINTS]
                row[slots.start : slots.start + 2 * len(points)] = sum(points, ())

    def _cells(self, action: Action) -> tuple[float, ...]:
        """A value for each action column. Where a game has named actions, the first column is theirs."""
        count = len(self._game.action_columns)
        if not isinstance(action, tuple):
            return (action, *(math.nan,) * (count - 1))
        return ((math.nan, *action) if self._game.action_names else action)[:count]

    def _cut(self) -> Columns:
        rows, self._packed = self._packed, []
        table = np.frombuffer(b"".join(rows)).reshape(len(rows), -1).T.copy()
        table[np.isinf(table)] = math.nan
        columns: Columns = dict(zip(self._names, table, strict=True))
        for role, slots in self._poses.items():
            distance = np.abs(table[slots][:3]).sum(axis=0)
            table[slots, ~((distance > 0) & (distance < _FARTHEST))] = math.nan
            if f"{role}_qw" in columns:
                qx, qy, qz, qw = np.clip(table[slots][3:], -2, 2)
                columns[f"{role}_yaw"] = np.arctan2(2 * (qw * qz + qx * qy), qw**2 + qx**2 - qy**2 - qz**2)
        arrived = columns["time"]
        ages = [self._age(side, arrived, is_believed(columns, side)) for side in self._seen_at]
        columns["pose_age_ms"] = 1000 * (np.fmax.reduce(ages) + columns.pop("source_latency"))
        for side in self._commands:
            columns[f"{side}_latency_ms"] = 1000 * (columns.pop(f"{side}_answered") - arrived)
        return columns | {"time": arrived - self.began}

    def _age(self, side: str, arrived: Array, believed: NDArray[np.bool_]) -> Array:
        """For each row, the time since the side's last believed pose in an earlier row."""
        seen_at = np.fmax.accumulate(np.append(self._seen_at[side], np.where(believed, arrived, math.nan)))
        self._seen_at[side] = seen_at[-1]
        age: Array = arrived - seen_at[:-1]
        return age
