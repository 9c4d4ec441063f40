"""The cost per stage (the paper's equations 5 to 9), for the player whose drone comes first."""

import math

import numpy as np
from numpy.typing import NDArray

from quadgame.compiled import kernel
from quadgame.games.api import Array
from quadgame.games.quad.constants import OTHER, OWN, Constants
from quadgame.games.quad.dynamics import Drone, drone_in, safe_height

TAIL_OWN_ANGLE = math.radians(30)
TAIL_OTHER_ANGLE = math.radians(60)
_TAIL_RANGE = 1.2  # m


@kernel
def wrap(angle: float) -> float:
    """Into [-pi, pi)."""
    return angle - math.tau * math.floor(angle * (1 / math.tau) + 0.5)


@kernel
def range_between(own: Drone, other: Drone) -> float:
    """R, in the x-y plane."""
    return math.sqrt((other.x - own.x) ** 2 + (other.y - own.y) ** 2)


@kernel
def train_angles(own: Drone, other: Drone) -> tuple[float, float]:
    """Each nose's angle (ATA) against the line of sight from `own` to `other`."""
    bearing = math.atan2(other.y - own.y, other.x - own.x)
    return wrap(own.yaw - bearing), wrap(other.yaw - bearing)


@kernel
def angle_cost(own_angle: float, other_angle: float) -> float:
    """S_A: -1 on the opponent's tail, +1 with the opponent on ours, 0 nose to nose."""
    return (abs(own_angle) + abs(other_angle)) * (1 / math.pi) - 1


@kernel
def range_cost(distance: float, constants: Constants) -> float:
    """S_R."""
    too_near = constants.near_weight * max(0.0, constants.near_range - distance)
    return float(too_near + constants.far_weight * max(0.0, distance - constants.far_range))


@kernel
def height_cost(own: Drone, other_z: float, constants: Constants) -> float:
    """S_H: climb when at an obstacle that can be flown over, and match the opponent's height elsewhere."""
    z_safe = safe_height(own.x, own.y, constants.obstacle_band, constants)
    if z_safe > 0:
        return 0.0 if own.z >= z_safe else max(z_safe, other_z) - own.z
    return float(max(0.0, abs(own.z - other_z) - constants.height_band))


@kernel(forceinline=True)
def cost_of(own: Drone, other: Drone, constants: Constants) -> float:
    own_angle, other_angle = train_angles(own, other)
    placing = range_cost(range_between(own, other), constants) + height_cost(own, other.z, constants)
    return float(constants.angle_weight * angle_cost(own_angle, other_angle) + placing)


@kernel
def stage_cost(state: Array, constants: Constants) -> float:
    return cost_of(drone_in(state, OWN), drone_in(state, OTHER), constants)


@kernel
def on_tail(state: Array) -> bool:
    """Whether the owner is behind the opponent, facing it, within 1.2 m."""
    own, other = drone_in(state, OWN), drone_in(state, OTHER)
    return range_between(own, other) < _TAIL_RANGE and is_behind(own, other)


@kernel
def is_behind(own: Drone, other: Drone) -> bool:
    """Whether `own` is behind `other` and faces it, at any range."""
    own_angle, other_angle = train_angles(own, other)
    return abs(own_angle) < TAIL_OWN_ANGLE and abs(other_angle) < TAIL_OTHER_ANGLE


@kernel
def stage_costs(states: Array, constants: Constants) -> Array:
    """The cost of each row."""
    costs = np.empty(len(states))
    for row in range(len(states)):
        costs[row] = stage_cost(states[row], constants)
    return costs


@kernel
def tails(states: Array) -> NDArray[np.bool_]:
    """`on_tail` for each row."""
    flags = np.empty(len(states), np.bool_)
    for row in range(len(states)):
        flags[row] = on_tail(states[row])
    return flags
