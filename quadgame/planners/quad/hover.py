"""`hover`: a target to practise on."""

import numpy as np
from numpy.typing import NDArray

from quadgame.games.api import Array
from quadgame.games.quad.layout import HOVER
from quadgame.games.quad.rules import QuadRules
from quadgame.planners.budget import Budget


class Hover:
    """Always the ninth action: no acceleration and no turn."""

    def __init__(self, rules: QuadRules, rng: np.random.Generator) -> None:
        pass

    def plan(self, state: Array, budget: Budget) -> int:
        return HOVER

    def plan_many(self, states: Array) -> NDArray[np.int64]:
        return np.full(len(states), HOVER)
