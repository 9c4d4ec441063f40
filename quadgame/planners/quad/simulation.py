"""Plays a policy in many games at once, for learning and for rollouts, against a cheap opponent."""

from collections.abc import Callable, Iterator

import numpy as np

from quadgame.compiled import kernel
from quadgame.games.api import Array
from quadgame.games.quad.constants import OTHER, OWN, Constants
from quadgame.games.quad.cost import cost_of
from quadgame.games.quad.dynamics import AXES, COAST, drone_in, fly, push_of
from quadgame.games.quad.layout import ACTION_COUNT, HOVER
from quadgame.games.quad.simulation import Simulation
from quadgame.planners.quad.disturbances import Disturbances
from quadgame.planners.quad.policy import Actions, GreedyPolicy

Reply = Callable[[Simulation, Array], None]  # lets the opponent play through one step with these gusts
EXPLORATION = 0.05  # the share of random actions while learning


@kernel
def myopic_opponent(states: Array, constants: Constants) -> Actions:
    """The opponent's action with the lowest built-in cost to itself over two steps, if both then coast."""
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


def myopic_reply(simulation: Simulation, gusts: Array) -> None:
    simulation.act(OTHER, myopic_opponent(simulation.states(), simulation.constants))
    simulation.advance(simulation.constants.step_s, gusts)


def episode_steps(discount: float) -> int:
    """A few horizons. In longer games the settled end would crowd out the opening, where most cost arises."""
    return round(min(max(4 / (1 - discount), 40), 240))


def simulate_games(
    policy: GreedyPolicy,
    simulation: Simulation,
    disturbances: Disturbances,
    rng: np.random.Generator,
    exploration: float = EXPLORATION,
    reply: Reply = myopic_reply,
) -> Iterator[tuple[Array, Array]]:
    """Plays on without end, and yields the states and costs after each step."""
    states = simulation.states()
    while True:
        actions = policy.actions(states)
        exploring = rng.random(len(states)) < exploration
        actions[exploring] = rng.integers(ACTION_COUNT, size=len(states))[exploring]
        simulation.act(OWN, actions)
        reply(simulation, disturbances.draw((len(states), 2, AXES), rng))
        states = simulation.states()
        yield states, policy.objective(states)
