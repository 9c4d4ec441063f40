"""The puck's course, worked out from one bounce to the next."""

import math
from typing import NamedTuple

from quadgame.games.hockey.rules import HockeyRules

_MOST_BOUNCES = 4


class Puck(NamedTuple):
    x: float
    y: float
    vx: float
    vy: float


class Course:
    def __init__(self, rules: HockeyRules) -> None:
        self.side = rules.width / 2 - rules.puck_radius
        self._end, self._post = rules.length / 2 - rules.puck_radius, rules.mouth / 2
        self._across, self._along, self._drag = rules.wall_restitution, rules.wall_tangential, rules.drag

    def after(self, puck: Puck, seconds: float) -> Puck:
        x, y, vx, vy = puck
        slowed = math.exp(-self._drag * seconds)
        left = (1 - slowed) / self._drag if self._drag else seconds  # the same way, at the first speed
        for _ in range(_MOST_BOUNCES):
            to_side, to_end = _time_to(self.side, y, vy), _time_to(self._end, x, vx)
            if to_end < left and abs(y + vy * to_end) < self._post:
                to_end = math.inf  # it goes in
            if (leg := min(to_side, to_end)) >= left:
                break
            x, y, left = x + vx * leg, y + vy * leg, left - leg
            kept_x, kept_y = (self._along, -self._across) if leg == to_side else (-self._across, self._along)
            vx, vy = kept_x * vx, kept_y * vy
        return Puck(x + vx * left, y + vy * left, vx * slowed, vy * slowed)

    def crossing(self, puck: Puck, line_x: float) -> Puck:
        """An incoming puck as it reaches the line, or as it is if it has passed it."""
        for _ in range(3):  # bounces and drag slow it, so each estimate of the time falls short
            if puck.x > line_x and puck.vx < -0.01:
                puck = self.after(puck, min((line_x - puck.x) / puck.vx, 1.0))
        return puck

    def mirrored(self, aim_y: float, wall: float) -> float:
        """What to aim at on the goal line to reach `aim_y` off the wall on the side of `wall`'s sign."""
        side = math.copysign(self.side, wall)
        return side + (side - aim_y) * self._along / self._across


def _time_to(limit: float, position: float, velocity: float) -> float:
    return max((math.copysign(limit, velocity) - position) / velocity, 0.0) if velocity else math.inf
