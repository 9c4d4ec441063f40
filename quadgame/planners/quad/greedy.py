"""`greedy`: the action with the lowest stage cost one step ahead."""

import numpy as np

from quadgame.compiled import kernel
from quadgame.games.api import Array
from quadgame.games.quad.constants import OTHER, OWN, Constants, pack
from quadgame.games.quad.cost import cost_of
from quadgame.games.quad.dynamics import COAST, drone_in, fly, nearest_legal, push_of
from quadgame.games.quad.layout import ACTION_COUNT, HOVER
from quadgame.games.quad.rules import QuadRules
from quadgame.planners.budget import Budget


class Greedy:
    """Expects the opponent to coast, and no disturbance."""

    def __init__(self, rules: QuadRules, rng: np.random.Generator) -> None:
        self._constants = pack(rules)

    def plan(self, state: Array, budget: Budget) -> int:
        return _best_action(nearest_legal(state, self._constants), self._constants)


@kernel
def _best_action(state: Array, constants: Constants) -> int:
    own = drone_in(state, OWN)
    other = fly(drone_in(state, OTHER), COAST, OTHER, constants)
    best, lowest = HOVER, np.inf
    for action in range(ACTION_COUNT - 1, -1, -1):  # hovering comes first, and so wins a tie
        cost = cost_of(fly(own, push_of(action, 0.0), OWN, constants), other, constants)
        if cost < lowest:
            best, lowest = action, cost
    return best
