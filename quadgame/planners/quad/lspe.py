"""`lspe`: one-step greedy on a learned value function (the paper's Algorithm 2)."""

import os
import time
from pathlib import Path

import numpy as np

from quadgame.errors import InputError
from quadgame.games.api import Array
from quadgame.games.quad.rules import QuadRules
from quadgame.planners.budget import Budget
from quadgame.planners.quad.disturbances import Observant
from quadgame.planners.quad.learner import Learner
from quadgame.planners.quad.value_model import ValueModel
from quadgame.planners.resources import SHIPPED_MODELS

_ROUNDS_IN_5_MS = 2


class Lspe(Observant):
    """With `learn`, it goes on improving its policy as it plays, and keeps the result in `save_to`."""

    def __init__(
        self,
        rules: QuadRules,
        rng: np.random.Generator,
        model: str | None = None,
        features: str | None = None,
        learn: bool = False,
        save_to: str | None = None,
    ) -> None:
        if save_to is not None and not learn:
            raise InputError(
                "lspe has nothing to save unless it learns; add `learn: true`, or drop `save_to`"
            )
        self._save_to = None if save_to is None else Path(save_to).resolve()
        self._folder, self._has_saved = Path.cwd(), False
        if self._save_to and (
            self._save_to == Path(model or ".").resolve() or self._save_to.parent == SHIPPED_MODELS.resolve()
        ):
            raise InputError(f"`save_to: {save_to}` would replace a starting model; name another file")
        start = ValueModel.load(model, features, rules)
        self._policy = start.policy()
        super().__init__(rules, self._policy.constants)
        self._learner = Learner(start, self._policy, self.disturbances, rng) if learn else None
        self.work_cap = _ROUNDS_IN_5_MS if learn else 0
        self.diagnostics: dict[str, float] = {}

    def plan(self, state: Array, budget: Budget) -> int:
        if learner := self._learner:
            while budget.more():
                learner.work()
            self._policy, self._constants = learner.policy, learner.policy.constants
            self.diagnostics["improvements"] = learner.improvements
        gusts, chances = self.disturbances.sizes, self.disturbances.probabilities
        values = self._policy.action_values(self._see(state)[None], gusts, chances)[0]
        action = self._choose(values)
        self.diagnostics["value"] = float(values[action])
        return action

    def save(self) -> None:
        """It replaces only a file of its own making: another game's learning is not ours to lose."""
        if not (self._learner and self._learner.improvements):
            return
        if not self._has_saved and (self._save_to is None or self._save_to.exists()):
            base = self._save_to or self._folder / "lspe-learned.npz"
            self._save_to = base.with_stem(f"{base.stem}-{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}")
        assert self._save_to
        self._learner.model.save(self._save_to)
        self._has_saved = True

    def _learn(self, before: Array, executed: int, after: Array, dt: float) -> None:
        super()._learn(before, executed, after, dt)
        if self._learner:
            self._learner.observe(before, executed, after, dt)
