"""Where to land."""

import math

from quadgame.compiled import kernel
from quadgame.games.api import Array
from quadgame.games.quad.layout import X, Y, Z
from quadgame.games.quad.shield import HIGH, LOW, Bounds

_GRID = 0.1  # m between the spots that are tried
_ROOM = 0.03  # m beyond the shield's limits, so that it does not resist the last centimetres
_PATH_CHECKS = 12
_CROWDING_WEIGHT = 3.0  # a metre too near the other drone is worth this long a flight


@kernel
def footprint_gap(x: float, y: float, bounds: Bounds) -> float:
    """How far a point is from the obstacle's footprint, margin included. Negative above it."""
    low, high = bounds.footprint[LOW], bounds.footprint[HIGH]
    return float(max(low[X] - x, x - high[X], low[Y] - y, y - high[Y]))


@kernel
def _reachable(x: float, y: float, own: Array, other: Array, bounds: Bounds) -> bool:
    """Whether the straight path keeps clear of the obstacle and the other drone, or gets no nearer."""
    least_range = min(bounds.separation, math.hypot(own[X] - other[X], own[Y] - other[Y]))
    start_gap = footprint_gap(own[X], own[Y], bounds)
    for check in range(1, _PATH_CHECKS + 1):
        at_x = own[X] + (x - own[X]) * check / _PATH_CHECKS
        at_y = own[Y] + (y - own[Y]) * check / _PATH_CHECKS
        if math.hypot(at_x - other[X], at_y - other[Y]) < least_range:
            return False
        if own[Z] < bounds.z_safe and start_gap >= 0 > footprint_gap(at_x, at_y, bounds):
            return False
    return True


@kernel
def free_floor(own: Array, other: Array, berth: float, bounds: Bounds) -> tuple[float, float]:
    """The nearest reachable spot off the obstacle, `berth` from the other drone if that is worth the way."""
    low, high = bounds.field[LOW], bounds.field[HIGH]
    reach = int(max(high[X] - low[X], high[Y] - low[Y]) / _GRID)
    best, least_cost = (own[X], own[Y]), math.inf
    for column in range(-reach, reach + 1):
        for row in range(-reach, reach + 1):
            x = min(max(own[X] + column * _GRID, low[X] + _ROOM), high[X] - _ROOM)
            y = min(max(own[Y] + row * _GRID, low[Y] + _ROOM), high[Y] - _ROOM)
            cost = math.sqrt((x - own[X]) ** 2 + (y - own[Y]) ** 2)
            cost += _CROWDING_WEIGHT * max(0.0, berth - math.sqrt((x - other[X]) ** 2 + (y - other[Y]) ** 2))
            if (
                cost < least_cost
                and footprint_gap(x, y, bounds) > _ROOM
                and _reachable(x, y, own, other, bounds)
            ):
                best, least_cost = (x, y), cost
    return best
