"""What chance decides in a simulated game: where it starts, and the disturbances."""

import math

import numpy as np

from quadgame.errors import InputError
from quadgame.games.api import Array
from quadgame.games.quad.constants import pack
from quadgame.games.quad.dynamics import AXES, in_box
from quadgame.games.quad.game import paper_start
from quadgame.games.quad.layout import OPPONENT, YAW, U, X, Y, Z
from quadgame.games.quad.rules import QuadRules

STARTS = ("paper", "random")

_WALL_MARGIN = 0.1  # m
_ATTEMPTS = 10_000


def draw_start(kind: str, rules: QuadRules, rng: np.random.Generator) -> Array:
    if kind == "random":
        return _random_start(rules, rng)
    state = paper_start(rules)
    if not _allowed(state, rules):
        raise InputError("the paper's start is outside this field or inside its obstacle; use --start random")
    return state


def draw_gusts(rules: QuadRules, steps: int, rng: np.random.Generator) -> Array:
    """Disturbances by step, player and axis."""
    return rng.choice(rules.disturbances, size=(steps, 2, AXES), p=rules.disturbance_prior)


def _random_start(rules: QuadRules, rng: np.random.Generator) -> Array:
    low, high = np.transpose([rules.x_range, rules.y_range, rules.z_range])
    margin = np.array([_WALL_MARGIN, _WALL_MARGIN, 0])
    drones = np.zeros((2, OPPONENT))
    for _ in range(_ATTEMPTS):
        drones[:, :U] = low + margin + (high - low - 2 * margin) * rng.random((2, 3))
        drones[:, YAW] = rng.uniform(-math.pi, math.pi, size=2)
        apart = math.dist(drones[0, :Z], drones[1, :Z]) > rules.costs.near_range
        if apart and _allowed(drones.ravel(), rules):
            return drones.ravel()
    raise InputError(
        "the field has no room for two drones costs.near_range apart and clear of the obstacle; "
        "enlarge x_range and y_range"
    )


def _allowed(state: Array, rules: QuadRules) -> bool:
    constants = pack(rules)
    return all(
        (constants.low <= drone[:U]).all()
        and (drone[:U] <= constants.high).all()
        and not in_box(drone[X], drone[Y], drone[Z], constants)
        for drone in state.reshape(2, OPPONENT)
    )
