"""Simulates many games at once, for learning and for rollouts, against a cheap opponent."""

from collections.abc import Callable, Iterator

import numpy as np

from quadgame.compiled import kernel
from quadgame.games.api import Array
from quadgame.games.quad.constants import OTHER, OWN, Constants
from quadgame.games.quad.cost import cost_of
from quadgame.games.quad.dynamics import AXES, COAST, disturbed, drone_in, fly, push_of, put
from quadgame.games.quad.layout import ACTION_COUNT, HOVER
from quadgame.planners.quad.disturbances import Disturbances
from quadgame.planners.quad.policy import Actions, GreedyPolicy

Opponent = Callable[[Array, Constants], Actions]
EXPLORATION = 0.05  # the share of random actions while learning


@kernel
def step_all(
    states: Array, own: Actions, other: Actions, gusts: Array, constants: Constants
) -> tuple[Array, Array]:
    """The next states, and their stage costs. `gusts` is by game, player and axis."""
    following, costs = np.empty_like(states), np.empty(len(states))
    for game in range(len(states)):
        first = fly(drone_in(states[game], OWN), disturbed(own[game], gusts[game, OWN]), OWN, constants)
        second = fly(
            drone_in(states[game], OTHER), disturbed(other[game], gusts[game, OTHER]), OTHER, constants
        )
        put(first, following[game], OWN)
        put(second, following[game], OTHER)
        costs[game] = cost_of(first, second, constants)
    return following, costs


@kernel
def myopic_opponent(states: Array, constants: Constants) -> Actions:
    """The opponent's action with the lowest cost to itself over the next two steps, if both then coast."""
    actions = np.empty(len(states), np.int64)
    for game in range(len(states)):
        own_next = fly(drone_in(states[game], OWN), COAST, OWN, constants)
        own_later, lowest = fly(own_next, COAST, OWN, constants), np.inf
        for action in range(HOVER, -1, -1):  # hovering comes first, and so wins a tie
            other = fly(drone_in(states[game], OTHER), push_of(action, 0.0), OTHER, constants)
            cost = cost_of(other, own_next, constants)
            cost += cost_of(fly(other, COAST, OTHER, constants), own_later, constants)
            if cost < lowest - 1e-9:
                actions[game], lowest = action, cost
    return actions


def episode_steps(discount: float) -> int:
    """A few horizons. In longer games the settled end would crowd out the opening, where most cost arises."""
    return round(min(max(4 / (1 - discount), 40), 240))


def simulate_games(
    policy: GreedyPolicy,
    states: Array,
    disturbances: Disturbances,
    rng: np.random.Generator,
    exploration: float = EXPLORATION,
    opponent: Opponent = myopic_opponent,
) -> Iterator[tuple[Array, Array]]:
    """Plays on from each of `states` without end, in the policy's own plant. Yields states and costs."""
    while True:
        actions = policy.actions(states)
        exploring = rng.random(len(states)) < exploration
        actions[exploring] = rng.integers(ACTION_COUNT, size=len(states))[exploring]
        gusts = disturbances.draw((len(states), 2, AXES), rng)
        states, costs = step_all(states, actions, opponent(states, policy.constants), gusts, policy.constants)
        yield states, costs
