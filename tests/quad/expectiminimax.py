"""The search without any pruning: what Star1 and Star2 must agree with."""

import numba
import numpy as np

from quadgame.games.quad.constants import OTHER, OWN
from quadgame.games.quad.cost import cost_of
from quadgame.games.quad.dynamics import drone_in, fly, push_of
from quadgame.games.quad.layout import ACTION_COUNT, HOVER


def action_values(state, depth, gusts, chances, constants):
    """The exact value of each first move."""
    own, other = drone_in(state, OWN), drone_in(state, OTHER)
    return np.array([_move_value(own, other, move, 0, depth, gusts, chances, constants) for move in range(9)])


@numba.njit
def _move_value(own, other, action, ply, depth, gusts, chances, constants):
    total, mover = 0.0, ply % 2
    for outcome in range(1 if action == HOVER else len(gusts)):
        moved = fly(other if mover else own, push_of(action, gusts[outcome]), mover, constants)
        next_own, next_other = (own, moved) if mover else (moved, other)
        value = cost_of(next_own, next_other, constants) if mover else 0.0
        if ply + 1 < depth or not mover:
            best = np.inf if mover else -np.inf
            for reply in range(HOVER if ply + 1 == depth else 0, ACTION_COUNT):
                below = _move_value(next_own, next_other, reply, ply + 1, depth, gusts, chances, constants)
                best = min(best, below) if mover else max(best, below)
            value += best
        total += value * (1.0 if action == HOVER else chances[outcome])
    return total
