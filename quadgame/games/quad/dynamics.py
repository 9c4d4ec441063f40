"""How the drones of the abstract game move: the paper's Algorithm 1."""

from typing import NamedTuple

import numpy as np

from quadgame.compiled import kernel
from quadgame.games.api import Array
from quadgame.games.quad.constants import OTHER, OWN, Constants
from quadgame.games.quad.layout import ACTIONS, OPPONENT, STATE_SIZE, YAW, U, V, W, X, Y, Z

AXES = 4  # an action's components: x, y, z and yaw
YAW_AXIS = 3

Push = tuple[float, float, float, float]  # by axis, in shares of the full acceleration or yaw rate
CALM = (0.0, 0.0, 0.0, 0.0)


class Drone(NamedTuple):
    """Half a state. Kernels pass it by value, so a search allocates nothing."""

    x: float
    y: float
    z: float
    u: float
    v: float
    w: float
    yaw: float


@kernel
def drone_in(state: Array, player: int) -> Drone:
    at = player * OPPONENT
    return Drone(
        state[at + X],
        state[at + Y],
        state[at + Z],
        state[at + U],
        state[at + V],
        state[at + W],
        state[at + YAW],
    )


@kernel
def clip(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


@kernel
def box_gap(x: float, y: float, constants: Constants) -> float:
    """How far a point is outside the keep-out box's footprint, along x or y. Negative inside."""
    gap_x = max(constants.box_x_low - x, x - constants.box_x_high)
    gap_y = max(constants.box_y_low - y, y - constants.box_y_high)
    return float(max(gap_x, gap_y))


@kernel
def in_box(x: float, y: float, z: float, constants: Constants) -> bool:
    return bool(z < constants.z_safe and box_gap(x, y, constants) < 0)


@kernel
def _along(
    axis: int, position: float, speed: float, push: float, player: int, constants: Constants
) -> tuple[float, float]:
    limit = constants.speed[player, axis]
    push += constants.drift[player, axis]
    speed = clip(speed + constants.acceleration[player, axis] * push * constants.step_s, -limit, limit)
    return clip(position + speed * constants.step_s, constants.low[axis], constants.high[axis]), speed


@kernel(forceinline=True)
def fly(drone: Drone, action: int, gust: Push, player: int, constants: Constants) -> Drone:
    """One step. Only the velocity component that would carry the drone into the keep-out box is zeroed."""
    x, u = _along(X, drone.x, drone.u, ACTIONS[action, X] + gust[X], player, constants)
    if in_box(x, drone.y, drone.z, constants):
        x, u = drone.x, 0.0
    y, v = _along(Y, drone.y, drone.v, ACTIONS[action, Y] + gust[Y], player, constants)
    if in_box(x, y, drone.z, constants):
        y, v = drone.y, 0.0
    z, w = _along(Z, drone.z, drone.w, ACTIONS[action, Z] + gust[Z], player, constants)
    if in_box(x, y, z, constants):
        z, w = drone.z, 0.0
    turn = ACTIONS[action, YAW_AXIS] + gust[YAW_AXIS] + constants.drift[player, YAW_AXIS]
    return Drone(x, y, z, u, v, w, drone.yaw + constants.yaw_rate[player] * turn * constants.step_s)


@kernel
def step(state: Array, own_action: int, other_action: int, gusts: Array, constants: Constants) -> Array:
    """The next state. `gusts` holds the disturbances by player and axis."""
    following = np.empty(STATE_SIZE)
    for player in (OWN, OTHER):
        gust = (gusts[player, X], gusts[player, Y], gusts[player, Z], gusts[player, YAW_AXIS])
        action = own_action if player == OWN else other_action
        for slot, value in enumerate(fly(drone_in(state, player), action, gust, player, constants)):
            following[player * OPPONENT + slot] = value
    return following


@kernel
def legal_drone_in(state: Array, player: int, constants: Constants) -> Drone:
    """The nearest drone that the game allows: a measured one may be a little too fast, or out of bounds."""
    drone, limit = drone_in(state, player), constants.speed[player]
    x = clip(drone.x, constants.low[X], constants.high[X])
    y = clip(drone.y, constants.low[Y], constants.high[Y])
    z = clip(drone.z, constants.low[Z], constants.high[Z])
    if in_box(x, y, z, constants):
        side_x = (
            constants.box_x_low
            if 2 * x < constants.box_x_low + constants.box_x_high
            else constants.box_x_high
        )
        side_y = (
            constants.box_y_low
            if 2 * y < constants.box_y_low + constants.box_y_high
            else constants.box_y_high
        )
        if constants.z_safe - z <= min(abs(side_x - x), abs(side_y - y)):
            z = constants.z_safe
        elif abs(side_x - x) <= abs(side_y - y):
            x = side_x
        else:
            y = side_y
    u, v = clip(drone.u, -limit[X], limit[X]), clip(drone.v, -limit[Y], limit[Y])
    return Drone(x, y, z, u, v, clip(drone.w, -limit[Z], limit[Z]), drone.yaw)


def swapped(state: Array) -> Array:
    """The state as the opponent sees it."""
    return np.concatenate((state[OPPONENT:], state[:OPPONENT]))
