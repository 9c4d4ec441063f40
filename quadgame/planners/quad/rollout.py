"""`rollout`: try each action, follow the learned policy from there, and see what it costs."""

from typing import Annotated

import numpy as np
from pydantic import Field

from quadgame.games.api import Array
from quadgame.games.quad.constants import OTHER, OWN
from quadgame.games.quad.dynamics import AXES
from quadgame.games.quad.game import paper_start
from quadgame.games.quad.layout import ACTION_COUNT
from quadgame.games.quad.rules import QuadRules
from quadgame.planners.budget import Budget
from quadgame.planners.quad.disturbances import AdaptivePlanner
from quadgame.planners.quad.opponent_model import OpponentModel
from quadgame.planners.quad.simulation import myopic_opponent
from quadgame.planners.quad.value_model import ValueModel

_SCENARIOS = 4  # in one round of the budget
_ROUNDS = 2  # more fit in 5 ms, but play no better


class Rollout(AdaptivePlanner):
    """All nine actions meet the same disturbances and opponents, so few scenarios tell them apart.

    After `horizon` steps the learned value stands for the rest. With no budget it plays as `lspe` does.
    """

    work_cap = _ROUNDS

    def __init__(
        self,
        rules: QuadRules,
        rng: np.random.Generator,
        model: str | None = None,
        features: str | None = None,
        horizon: Annotated[int, Field(ge=1, le=100)] = 8,
    ) -> None:
        self._policy = ValueModel.load(model, features, rules).policy()
        super().__init__(self._policy.rules, self._policy.constants)
        self._rng, self._horizon, self._opponent = rng, horizon, OpponentModel()
        self.diagnostics: dict[str, float] = {}
        example = paper_start(rules)
        self._games = self._policy.simulation(np.tile(example, (_SCENARIOS * ACTION_COUNT, 1)))
        OpponentModel().observe(example, example, rules.step_s, self._constants)  # compiles it

    def plan(self, state: Array, budget: Budget) -> int:
        state = self._see(state)
        totals, rounds = np.zeros(ACTION_COUNT), 0
        while budget.more():
            totals, rounds = totals + self._roll_out(state), rounds + 1
        if not rounds:
            gusts, chances = self.disturbances.sizes, self.disturbances.probabilities
            totals = self._policy.action_values(state[None], gusts, chances)[0]
        self.diagnostics = {
            "value": float(totals.min()) / max(rounds, 1),
            "reactive": self._opponent.reactive,
        }
        return self._choose(totals)

    def _roll_out(self, state: Array) -> Array:
        policy, steps = self._policy, self._horizon
        gusts = self.disturbances.draw((steps, _SCENARIOS, 2, AXES), self._rng).repeat(ACTION_COUNT, axis=1)
        habits = self._opponent.sample_actions(_SCENARIOS, steps, self._rng).repeat(ACTION_COUNT, axis=1)
        actions = np.tile(np.arange(ACTION_COUNT), _SCENARIOS)
        states, totals = np.tile(state, (len(actions), 1)), np.zeros(len(actions))
        self._games.restart(states)
        for step in range(steps):
            if step:
                actions = policy.actions(states)
            replies = np.where(habits[step] < 0, myopic_opponent(states, self._constants), habits[step])
            self._games.act(OWN, actions)
            self._games.act(OTHER, replies)
            self._games.advance(policy.rules.step_s, gusts[step])
            states = self._games.states()
            totals += policy.discount**step * policy.objective(states)
        totals += policy.discount**steps * policy.values(states)
        return np.asarray(totals.reshape(_SCENARIOS, ACTION_COUNT).mean(axis=0))

    def _learn(self, before: Array, executed: int, after: Array, dt: float) -> None:
        super()._learn(before, executed, after, dt)
        self._opponent.observe(before, after, dt, self._constants)
