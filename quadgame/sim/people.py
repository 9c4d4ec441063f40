"""Who holds a mallet that has no robot in mock mode: a simulated person, or a real one with a mouse."""

import math

from quadgame.compiled import kernel
from quadgame.games.api import SIDES
from quadgame.games.hockey.layout import TURN
from quadgame.games.hockey.movers.person import move_person, new_person
from quadgame.games.hockey.records import Record, boxed
from quadgame.games.hockey.rules import HockeyRules
from quadgame.games.hockey.table import Table

HAND_LAG_S = 0.02  # smooths a pointer, which moves in jumps
HAND_SPEED = 4.0  # m/s


@kernel
def _move_boxed(person: Record, table: Record, side: int, dt: float) -> tuple[float, float]:
    x, y = move_person(person[0], table[0], side, dt)
    return TURN[side] * x, TURN[side] * y


class Person:
    """The person of `match`, on an emulated table."""

    def __init__(self, table: Table, side: str, rules: HockeyRules) -> None:
        self._table, self._side, self._index = table, side, SIDES.index(side)
        person = new_person(rules, [int(table.record["seed"]), self._index])
        self._boxes = boxed(person), boxed(table.record)
        self.advance(1e-6)  # compiles now, rather than in the first frames

    def advance(self, duration: float) -> None:
        self._table.place(self._side, _move_boxed(*self._boxes, self._index, duration))


class Hand:
    """Takes a mallet to where a real person points, anywhere in its own half."""

    def __init__(self, table: Table, side: str, rules: HockeyRules) -> None:
        self._table, self._side, self._rules = table, side, rules
        self._target = table.mallets[side][:2].copy()

    def point(self, x: float, y: float) -> None:
        turn, radius = TURN[SIDES.index(self._side)], self._rules.mallet_radius
        end, edge = self._rules.length / 2 - radius, self._rules.width / 2 - radius
        self._target[:] = turn * min(max(turn * x, -end), -radius), min(max(y, -edge), edge)

    def advance(self, duration: float) -> None:
        position = self._table.mallets[self._side][:2]
        gap = self._target - position
        share = min(duration / max(HAND_LAG_S, math.hypot(*gap) / HAND_SPEED), 1.0)
        self._table.place(self._side, (position + share * gap).tolist())
