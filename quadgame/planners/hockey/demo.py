"""An opponent for visitors. Even a slow mallet blocks most shots, unless it waits off centre."""

from typing import Literal

import numpy as np

from quadgame.games.api import Array
from quadgame.games.hockey.layout import PUCK, X
from quadgame.games.hockey.rules import HockeyRules
from quadgame.planners.budget import Budget
from quadgame.planners.hockey.mpc import Mpc
from quadgame.planners.hockey.scripted import Scripted

# Who plays, its share of the gantry's speed, and how far off centre it may wait, in goal widths.
_LEVELS: dict[str, tuple[type[Scripted | Mpc], float, float]] = {
    "easy": (Scripted, 0.2, 1.0),
    "medium": (Mpc, 0.4, 0.7),
    "hard": (Mpc, 1.0, 0.0),
}


class Demo:
    def __init__(
        self, rules: HockeyRules, rng: np.random.Generator, level: Literal["easy", "medium", "hard"] = "easy"
    ) -> None:
        planner, share, off_centre = _LEVELS[level]
        self._speeds = tuple(share * speed for speed in rules.top_speed)
        self._planner = planner(rules.model_copy(update={"speed": self._speeds}), rng)
        self._rng, self._widest, (_, _, self._reach) = rng, off_centre * rules.mouth, rules.reach
        self._offset: float | None = None  # drawn anew whenever the puck crosses to the visitor
        self.observe, self.work_cap = self._planner.observe, getattr(self._planner, "work_cap", 0)
        if isinstance(self._planner, Mpc):
            self.after_plan, self.after_cap = self._planner.after_plan, self._planner.after_cap

    def plan(self, state: Array, budget: Budget) -> tuple[float, ...]:
        x, y = self._planner.plan(state, budget)
        if state[PUCK + X] <= 0:
            self._offset = None
        elif self._offset is None:
            self._offset = self._rng.uniform(-self._widest, self._widest)
        return x, min(max(y + (self._offset or 0.0), -self._reach), self._reach), *self._speeds

    def reset(self) -> None:
        self._planner.reset()
        self._offset = None
