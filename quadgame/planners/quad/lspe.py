"""`lspe`: one-step greedy on a learned value function (the paper's Algorithm 2)."""

import contextlib
import os
import tempfile
import time
from pathlib import Path

import numpy as np

from quadgame.errors import InputError
from quadgame.files import check_output, unused
from quadgame.games.api import Array
from quadgame.games.quad.rules import QuadRules
from quadgame.planners.budget import Budget
from quadgame.planners.quad.disturbances import AdaptivePlanner
from quadgame.planners.quad.learner import OnlineLearner
from quadgame.planners.quad.value_model import ValueModel
from quadgame.planners.resources import SHIPPED_MODELS

_ROUNDS_IN_5_MS = 2
_DEFAULT_NAME = "lspe-learned.npz"


class Lspe(AdaptivePlanner):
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
        super().__init__(start.rules, self._policy.constants)
        self._learner = OnlineLearner(start, self._policy, self.disturbances, rng) if learn else None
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

    def check_save(self) -> None:
        if self._save_to:
            try:
                check_output(unused(self._save_to), force=False)
            except InputError as error:
                raise InputError(f"`save_to`: {error}") from None

    def save(self) -> None:
        """Saves what was learned. It replaces only a file that it wrote, so no other game's model is lost."""
        if not (self._learner and self._learner.improvements):
            return
        if self._save_to is None or (not self._has_saved and os.path.lexists(self._save_to)):
            self._save_to = _stamped(self._save_to or self._folder / _DEFAULT_NAME)
        try:
            self._learner.model.save(self._save_to, force=self._has_saved)
        except InputError as error:
            raise InputError(f"{error}; {self._rescue(self._learner.model)}") from None
        self._has_saved = True

    def _rescue(self, model: ValueModel) -> str:
        """Saves the model in the first other folder that takes it, and says where."""
        for folder in (lambda: self._folder, Path.cwd, Path.home, tempfile.gettempdir):
            with contextlib.suppress(InputError, OSError, RuntimeError):
                model.save(path := unused(_stamped(Path(folder(), _DEFAULT_NAME))))
                return f"the model is kept in {path}"
        return "no other folder took it either. `quadgame train lspe --from LOG` learns from the flight"

    def _learn(self, before: Array, executed: int, after: Array, dt: float) -> None:
        super()._learn(before, executed, after, dt)
        if self._learner:
            self._learner.observe(before, executed, after, dt)


def _stamped(path: Path) -> Path:
    return path.with_stem(f"{path.stem}-{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}")
