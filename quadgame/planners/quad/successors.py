"""Where each of the nine actions leads in one step, if the opponent coasts."""

from typing import Any

import numpy as np

from quadgame.compiled import kernel
from quadgame.games.api import Array
from quadgame.games.quad.constants import OTHER, OWN, Constants
from quadgame.games.quad.dynamics import COAST, YAW_AXIS, drone_in, fly, push_of, put
from quadgame.games.quad.layout import (
    ACTION_COUNT,
    ACTIONS,
    HOVER,
    OPPONENT,
    STATE_SIZE,
    YAW,
    U,
    V,
    W,
    X,
    Y,
    Z,
)
from quadgame.games.quad.shield import steer


@kernel
def abstract_successors(states: Array, gusts: Array, constants: Constants) -> Array:
    """A row for each state, action, and disturbance of the action's axis. Hovering has only one."""
    following, row = np.empty((len(states) * (HOVER * len(gusts) + 1), STATE_SIZE)), 0
    for state in states:
        other = fly(drone_in(state, OTHER), COAST, OTHER, constants)
        for action in range(ACTION_COUNT):
            for outcome in range(1 if action == HOVER else len(gusts)):
                own = fly(drone_in(state, OWN), push_of(action, gusts[outcome]), OWN, constants)
                put(own, following[row], OWN)
                put(other, following[row], OTHER)
                row += 1
    return following


@kernel
def shielded_successors(states: Array, shields: Any, constants: Constants) -> Array:
    """A row for each state and action: where the shields let the references go, from the drones' places.

    A drone gets there a moment later. `shields` holds each player's bounds.
    """
    following, dt = np.empty((len(states) * ACTION_COUNT, STATE_SIZE)), constants.step_s
    own_shield, other_shield, full = shields[:1], shields[1:], constants.acceleration[OWN] * dt
    own, other, sweeps = np.empty(OPPONENT), np.empty(OPPONENT), np.empty((2, 2, 3))
    moved, other_moved, own_sweep, other_sweep = own.copy(), other.copy(), sweeps[OWN], sweeps[OTHER]
    for game in range(len(states)):
        for slot in range(OPPONENT):
            own[slot], other[slot] = states[game, slot], states[game, OPPONENT + slot]
            other_moved[slot] = other[slot]
        for axis in range(3):
            own_sweep[0, axis] = own_sweep[1, axis] = own[axis]
        steer(other_moved, other, (other[U], other[V], other[W]), dt, other_shield, own_sweep, other_sweep)
        for action in range(ACTION_COUNT):
            push, row = ACTIONS[action], game * ACTION_COUNT + action
            if action <= 2 * YAW_AXIS:  # turning either way and hovering fly the same path
                for slot in range(OPPONENT):
                    moved[slot] = own[slot]
                wanted = own[U] + full[X] * push[X], own[V] + full[Y] * push[Y], own[W] + full[Z] * push[Z]
                steer(moved, own, wanted, dt, own_shield, other_sweep, own_sweep)
            moved[YAW] = own[YAW] + constants.yaw_rate[OWN] * push[YAW_AXIS] * dt
            for slot in range(OPPONENT):
                following[row, slot], following[row, OPPONENT + slot] = moved[slot], other_moved[slot]
    return following
