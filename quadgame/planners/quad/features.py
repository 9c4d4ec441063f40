"""Base features: what the value function is told about a state. Each set maps rows of states to rows."""

import math
from collections.abc import Callable

import numpy as np

from quadgame.compiled import kernel
from quadgame.errors import InputError, suggest
from quadgame.games.api import Array
from quadgame.games.quad.constants import OTHER, OWN, Constants, pack
from quadgame.games.quad.cost import angle_cost, height_cost, range_between, range_cost, train_angles, wrap
from quadgame.games.quad.dynamics import Drone, box_gap, clip, drone_in
from quadgame.games.quad.layout import X, Y, Z
from quadgame.games.quad.rules import QuadRules
from quadgame.planners.resources import import_named

Features = Callable[[Array], Array]
_NEARBY = 0.5  # m; a wall or the obstacle counts from here


def find_features(name: str, rules: QuadRules) -> Features:
    """A built-in set, or a user's `function(states, rules)` as `file.py:function` or `module:function`."""
    if name in FEATURE_SETS:
        built_in, constants = FEATURE_SETS[name], pack(rules)
        return lambda states: built_in(states, constants)
    if ":" not in name:
        raise InputError(
            f"there is no feature set '{name}'; {suggest(name, FEATURE_SETS)}, or FILE.py:function"
        )
    function = import_named(name)

    def checked(states: Array) -> Array:
        rows = np.asarray(function(states, rules), dtype=float)
        if rows.ndim != 2 or len(rows) != len(states) or not np.isfinite(rows).all():
            raise InputError(
                f"{name} must return one row of finite numbers for each of the {len(states)} states; "
                f"it gave the shape {rows.shape}, or NaN"
            )
        return rows

    return checked


@kernel
def _paper(states: Array, constants: Constants) -> Array:
    """Scenario 5's three: 1 + yaw, 1 + ATA and 1 + S_A."""
    rows = np.empty((len(states), 3))
    for index in range(len(states)):
        own = drone_in(states[index], OWN)
        own_angle, other_angle = train_angles(own, drone_in(states[index], OTHER))
        rows[index, 0], rows[index, 1] = 1 + wrap(own.yaw), 1 + own_angle
        rows[index, 2] = 1 + angle_cost(own_angle, other_angle)
    return rows


@kernel
def _standard(states: Array, constants: Constants) -> Array:
    rows = np.empty((len(states), 32))
    for index in range(len(states)):
        own, other = drone_in(states[index], OWN), drone_in(states[index], OTHER)
        for column, value in enumerate(_engagement(own, other, constants) + _terrain(own, other, constants)):
            rows[index, column] = value
    return rows


@kernel(forceinline=True)
def _engagement(own: Drone, other: Drone, constants: Constants) -> tuple[float, ...]:
    """Angles, range, and motion along and across the line of sight. All are scaled to about one."""
    own_angle, other_angle = train_angles(own, other)
    other_error = wrap(other_angle + math.pi)  # zero when the opponent faces us
    distance = max(range_between(own, other), 0.1)
    sight_x, sight_y = (other.x - own.x) / distance, (other.y - own.y) / distance
    per_speed = 1 / constants.speed[OWN, X]
    own_along, own_across = own.u * sight_x + own.v * sight_y, own.v * sight_x - own.u * sight_y
    other_along, other_across = other.u * sight_x + other.v * sight_y, other.v * sight_x - other.u * sight_y
    sight_rate = (other_across - own_across) / max(distance, 0.5)
    middle_x = (own.x + other.x - constants.low[X] - constants.high[X]) / 2
    middle_y = (own.y + other.y - constants.low[Y] - constants.high[Y]) / 2
    soon = range_between(_after(0.75, own, constants), _after(0.75, other, constants))
    later = range_between(_after(1.5, own, constants), _after(1.5, other, constants))
    return (
        abs(own_angle),
        abs(other_error),
        _odd_wave(own_angle),
        _odd_wave(other_error),
        min(abs(own_angle), 0.3) * 3,
        abs(wrap(own_angle - sight_rate)),  # in a second
        abs(wrap(other_error - sight_rate)),
        5 * max(0.0, constants.near_range - distance),
        max(0.0, distance - constants.far_range),
        3 * clip(distance - constants.near_range, 0.0, constants.far_range - constants.near_range),
        own_along * per_speed,
        own_across * per_speed,
        other_along * per_speed,
        other_across * per_speed,
        abs(sight_rate) * per_speed,
        5 * max(0.0, constants.near_range - soon),
        max(0.0, soon - constants.far_range),
        range_cost(later, constants),
        middle_x * sight_x + middle_y * sight_y,  # where the pair is: who has room behind, and to the side
        middle_y * sight_x - middle_x * sight_y,
    )


@kernel(forceinline=True)
def _terrain(own: Drone, other: Drone, constants: Constants) -> tuple[float, ...]:
    """Heights, walls and the obstacle."""
    own_soon, other_soon = _after(1.0, own, constants), _after(1.0, other, constants)
    per_climb = 1 / constants.speed[OWN, Z]
    return (
        3 * height_cost(own, other.z, constants),
        3 * height_cost(own_soon, other_soon.z, constants),
        3 * (own.z - other.z),
        3 * abs(own_soon.z - other_soon.z),
        own.w * per_climb,
        other.w * per_climb,
        3 * max(0.0, constants.z_safe + 0.05 - own_soon.z),
        _nearness(box_gap(own_soon.x, own_soon.y, constants)),
        _nearness(box_gap(own.x, own.y, constants)),
        _nearness(box_gap(other.x, other.y, constants)),
        _nearness(_wall_gap(own_soon, constants)),
        _nearness(_wall_gap(other_soon, constants)),
    )


@kernel
def _after(seconds: float, drone: Drone, constants: Constants) -> Drone:
    """Where coasting leads, the obstacle aside."""
    x = clip(drone.x + seconds * drone.u, constants.low[X], constants.high[X])
    y = clip(drone.y + seconds * drone.v, constants.low[Y], constants.high[Y])
    z = clip(drone.z + seconds * drone.w, constants.low[Z], constants.high[Z])
    return Drone(x, y, z, drone.u, drone.v, drone.w, drone.yaw)


@kernel
def _odd_wave(angle: float) -> float:
    """Nearly the sine, for a fraction of its time."""
    return angle * (math.pi - abs(angle)) * (4 / math.pi**2)


@kernel
def _wall_gap(drone: Drone, constants: Constants) -> float:
    gap_x = min(drone.x - constants.low[X], constants.high[X] - drone.x)
    return float(min(gap_x, min(drone.y - constants.low[Y], constants.high[Y] - drone.y)))


@kernel
def _nearness(gap: float) -> float:
    return clip(1 - gap / _NEARBY, 0.0, 1.0)


FEATURE_SETS = {"standard": _standard, "paper": _paper}
