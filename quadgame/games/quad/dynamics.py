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
COAST = (0.0, 0.0, 0.0, 0.0)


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


@kernel(inline="always")
def along(
    axis: int, position: float, speed: float, push: float, player: int, constants: Constants
) -> tuple[float, float]:
    """Position and speed after one step along one axis, were there no obstacle."""
    limit = constants.speed[player, axis]
    speed += (constants.acceleration[player, axis] * push + constants.wind[axis]) * constants.step_s
    speed = clip(speed, -limit, limit)
    return clip(position + speed * constants.step_s, constants.low[axis], constants.high[axis]), speed


@kernel(forceinline=True)
def fly(drone: Drone, push: Push, player: int, constants: Constants) -> Drone:
    """One step. Only the velocity component that would carry the drone into the keep-out box is zeroed."""
    x, u = along(X, drone.x, drone.u, push[X], player, constants)
    if in_box(x, drone.y, drone.z, constants):
        x, u = drone.x, 0.0
    y, v = along(Y, drone.y, drone.v, push[Y], player, constants)
    if in_box(x, y, drone.z, constants):
        y, v = drone.y, 0.0
    z, w = along(Z, drone.z, drone.w, push[Z], player, constants)
    if in_box(x, y, z, constants):
        z, w = drone.z, 0.0
    return Drone(x, y, z, u, v, w, drone.yaw + constants.yaw_rate[player] * push[YAW_AXIS] * constants.step_s)


@kernel
def push_of(action: int, gust: float) -> Push:
    """An action, disturbed along the axis that it acts on."""
    x, y, z, yaw = ACTIONS[action, X], ACTIONS[action, Y], ACTIONS[action, Z], ACTIONS[action, YAW_AXIS]
    return x + gust * abs(x), y + gust * abs(y), z + gust * abs(z), yaw + gust * abs(yaw)


@kernel
def disturbed(action: int, gusts: Array) -> Push:
    """An action, with a disturbance along every axis."""
    x, y, z, yaw = push_of(action, 0.0)
    return x + gusts[X], y + gusts[Y], z + gusts[Z], yaw + gusts[YAW_AXIS]


@kernel
def put(drone: Drone, state: Array, player: int) -> None:
    for slot in range(OPPONENT):
        state[player * OPPONENT + slot] = drone[slot]


@kernel
def step(state: Array, own_action: int, other_action: int, gusts: Array, constants: Constants) -> Array:
    """The next state. `gusts` holds the disturbances by player and axis."""
    following = np.empty(STATE_SIZE)
    for player, action in ((OWN, own_action), (OTHER, other_action)):
        put(
            fly(drone_in(state, player), disturbed(action, gusts[player]), player, constants),
            following,
            player,
        )
    return following


@kernel
def nearest_legal(state: Array, constants: Constants) -> Array:
    """The nearest state that the game allows: a measured drone may be a little too fast, or out of bounds."""
    legal = np.empty(STATE_SIZE)
    for player in (OWN, OTHER):
        put(_legal_drone(drone_in(state, player), player, constants), legal, player)
    return legal


@kernel
def _legal_drone(drone: Drone, player: int, constants: Constants) -> Drone:
    limit = constants.speed[player]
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
    return np.concatenate((state[..., OPPONENT:], state[..., :OPPONENT]), axis=-1)
