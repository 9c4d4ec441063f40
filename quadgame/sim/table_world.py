"""An emulated air-hockey table: the game's own physics, with a robot or a person behind each mallet."""

import math
from collections import deque
from collections.abc import Mapping
from functools import partial
from typing import Any

from quadgame.drivers.api import RobotSettings
from quadgame.drivers.emulation.api import EmulatedTableRobot, Mallet
from quadgame.drivers.mount import Point
from quadgame.drivers.world import Fault
from quadgame.games.api import SIDES, Pose
from quadgame.games.hockey.layout import TURN, X
from quadgame.games.hockey.rules import HockeyRules
from quadgame.games.hockey.table import Table
from quadgame.sim.people import Hand, Person
from quadgame.sim.table_settings import TableSettings

FIRMWARE_STEP_S = 0.001


class TableWorld:
    def __init__(
        self, settings: TableSettings, rules: HockeyRules, robots: Mapping[str, RobotSettings | None]
    ) -> None:
        truth = rules.model_copy(update=settings.plant.model_dump(exclude_none=True))
        actuation_s = max(truth.lag_s - settings.latency_ms / 1000, 0.0)  # the rest is the mocap's
        self.table = Table(truth.model_copy(update={"lag_s": actuation_s}), settings.seed)
        self._untracked = set(SIDES) - robots.keys()
        self.devices: dict[str, EmulatedTableRobot] = {}
        self._people: list[Person | Hand] = []
        for side in SIDES:
            if robot := robots.get(side):
                x, y = self.table.mallets[side][:2].tolist()
                follow, stop = partial(self.table.follow, side), partial(self._stop, side)
                self.devices[side] = settings.device(
                    robot, Mallet(rules.envelope(side), (x, y), follow, stop)
                )
            else:
                self._people.append((Hand if settings.hand else Person)(self.table, side, truth))
        for side, device in self.devices.items():
            if device.position:
                self.table.place(side, device.position, jump=True)
        self._rules = rules
        self._setting = {"rules": rules.model_dump(), "robots": list(self.devices), "seed": settings.seed}
        firmware_s = max((device.lag_s for device in self.devices.values()), default=0.0)
        self._now, self._extra_lag_s = 0.0, max(actuation_s - firmware_s, 0.0)
        self._on_the_way: deque[tuple[float, str, Point]] = deque()  # gantries' positions, and when they show
        self._changes: list[tuple[float, bool, Fault]] = []  # latest first; True where the fault begins
        self._active: list[Fault] = []
        for fault in settings.faults:
            self.schedule(fault)
        self.table.advance(1e-6)  # compiles now, rather than in the first frames
        self.poses()

    def move_hand(self, x: float, y: float) -> None:
        for person in self._people:
            if isinstance(person, Hand):
                person.point(x, y)

    def schedule(self, fault: Fault) -> None:
        self._changes.append((fault.at_s, True, fault))
        if fault.for_s:
            self._changes.append((fault.at_s + fault.for_s, False, fault))
        self._changes.sort(key=lambda change: -change[0])

    def advance(self, now: float) -> None:
        if (duration := now - self._now) <= 0:
            return
        self._now = now
        while self._changes and self._changes[-1][0] <= now:
            self._change(*self._changes.pop()[1:])
        steps = math.ceil(duration / FIRMWARE_STEP_S - 0.01) or 1
        for side, device in self.devices.items():
            for left in reversed(range(steps)):
                device.advance(now - duration * left / steps, duration / steps)
            if position := device.position:
                self._on_the_way.append((now + self._extra_lag_s, side, position))
        while self._on_the_way and self._on_the_way[0][0] <= now + duration / 2:
            self.table.place(*self._on_the_way.popleft()[1:])
        for person in self._people:
            person.advance(duration)
        self.table.advance(duration)

    def poses(self) -> dict[str, Pose]:
        poses: dict[str, Pose] = dict(self.table.poses())
        for side in self._untracked:
            del poses[side]
        for fault in self._active:
            if fault.kind in ("hide_puck", "hide_mallet"):
                poses.pop("puck" if fault.kind == "hide_puck" else fault.side, None)
        return poses

    def stage(self) -> dict[str, Any]:
        """What a camera has before it: each body's true x, y, vx and vy, and a hand's."""
        bodies = {
            side: mallet.tolist()
            for side, mallet in self.table.mallets.items()
            if side not in self._untracked
        }
        kinds = {fault.kind: fault for fault in self._active}
        if abs(self.table.puck[X]) <= self._rules.length / 2 and "hide_puck" not in kinds:
            bodies["puck"] = self.table.puck.tolist()
        hand = None
        if fault := kinds.get("reach_in"):  # it comes in over a side wall, and feels about
            since, (back, front, across) = self._now - fault.at_s, self._rules.reach
            x = TURN[SIDES.index(fault.side)] * (back + (front - back) * (0.7 + 0.2 * math.sin(4 * since)))
            y = max(self._rules.width / 2 + 0.1 - since, across * (0.6 + 0.3 * math.cos(5 * since)))
            hand = (x, y, 0, 0)
        covered = [
            fault.side for fault in self._active if fault.kind == "hide_mallet" and fault.side in bodies
        ]
        return self._setting | {"bodies": bodies, "hand": hand, "covered": covered}

    def report(self) -> dict[str, Any]:
        return {
            "goals": self.table.goals,
            "serves": int(self.table.record["serves"]),
            "overflowed_bytes": {side: device.overflows for side, device in self.devices.items()},
        }

    def _stop(self, side: str) -> None:
        self.table.place(side, self.table.mallets[side][:2].tolist())

    def _change(self, begins: bool, fault: Fault) -> None:
        if begins:
            self._active.append(fault)
        else:
            self._active.remove(fault)
        if fault.kind == "stall_puck":  # it stops on the centre line, and is not served while this lasts
            self.table.serving = not begins
            if begins:
                self.table.put_puck(0.0, 0.0)
        elif fault.side in self.devices and fault.kind != "reach_in":
            self.devices[fault.side].suffer(self._now, fault.kind, begins)
