"""Where to land, and the way there."""

import math
from typing import Any

from quadgame.compiled import kernel
from quadgame.games.api import Array
from quadgame.games.quad.constants import Z_SAFE
from quadgame.games.quad.dynamics import box_gap, gap_to
from quadgame.games.quad.layout import U, V, X, Y, Z
from quadgame.games.quad.profile import DroneProfile
from quadgame.games.quad.reference import Reference
from quadgame.games.quad.shield import HIGH, LOW, Bounds, Vector

_GRID = 0.1  # m between the spots that are tried
_ROOM = 0.03  # m beyond the shield's limits, so that it does not resist the last centimetres
_PATH_CHECKS, _PATH_STEP = 12, 0.25  # a path is checked at least so many times, and at least every so many m
_LEVEL = 0.001  # m; the shield keeps a reference no further under a box's z_safe
_CROWDING_WEIGHT = 3.0  # a metre too near the other drone is worth this long a flight

_ARRIVED = 0.05  # m
_REPLAN_S = 0.2
_WIDE_BERTH = 1.2  # m from a drone in trouble
_DRIFT = 0.15  # m that a drone is carried by the air as it comes down unsteered
_ESCAPE_SPEED, _ESCAPE_ACCELERATION = 0.9, 2.5  # sideways
_FAST_ESCAPE_ACCELERATION = 1.0
_DESCENT_ACCELERATION = 0.4
_WAITING_HEIGHT, _COMMITTED_HEIGHT = 0.15, 0.08  # m
_SLOW = 0.3  # m/s sideways; a faster drone could tip over as it touches down
_PATIENCE_S = 2.0  # a drone that swings for so long will not stop
_BELOW_FLOOR = 0.05  # m under where it stood, since a floor never reads quite level


class Approach:
    """Leads a reference to free floor and down, and changes the shield's limits to let it."""

    def __init__(self, reference: Reference, drone: DroneProfile) -> None:
        self.waiting = False  # just above the floor, until it has slowed down
        self._drone = drone
        self._reference, self._bounds = reference, reference.bounds
        self._spot, self._chosen_at = (0.0, 0.0), -math.inf
        self._hurried = self._descending = self._committed = False
        self._flared_at = math.inf
        self._heights = self._bounds.boxes[:, Z_SAFE].copy()  # each box's z_safe, from before `sink`

    def hurry(self) -> None:
        """Raise the sideways limits, since the game's own are too gentle to avoid a drone in trouble."""
        if not self._hurried and not self._committed:
            bounds, drone, self._hurried, self._chosen_at = self._bounds, self._drone, True, -math.inf
            # A drone that is fast already could not follow harder braking, and needs its room to brake.
            gentle = bounds.speed[:Z].max() <= _ESCAPE_SPEED
            bounds.speed[:Z] = bounds.speed[:Z].clip(min=min(_ESCAPE_SPEED, drone.speed))
            escape = min(_ESCAPE_ACCELERATION if gentle else _FAST_ESCAPE_ACCELERATION, drone.acceleration)
            bounds.acceleration[:Z] = bounds.acceleration[:Z].clip(min=escape)
            if gentle:
                bounds.lurch = 0.0

    def sink(self, over_obstacle: bool) -> None:
        """Drop the limits of height. The drone may leave an obstacle by any side, but not come back."""
        x, y = self._reference.values[:Z]
        _open_boxes(x, y, over_obstacle, self._heights, self._bounds.base)
        self._bounds.field[LOW, Z] = -math.inf

    def descend(self) -> None:
        self._descending = True
        self._bounds.speed[Z] = self._drone.landing_speed
        self._bounds.acceleration[Z] = max(self._bounds.acceleration[Z], _DESCENT_ACCELERATION)

    def stay(self, now: float) -> None:
        """Come down where it can stop."""
        self._spot, self._chosen_at = tuple(self._reference.stopping_point()[:Z].tolist()), now

    def flare(self, now: float, floor: float, speed: float) -> None:
        """Near the floor, waits until the drone is slow. From then on nothing may move it sideways."""
        height = self._reference.stopping_point()[Z] - floor
        if height > _WAITING_HEIGHT and not self.waiting:
            return
        self._flared_at = min(self._flared_at, now)
        impatient = now - self._flared_at > _PATIENCE_S
        self.waiting = math.hypot(*self._reference.values[U : V + 1]) > _SLOW / 2
        self.waiting |= speed > _SLOW and not impatient
        if impatient or (height < _COMMITTED_HEIGHT and not self.waiting):
            self._committed, self._bounds.speed[:Z] = True, 0.0

    def look_for_floor(self, now: float, other_sweep: Array, wide: bool, drifts: bool) -> None:
        if now - self._chosen_at > _REPLAN_S:
            berth = max(_WIDE_BERTH * wide, self._bounds.separation + _DRIFT * drifts)
            # A drone that wanders must still come down where it may be armed again.
            room = _ROOM + (0.0 if self._hurried else self._drone.position_error) + _DRIFT * drifts
            self._spot = free_floor(self._reference.stopping_point(), other_sweep, berth, room, self._bounds)
            self._chosen_at = now

    def arrived(self) -> bool:
        """Whether it is over its spot, and not just passing it."""
        places = self._reference.values[:Z], self._reference.stopping_point()[:Z]
        return all(math.dist(self._spot, place) < _ARRIVED for place in places)

    def velocity(self, floor: float, level: bool) -> Vector:
        along_x, along_y, down = self._reference.towards(*self._spot, floor - _BELOW_FLOOR)
        return along_x, along_y, down if self._descending and not (level or self.waiting) else 0.0


