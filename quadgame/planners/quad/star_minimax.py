"""`star_minimax`: expectiminimax with Star2 pruning, deepened while the budget lasts."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from quadgame.errors import InputError
from quadgame.games.api import Array
from quadgame.games.quad.constants import pack
from quadgame.games.quad.rules import QuadRules
from quadgame.planners.budget import Budget
from quadgame.planners.quad.disturbances import AdaptivePlanner
from quadgame.planners.quad.star_search import MAX_DEPTH, MAX_OUTCOMES, StarSearch

_LEAVES_PER_ROUND = 8000  # about 0.5 ms
_ROUNDS_IN_5_MS = 10
_ROUNDS_IN_DEADLINE = 100  # the 60 ms of the default deadline that a planner may use


class StarMinimax(AdaptivePlanner):
    """`depth` counts plies: one player's action, then the disturbance of the axis that it acts on."""

    def __init__(
        self,
        rules: QuadRules,
        rng: np.random.Generator,
        depth: Annotated[int, Field(ge=1, le=MAX_DEPTH)] | Literal["auto"] = 4,
    ) -> None:
        if rules.costs.function or (rules.capture and rules.capture.kind == "range"):
            asked = f"the cost {rules.costs.function}" if rules.costs.function else "a capture by range"
            raise InputError(
                f"star_minimax cannot play for {asked}, since its pruning needs the slopes of the built-in "
                "cost; use mppi or greedy"
            )
        if len(rules.disturbances) > MAX_OUTCOMES:
            raise InputError(f"star_minimax can search {MAX_OUTCOMES} disturbances at most; list fewer")
        super().__init__(rules, pack(rules))
        deepest = MAX_DEPTH if depth == "auto" else depth
        self._depths = [*range(2, deepest, 2), deepest]
        self.work_cap = _ROUNDS_IN_5_MS if deepest <= 4 else _ROUNDS_IN_DEADLINE
        self._search = StarSearch(self._constants)
        self.diagnostics: dict[str, float] = {}

    def plan(self, state: Array, budget: Budget) -> int:
        search = self._search
        search.set_root(self._see(state), self.disturbances.sizes, self.disturbances.probabilities)
        self.diagnostics = {"depth": 0}
        for depth in self._depths:
            while not search.advance(depth, _LEAVES_PER_ROUND):  # each depth's first round is not asked for
                if not budget.more():
                    return search.action
            self.diagnostics = {"depth": depth, "value": search.value, "leaves": search.leaves}
        return search.action
