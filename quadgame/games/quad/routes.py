"""The way from take-off to `rules.flight.starts`. Drones whose paths meet take turns, so none can block."""

import itertools
import math
from collections.abc import Iterator, Mapping

import numpy as np

from quadgame.games.api import SIDES
from quadgame.games.quad.paths import crosses, shortest_path
from quadgame.games.quad.rules import QuadRules

Point = tuple[float, float]
Waypoint = tuple[float, float, float]
Turn = dict[str, list[Waypoint]]  # the sides that move together, each with its way

_ROOM = 0.05  # m beyond the shield's limits, so that it does not resist
_SAMPLE = 0.05  # m between the points at which two ways are compared
_SLACK = 0.01  # m
_RING = [(math.cos(eighth * math.pi / 4), math.sin(eighth * math.pi / 4)) for eighth in range(8)]


class Router:
    def __init__(self, rules: QuadRules, height_error: float = 0.0) -> None:
        self._rules, self._above = rules, max(_ROOM, height_error + _SLACK)  # z_safe, when crossing a box
        self._inset = inset = rules.flight.margin + _ROOM
        self._berth = rules.flight.separation + inset
        boxes = np.reshape(rules.keep_outs(), (-1, 5))
        low = boxes[:, 4] + 2 * self._above <= rules.z_range[1] + _SLACK / 10
        self._low_boxes, self._tall_boxes = boxes[low], boxes[~low]
        self._corners = [
            self._inside(corner)
            for x_low, x_high, y_low, y_high, _ in self._tall_boxes.tolist()
            for corner in itertools.product((x_low - inset, x_high + inset), (y_low - inset, y_high + inset))
        ]
        crosses(0.0, 0.0, 0.0, 0.0, np.zeros(5))  # compiles it
        shortest_path(np.zeros((2, 2)), self._tall_boxes, (0.0, 0.0), 0.0)

    def turns(self, places: Mapping[str, Waypoint], goals: Mapping[str, Waypoint]) -> list[Turn] | None:
        """The shortest way for each side in `goals`, or None. If need be, one first makes room."""
        orders = list(itertools.permutations(goals.items()))
        detours = (
            ((order[0][0], (*spot, places[order[0][0]][2])), *order[::-1])
            for order in orders
            for spot in self._waiting_spots()
        )
        for candidates in (orders, detours):
            if found := [turns for moves in candidates if (turns := self._in_order(places, moves))]:
                return self._together(places, min(found, key=lambda turns: length(places, turns)))
        return None

    def _in_order(
        self, places: Mapping[str, Waypoint], moves: tuple[tuple[str, Waypoint], ...]
    ) -> list[Turn]:
        at, turns = dict(places), []
        for side, goal in moves:
            way = self._way(at[side], goal, at[SIDES[1 - SIDES.index(side)]][:2])
            if not way:
                return []
            turns.append({side: way})
            at[side] = goal
        return turns

    def _together(self, places: Mapping[str, Waypoint], turns: list[Turn]) -> list[Turn]:
        if len(turns) != 2:
            return turns
        both = turns[0] | turns[1]
        blue, red = (
            [point for leg in itertools.pairwise([places[side], *way]) for point in _along(*leg)]
            for side, way in both.items()
        )
        apart = all(math.dist(*pair) > self._berth for pair in itertools.product(blue[::2], red[::2]))
        return [both] if apart else turns

    def _way(self, start: Waypoint, goal: Waypoint, other: Point) -> list[Waypoint]:
        """The shortest way round the other drone and the tall obstacles, and over the rest."""
        begin, end = start[:2], goal[:2]
        berth = min(self._berth, math.dist(begin, other) - _SLACK, math.dist(end, other) - _SLACK)
        if math.dist(end, other) < self._rules.flight.separation:
            return []
        radius = self._berth / math.cos(math.pi / 8) + _SLACK
        ring = [self._inside((other[0] + radius * cos, other[1] + radius * sin)) for cos, sin in _RING]
        points = [begin, end, *ring, *self._corners]
        walls = self._tall_boxes.copy()
        for wall in walls:  # grown by the shield's margin, unless the way begins or ends within that
            gaps = [max(wall[0] - x, x - wall[1], wall[2] - y, y - wall[3]) for x, y in (begin, end)]
            wall[:4] += np.multiply([-1, 1, -1, 1], min(self._rules.flight.margin, min(gaps) - _SLACK))
        order = shortest_path(np.array(points, float), walls, (float(other[0]), float(other[1])), berth)
        return self._with_heights(start, [points[index] for index in order], goal) if len(order) else []

    def _with_heights(self, start: Waypoint, path: list[Point], goal: Waypoint) -> list[Waypoint]:
        legs = np.array([(*begin, *end) for begin, end in itertools.pairwise(path)], float).tolist()
        heights = [
            box[4] + self._above
            for box in self._low_boxes
            if any(crosses(a, b, c, d, box) for a, b, c, d in legs)
        ]
        if not heights:
            return [(x, y, goal[2]) for x, y in path[1:-1]] + [goal]
        return [(x, y, float(max(*heights, min(start[2], goal[2])))) for x, y in path] + [goal]

    def _inside(self, point: Point) -> Point:
        x, y = (
            min(max(value, low + self._inset), high - self._inset)
            for value, (low, high) in zip(point, (self._rules.x_range, self._rules.y_range), strict=True)
        )
        return x, y

    def _waiting_spots(self) -> list[Point]:
        columns, rows = (
            (low, (low + high) / 2, high) for low, high in (self._rules.x_range, self._rules.y_range)
        )
        spots = map(self._inside, itertools.product(columns, rows))
        boxes = self._rules.keep_outs()
        return [(x, y) for x, y in spots if not any(b[0] < x < b[1] and b[2] < y < b[3] for b in boxes)]


def length(places: Mapping[str, Waypoint], turns: list[Turn]) -> float:
    """Metres flown by both."""
    return sum(
        math.dist(*leg)
        for side, place in places.items()
        for leg in itertools.pairwise([place, *(point for turn in turns for point in turn.get(side, ()))])
    )


def _along(begin: Point | Waypoint, end: Point | Waypoint) -> Iterator[Point]:
    count = math.ceil(math.dist(begin[:2], end[:2]) / _SAMPLE) + 1
    for step in range(count + 1):
        yield begin[0] + (end[0] - begin[0]) * step / count, begin[1] + (end[1] - begin[1]) * step / count
