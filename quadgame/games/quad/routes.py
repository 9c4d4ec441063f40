"""The way from take-off to `rules.flight.starts`. Drones whose paths meet take turns, so none can block."""

import heapq
import itertools
import math
from collections.abc import Iterator, Mapping

from quadgame.games.api import SIDES
from quadgame.games.quad.rules import QuadRules

Point = tuple[float, float]
Waypoint = tuple[float, float, float]
Turn = dict[str, list[Waypoint]]  # the sides that move together, each with its way

_ROOM = 0.05  # m beyond the shield's limits, so that it does not resist
_SAMPLE = 0.05  # m between the points at which a straight line is checked
_RING = [(math.cos(eighth * math.pi / 4), math.sin(eighth * math.pi / 4)) for eighth in range(8)]


class Router:
    def __init__(self, rules: QuadRules) -> None:
        self._rules = rules
        self._inset = inset = rules.flight.margin + _ROOM
        self._berth = rules.flight.separation + inset
        x_low, x_high, y_low, y_high, z_safe = rules.obstacle.keep_out
        self._cruise = z_safe + _ROOM
        self._may_overfly = self._cruise + _ROOM <= rules.z_range[1]
        self._corners = list(
            itertools.product((x_low - inset, x_high + inset), (y_low - inset, y_high + inset))
        )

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
        """Dijkstra's search over the corners of what is in the way."""
        begin, end = start[:2], goal[:2]
        berth = min(self._berth, math.dist(begin, other) - _SAMPLE / 5, math.dist(end, other) - _SAMPLE / 5)
        if math.dist(end, other) < self._rules.flight.separation:
            return []
        radius = self._berth / math.cos(math.pi / 8) + 0.01
        ring = [(other[0] + radius * cos, other[1] + radius * sin) for cos, sin in _RING]
        unvisited = {begin, end, *map(self._inside, ring if self._may_overfly else ring + self._corners)}
        queue: list[tuple[float, float, list[Point]]] = [(0.0, 0.0, [begin, begin])]
        while queue:
            _, flown, path = heapq.heappop(queue)
            here = path[-1]
            if here not in unvisited or not self._clear(path[-2], here, other, berth):
                continue
            if here == end:
                return self._with_heights(start, path[1:], goal)
            unvisited.remove(here)
            for point in unvisited:
                further = flown + math.dist(here, point)
                heapq.heappush(queue, (further + math.dist(point, end), further, [*path, point]))
        return []

    def _with_heights(self, start: Waypoint, path: list[Point], goal: Waypoint) -> list[Waypoint]:
        crosses = any(self._crosses(*leg) for leg in itertools.pairwise(path))
        if not crosses:
            return [(x, y, goal[2]) for x, y in path[1:-1]] + [goal]
        return [(x, y, max(self._cruise, min(start[2], goal[2]))) for x, y in path] + [goal]

    def _clear(self, begin: Point, end: Point, other: Point, berth: float) -> bool:
        near = begin != end and any(math.dist(point, other) < berth for point in _along(begin, end))
        return not near and (self._may_overfly or not self._crosses(begin, end))

    def _crosses(self, begin: Point, end: Point) -> bool:
        x_low, x_high, y_low, y_high, _ = self._rules.obstacle.keep_out
        return any(x_low < x < x_high and y_low < y < y_high for x, y in _along(begin, end))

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
        return [spot for spot in spots if not self._crosses(spot, spot)]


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
