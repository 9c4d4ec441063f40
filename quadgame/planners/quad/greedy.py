"""`greedy`: the action with the lowest stage cost one step ahead."""

import numpy as np

from quadgame.compiled import kernel
from quadgame.games.api import Array
from quadgame.games.quad.constants import Constants, pack
from quadgame.games.quad.dynamics import nearest_legal
from quadgame.games.quad.layout import ACTION_COUNT, HOVER
from quadgame.games.quad.rules import QuadRules
from quadgame.planners.budget import Budget
from quadgame.planners.quad.objective import find_objective
from quadgame.planners.quad.policy import Actions
from quadgame.planners.quad.successors import abstract_successors


class Greedy:
    """Expects the opponent to coast, and no disturbance."""

    def __init__(self, rules: QuadRules, rng: np.random.Generator) -> None:
        self._constants, self._objective = pack(rules), find_objective(rules)

    def plan(self, state: Array, budget: Budget) -> int:
        return int(self.plan_many(state[None])[0])

    def plan_many(self, states: Array) -> Actions:
        costs = self._objective(_successors(states, self._constants)).reshape(-1, ACTION_COUNT)
        actions: Actions = HOVER - costs[:, ::-1].argmin(axis=1)  # hovering comes first, and so wins a tie
        return actions


@kernel
def _successors(states: Array, constants: Constants) -> Array:
    legal = np.empty_like(states)
    for row in range(len(states)):
        legal[row] = nearest_legal(states[row], constants)
    return abstract_successors(legal, np.zeros(1), constants)