@kernel
def _open_boxes(x: float, y: float, over_obstacle: bool, heights: Array, boxed: Any) -> None:
    """Lets a drone over an obstacle cross the boxes that are no higher, and closes all the others."""
    bounds, highest = boxed[0], -math.inf
    within = max(box_gap(x, y, bounds), 0.0)  # the reference may have left the box that the drone is over
    for index in range(bounds.box_count):
        if over_obstacle and gap_to(index, x, y, bounds) <= within:
            highest = max(highest, heights[index])
    for index in range(bounds.box_count):
        bounds.boxes[index, Z_SAFE] = -math.inf if heights[index] <= highest else math.inf


@kernel
def _range_to(sweep: Array, x: float, y: float) -> float:
    along_x = max(0.0, sweep[LOW, X] - x, x - sweep[HIGH, X])
    along_y = max(0.0, sweep[LOW, Y] - y, y - sweep[HIGH, Y])
    return math.sqrt(along_x**2 + along_y**2)


@kernel
def _reachable(x: float, y: float, own: Array, other: Array, bounds: Bounds) -> bool:
    """Whether the straight path keeps clear of the obstacles and the other drone, or gets no nearer."""
    least_range = min(bounds.separation, _range_to(other, own[X], own[Y]))
    over_obstacle = box_gap(own[X], own[Y], bounds) < 0
    checks = max(_PATH_CHECKS, int(math.hypot(x - own[X], y - own[Y]) / _PATH_STEP))
    for check in range(1, checks + 1):
        at_x = own[X] + (x - own[X]) * check / checks
        at_y = own[Y] + (y - own[Y]) * check / checks
        if _range_to(other, at_x, at_y) < least_range:
            return False
        for index in range(bounds.box_count):
            crosses = over_obstacle and bounds.boxes[index, Z_SAFE] <= own[Z] + _LEVEL
            if not crosses and gap_to(index, own[X], own[Y], bounds) >= 0 > gap_to(index, at_x, at_y, bounds):
                return False
    return True


@kernel
def free_floor(own: Array, other: Array, berth: float, room: float, bounds: Bounds) -> tuple[float, float]:
    """The nearest reachable spot off the obstacles, `berth` from the other's sweep if worth the way.

    It lies `room` inside the shield's limits.
    Spots are tried in square rings around the drone, so the search ends early however large the room is.
    """
    low, high = bounds.field[LOW], bounds.field[HIGH]
    best, least_cost = (own[X], own[Y]), math.inf
    for ring in range(int(max(high[X] - low[X], high[Y] - low[Y]) / _GRID) + 1):
        if (ring - 1) * _GRID > least_cost:
            break
        for column in range(-ring, ring + 1):
            for row in range(-ring, ring + 1, 1 if abs(column) == ring else 2 * ring):
                x = min(max(own[X] + column * _GRID, low[X] + room), high[X] - room)
                y = min(max(own[Y] + row * _GRID, low[Y] + room), high[Y] - room)
                cost = math.sqrt((x - own[X]) ** 2 + (y - own[Y]) ** 2)
                cost += _CROWDING_WEIGHT * max(0.0, berth - _range_to(other, x, y))
                if (
                    cost < least_cost
                    and box_gap(x, y, bounds) > room
                    and _reachable(x, y, own, other, bounds)
                ):
                    best, least_cost = (x, y), cost
    return best
