"""The mallet that stays before its goal: the weakest baseline."""

import numpy as np

from quadgame.games.api import Array
from quadgame.games.hockey.rules import HockeyRules
from quadgame.planners.budget import Budget


class Still:
    def __init__(self, rules: HockeyRules, rng: np.random.Generator) -> None:
        self._home = rules.home

    def plan(self, state: Array, budget: Budget) -> tuple[float, float]:
        return self._home
