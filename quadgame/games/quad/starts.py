"""What chance decides in a simulated game: where it starts, and the disturbances."""

import math

import numpy as np
from numpy.typing import NDArray

from quadgame.compiled import kernel
from quadgame.errors import InputError
from quadgame.games.api import Array
from quadgame.games.quad.constants import OTHER, OWN, Constants, pack
from quadgame.games.quad.dynamics import AXES, drone_in, in_box
from quadgame.games.quad.game import paper_start
from quadgame.games.quad.layout import OPPONENT, STATE_SIZE, YAW, U, X, Y
from quadgame.games.quad.rules import QuadRules

STARTS = ("paper", "random")

_WALL_MARGIN = 0.1  # m
_ROOM = 0.05  # m between a start and where the shield begins to resist
_HEAD_START = 1.5  # times the range of a capture by range
_ATTEMPTS = 10_000


class Starts:
    """Draws starts of one kind. Unless the game is abstract, the shield lets a drone rest at each."""

    def __init__(self, kind: str, rules: QuadRules) -> None:
        if kind not in STARTS:
            raise InputError(f"there is no start '{kind}'; choose from: {', '.join(STARTS)}")
        self._fixed = paper_start(rules)[None] if kind == "paper" else None
        self._constants, self._apart = pack(rules), rules.costs.near_range
        if self._fixed is not None and not _allowed(self._fixed, 0.0, self._constants).all():
            raise InputError(
                "the paper's start is outside this field or inside its obstacle; use --start random"
            )
        if rules.capture and rules.capture.kind == "range":
            self._apart = max(self._apart, _HEAD_START * rules.capture.range)
        if not rules.abstract:
            inset = rules.flight.margin + _ROOM
            self._apart = max(self._apart, rules.flight.separation + 2 * inset)
            self._constants.boxes += [-inset, inset, -inset, inset, _ROOM]
            self._constants.low += [max(inset - _WALL_MARGIN, 0.0)] * 2 + [_ROOM]
            self._constants.high -= [max(inset - _WALL_MARGIN, 0.0)] * 2 + [_ROOM]

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        if self._fixed is not None:
            return self._fixed.repeat(count, axis=0)
        margin = np.array([_WALL_MARGIN, _WALL_MARGIN, 0])
        low, size = self._constants.low + margin, self._constants.high - self._constants.low - 2 * margin
        found = np.empty((0, STATE_SIZE))
        for _ in range(_ATTEMPTS):
            draws = rng.random((count - len(found), 8))
            drones = np.zeros((len(draws), 2, OPPONENT))
            drones[..., :U] = low + size * draws[:, :6].reshape(-1, 2, 3)
            drones[..., YAW] = -math.pi + math.tau * draws[:, 6:]
            states = drones.reshape(-1, STATE_SIZE)
            found = np.concatenate((found, states[_allowed(states, self._apart, self._constants)]))
            if len(found) == count:
                return found
        raise InputError(
            f"the field has no room for two drones {self._apart:.2f} m apart and clear of the obstacles; "
            "enlarge x_range and y_range"
        )


def draw_start(kind: str, rules: QuadRules, rng: np.random.Generator) -> Array:
    start: Array = Starts(kind, rules).draw(1, rng)[0]
    return start


def draw_gusts(rules: QuadRules, count: int, rng: np.random.Generator) -> Array:
    """Disturbances by step or game, player and axis."""
    sizes, chances = np.array(rules.disturbances), np.array(rules.disturbance_prior)
    return pick(sizes, chances, rng.random((count, 2, AXES)))


@kernel
def pick(sizes: Array, chances: Array, draws: Array) -> Array:
    """Turns uniform `draws` into `sizes` with these chances, in place."""
    edges, flat = np.cumsum(chances[:-1]), draws.reshape(-1)
    for index in range(len(flat)):
        chosen = 0
        for edge in edges:
            chosen += edge <= flat[index]
        flat[index] = sizes[chosen]
    return draws


@kernel
def _allowed(states: Array, apart: float, constants: Constants) -> NDArray[np.bool_]:
    allowed = np.empty(len(states), np.bool_)
    for row in range(len(states)):
        state = states[row]
        allowed[row] = math.hypot(state[X] - state[OPPONENT + X], state[Y] - state[OPPONENT + Y]) > apart
        for player in (OWN, OTHER):
            drone = drone_in(state, player)
            allowed[row] &= not in_box(drone.x, drone.y, drone.z, constants)
            for axis in range(3):
                allowed[row] &= constants.low[axis] <= drone[axis] <= constants.high[axis]
    return allowed
