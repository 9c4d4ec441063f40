"""How far apart the values under one chance node can be.

Two outcomes differ by one small disturbance of one drone. Any line of play is open after both, and its cost
differs by no more than the cost's slopes allow, so their minimax values are as close as that. The slopes
are local: taken over the boxes that the drones can reach from the root. The obstacles add jumps.
"""

import math

import numpy as np
from numpy.typing import NDArray

from quadgame.compiled import kernel
from quadgame.games.api import Array
from quadgame.games.quad.constants import OTHER, OWN, X_HIGH, X_LOW, Y_HIGH, Y_LOW, Z_SAFE, Constants
from quadgame.games.quad.dynamics import Drone, along, gap_to, safe_height
from quadgame.games.quad.layout import OPPONENT, U, X, Y, Z

MAX_STAGES = 6  # pairs of plies
LOW, HIGH = 0, 1

# For a disturbance in a given stage: the most that the costs from there on can change...
BOUNDS = np.dtype(
    (
        np.record,
        [
            ("per_metre", float, (3,)),  # ...by axis
            ("per_speed", float, (3,)),
            ("per_radian", float),
            ("height_jump", float),  # ...at once, if S_H changes its formula
            ("later_jumps", float, (2,)),  # ...by player, should the obstacle tell the outcomes apart later
        ],
    ),
    align=True,
)


@kernel
def spread(first: Drone, second: Drone, player: int, bounds: np.record, constants: Constants) -> float:
    """The most by which the value can differ between two outcomes of one move of `player`."""
    moved = 0.0
    for axis in range(3):
        moved += bounds.per_metre[axis] * abs(first[axis] - second[axis])
        moved += bounds.per_speed[axis] * abs(first[U + axis] - second[U + axis])
    if first[:6] != second[:6]:
        moved += bounds.later_jumps[player]
        if player == OWN and _height_formula(first, constants) != _height_formula(second, constants):
            moved += bounds.height_jump
    return float(moved + bounds.per_radian * abs(first.yaw - second.yaw))


@kernel
def _height_formula(drone: Drone, constants: Constants) -> float:
    """A number that is equal for two drones only if S_H has the same formula for both."""
    z_safe = safe_height(drone.x, drone.y, constants.obstacle_band, constants)
    return -1.0 if 0 < z_safe <= drone.z else z_safe


@kernel
def fill_bounds(
    state: Array, stages: int, most_push: float, constants: Constants, bounds: NDArray[np.void]
) -> None:
    """`bounds[stage]`, for a search of `stages` from `state`."""
    reach = np.empty((2, 2, 6))  # by player: the least and greatest position and velocity
    for player in range(2):
        for slot in range(6):
            reach[player, LOW, slot] = reach[player, HIGH, slot] = state[player * OPPONENT + slot]
    own, other = reach[OWN], reach[OTHER]
    may_have_hit = np.zeros(2, np.bool_)
    for stage in range(stages):
        for player in range(2):
            may_have_hit[player] |= _widen(reach[player], most_push, player, constants)
        slopes = _slopes(own, other, constants)
        highest = max(constants.z_safe, other[HIGH, Z], own[HIGH, Z])
        height_jump = highest - min(own[LOW, Z], other[LOW, Z])
        now = bounds[stage]
        now.per_radian, now.height_jump = constants.angle_weight * (stages - stage) / math.pi, height_jump
        for axis in range(3):
            now.per_metre[axis], now.per_speed[axis] = slopes[axis], 0.0
        now.later_jumps[OWN] = now.later_jumps[OTHER] = 0.0
        for earlier in range(stage):
            then = bounds[earlier]
            for axis in range(3):
                then.per_metre[axis] += slopes[axis]
                then.per_speed[axis] += slopes[axis] * (stage - earlier) * constants.step_s
                for player in range(2):
                    if may_have_hit[player]:  # then one outcome may be anywhere in the box, the other too
                        width = reach[player, HIGH, axis] - reach[player, LOW, axis]
                        then.later_jumps[player] += slopes[axis] * width
            if _may_change_formula(own, constants):
                then.later_jumps[OWN] += height_jump


