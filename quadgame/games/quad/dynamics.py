"""How the drones of the abstract game move: the paper's Algorithm 1."""

import math
from typing import NamedTuple

import numpy as np

from quadgame.compiled import kernel
from quadgame.games.api import Array
from quadgame.games.quad.constants import OTHER, OWN, X_HIGH, X_LOW, Y_HIGH, Y_LOW, Z_SAFE, Constants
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


@kernel(forceinline=True)
def gap_to(index: int, x: float, y: float, room: np.record) -> float:
    """How far a point is outside one keep-out box's footprint, along x or y. Negative inside.

    Here and below, `room` is the game's constants or the shield's bounds: both have `boxes` and `box_count`.
    """
    gap_x = max(room.boxes[index, X_LOW] - x, x - room.boxes[index, X_HIGH])
    gap_y = max(room.boxes[index, Y_LOW] - y, y - room.boxes[index, Y_HIGH])
    return float(max(gap_x, gap_y))


@kernel
def box_gap(x: float, y: float, room: np.record) -> float:
    """The gap to the nearest keep-out box's footprint. It is infinite in a room with no obstacle."""
    gap = math.inf
    for index in range(room.box_count):
        gap = min(gap, gap_to(index, x, y, room))
    return gap


@kernel(forceinline=True)
def in_box(x: float, y: float, z: float, room: np.record) -> bool:
    for index in range(room.box_count):
        if z < room.boxes[index, Z_SAFE] and gap_to(index, x, y, room) < 0:
            return True
    return False


@kernel(forceinline=True)
def safe_height(x: float, y: float, within: float, room: np.record) -> float:
    """The highest z_safe among the boxes `within` this gap that can be flown over, or 0 if there is none."""
    height = 0.0
    for index in range(room.box_count):
        if height < room.boxes[index, Z_SAFE] < math.inf and gap_to(index, x, y, room) < within:
            height = room.boxes[index, Z_SAFE]
    return height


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
    """One step. Only the velocity component that would carry the drone into a keep-out box is zeroed."""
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
        x, y, z = _way_out(x, y, z, constants)
    u, v = clip(drone.u, -limit[X], limit[X]), clip(drone.v, -limit[Y], limit[Y])
    return Drone(x, y, z, u, v, clip(drone.w, -limit[Z], limit[Z]), drone.yaw)


@kernel
def _way_out(x: float, y: float, z: float, constants: Constants) -> tuple[float, float, float]:
    """The nearest free point that one move along one axis reaches, on a face of some keep-out box."""
    best, least = (x, y, z), math.inf
    for index in range(constants.box_count):
        box = constants.boxes[index]
        for face in (
            (x, y, box[Z_SAFE]),
            (box[X_HIGH], y, z),
            (box[X_LOW], y, z),
            (x, box[Y_HIGH], z),
            (x, box[Y_LOW], z),
        ):
            moved = abs(face[X] - x) + abs(face[Y] - y) + abs(face[Z] - z)
            if moved < least and _is_free(face[X], face[Y], face[Z], constants):
                best, least = face, moved
    return best


@kernel
def _is_free(x: float, y: float, z: float, constants: Constants) -> bool:
    low, high = constants.low, constants.high
    return bool(low[X] <= x <= high[X] and low[Y] <= y <= high[Y]) and not in_box(x, y, z, constants)


def swapped(state: Array) -> Array:
    """The state as the opponent sees it."""
    return np.concatenate((state[..., OPPONENT:], state[..., :OPPONENT]), axis=-1)
