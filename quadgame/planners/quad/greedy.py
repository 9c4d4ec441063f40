"""`greedy`: the action with the lowest stage cost one step ahead."""

import math

import numpy as np

from quadgame.compiled import kernel
from quadgame.games.api import Array
from quadgame.games.quad.constants import OTHER, OWN, Constants, pack
from quadgame.games.quad.cost import angle_cost, height_cost, range_between, range_cost, wrap
from quadgame.games.quad.dynamics import COAST, drone_in, fly, nearest_legal, push_of
from quadgame.games.quad.layout import ACTION_COUNT, HOVER
from quadgame.games.quad.rules import QuadRules
from quadgame.planners.budget import Budget
from quadgame.planners.quad.objective import find_objective
from quadgame.planners.quad.policy import Actions
from quadgame.planners.quad.successors import abstract_successors


class Greedy:
    """Expects the opponent to coast, and no disturbance."""

    def __init__(self, rules: QuadRules, rng: np.random.Generator) -> None:
        self._constants = pack(rules)
        self._objective = find_objective(rules) if rules.costs.function or rules.capture else None

    def plan(self, state: Array, budget: Budget) -> int:
        return int(self.plan_many(state[None])[0])

    def plan_many(self, states: Array) -> Actions:
        if self._objective is None:
            return _cheapest(states, self._constants)
        costs = self._objective(_successors(states, self._constants)).reshape(-1, ACTION_COUNT)
        actions: Actions = HOVER - costs[:, ::-1].argmin(axis=1)  # hovering comes first, and so wins a tie
        return actions


@kernel
def _successors(states: Array, constants: Constants) -> Array:
    legal = np.empty_like(states)
    for row in range(len(states)):
        legal[row] = nearest_legal(states[row], constants)
    return abstract_successors(legal, np.zeros(1), constants)


@kernel
def _cheapest(states: Array, constants: Constants) -> Actions:
    """The same for the built-in cost in one pass, since this is the vector environment's usual opponent."""
    actions = np.full(len(states), HOVER)
    for row in range(len(states)):
        state = nearest_legal(states[row], constants)
        own, other = drone_in(state, OWN), fly(drone_in(state, OTHER), COAST, OTHER, constants)
        lowest, x, y, bearing, ranging = math.inf, math.nan, math.nan, 0.0, 0.0
        for action in range(HOVER, -1, -1):
            moved = fly(own, push_of(action, 0.0), OWN, constants)
            if moved.x != x or moved.y != y:  # most actions lead to the same place
                x, y, bearing = moved.x, moved.y, math.atan2(other.y - moved.y, other.x - moved.x)
                ranging = range_cost(range_between(moved, other), constants)
            angle = constants.angle_weight * angle_cost(wrap(moved.yaw - bearing), wrap(other.yaw - bearing))
            cost = angle + (ranging + height_cost(moved, other.z, constants))
            if cost < lowest:
                actions[row], lowest = action, cost
    return actions
