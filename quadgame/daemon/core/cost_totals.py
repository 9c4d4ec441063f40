"""One game's costs by the user's own function, which runs in another process."""

import math

from quadgame.daemon.core.events import CostScored, Notice, Output, StepCosts
from quadgame.games.api import SIDES


class CostTotals:
    def __init__(self, function: str, began_at: float) -> None:
        self._function, self._began_at = function, began_at
        self._sums = dict.fromkeys(SIDES, 0.0)
        self._steps = self._unscored = 0

    def add(self, step: StepCosts) -> list[Output]:
        if step.asked_at < self._began_at:  # of the game before
            return []
        outputs: list[Output] = [] if self._steps else [Notice("info", f"the cost is {self._function}")]
        if step.error and not self._unscored:
            text = f"{self._function} failed, so this game has no mean cost: {step.error}"
            outputs.append(Notice("warning", text))
        self._steps += 1
        self._unscored += bool(step.error)
        for side in SIDES:
            cost = step.costs.get(side, math.nan)
            self._sums[side] += cost
            outputs.append(CostScored(side, cost, self._sums[side] / self._steps))
        return outputs

    def figures(self, side: str) -> dict[str, float]:
        if self._unscored:
            return {"unscored_steps": self._unscored}
        return {"mean_cost": self._sums[side] / max(self._steps, 1)}