@kernel
def _widen(reach: Array, most_push: float, player: int, constants: Constants) -> bool:
    """Carry one drone's reach a step on, and say whether the keep-out box may have stopped it."""
    before = reach.copy()
    for end in range(2):
        push = most_push if end == HIGH else -most_push
        for axis in range(3):
            moved = along(axis, before[end, axis], before[end, U + axis], push, player, constants)
            reach[end, axis], reach[end, U + axis] = moved
    swept = reach.copy()
    for axis in range(3):
        swept[LOW, axis] = min(reach[LOW, axis], before[LOW, axis])
        swept[HIGH, axis] = max(reach[HIGH, axis], before[HIGH, axis])
    blocked = False
    for box in range(constants.box_count):
        blocked |= swept[LOW, Z] < constants.boxes[box, Z_SAFE] and _least_gap(box, swept, constants) < 0
    if not blocked:
        return False
    for axis in range(3):
        reach[LOW, axis], reach[LOW, U + axis] = swept[LOW, axis], min(reach[LOW, U + axis], 0.0)
        reach[HIGH, axis], reach[HIGH, U + axis] = swept[HIGH, axis], max(reach[HIGH, U + axis], 0.0)
    return True


@kernel
def _least_gap(box: int, reach: Array, constants: Constants) -> float:
    gap_x = max(constants.boxes[box, X_LOW] - reach[HIGH, X], reach[LOW, X] - constants.boxes[box, X_HIGH])
    gap_y = max(constants.boxes[box, Y_LOW] - reach[HIGH, Y], reach[LOW, Y] - constants.boxes[box, Y_HIGH])
    return float(max(gap_x, gap_y))


@kernel
def _may_change_formula(own: Array, constants: Constants) -> bool:
    for box in range(constants.box_count):
        if _least_gap(box, own, constants) < constants.obstacle_band:
            greatest_gap = max(
                gap_to(box, own[LOW, X], own[LOW, Y], constants),
                gap_to(box, own[HIGH, X], own[HIGH, Y], constants),
            )
            z_safe = constants.boxes[box, Z_SAFE]
            if greatest_gap >= constants.obstacle_band or own[LOW, Z] < z_safe <= own[HIGH, Z]:
                return True
    return False


@kernel
def _slopes(own: Array, other: Array, constants: Constants) -> tuple[float, float, float]:
    """The steepest that the stage cost gets along x, y and z, away from its jumps."""
    least_x, most_x = _separation(own[LOW, X] - other[HIGH, X], own[HIGH, X] - other[LOW, X])
    least_y, most_y = _separation(own[LOW, Y] - other[HIGH, Y], own[HIGH, Y] - other[LOW, Y])
    _, most_z = _separation(own[LOW, Z] - other[HIGH, Z], own[HIGH, Z] - other[LOW, Z])
    nearest, farthest = max(math.hypot(least_x, least_y), 1e-6), math.hypot(most_x, most_y)
    radial = max(
        constants.near_weight if nearest < constants.near_range else 0.0,
        constants.far_weight if farthest > constants.far_range else 0.0,
    )
    sideways = 2 * constants.angle_weight / (math.pi * nearest)  # both angles turn with the line of sight
    share_x, share_y = min(most_x / nearest, 1.0), min(most_y / nearest, 1.0)
    level = most_z <= constants.height_band
    for box in range(constants.box_count):
        level &= _least_gap(box, own, constants) >= constants.obstacle_band
    return radial * share_x + sideways * share_y, radial * share_y + sideways * share_x, 0.0 if level else 1.0


@kernel
def _separation(low: float, high: float) -> tuple[float, float]:
    """The least and greatest size of a number between `low` and `high`."""
    return max(low, -high, 0.0), max(-low, high)
