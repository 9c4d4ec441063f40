"""The quadrotor game as a Gymnasium environment."""

import math
from collections.abc import Sequence
from typing import Any, cast

import gymnasium
import numpy as np

from quadgame.errors import InputError
from quadgame.games.api import Action, Array
from quadgame.games.quad import dynamics
from quadgame.games.quad.constants import pack
from quadgame.games.quad.cost import on_tail, stage_cost
from quadgame.games.quad.layout import ACTION_COUNT
from quadgame.games.quad.rules import QuadRules
from quadgame.games.quad.starts import STARTS, draw_gusts, draw_start
from quadgame.lab.envs import GameEnv, Outcome
from quadgame.lab.match.runner import SimulatedPlayer


class QuadEnv(GameEnv):
    """One game of the rules' `game_s`. The reward is the stage cost, negated."""

    def __init__(
        self,
        config: str = "quad",
        opponent: str | None = None,
        changes: Sequence[str] = (),
        start: str = "random",
    ) -> None:
        super().__init__("quad", config, opponent, changes)
        if start not in STARTS:
            raise InputError(f"there is no start '{start}'; choose from: {', '.join(STARTS)}")
        if "red" not in self.config.planners:
            raise InputError("red has no planner, and a simulated game needs one; name an opponent")
        self.rules, self._start = cast(QuadRules, self.config.rules), start
        self._constants, self._length = pack(self.rules), max(round(self.rules.game_s / self.rules.step_s), 1)
        low, high = [], []
        for speed, yaw_rate in zip(self._constants.speed, self._constants.yaw_rate, strict=True):
            yaw = math.pi + 2 * yaw_rate * self.rules.game_s  # it is not wrapped
            low += [*self._constants.low, *-speed, -yaw]
            high += [*self._constants.high, *speed, yaw]
        self.observation_space = gymnasium.spaces.Box(np.array(low), np.array(high), dtype=np.float64)
        self.action_space = gymnasium.spaces.Discrete(ACTION_COUNT)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Array, dict[str, Any]]:
        self._red = cast(SimulatedPlayer, self._begin(seed))
        self._red_action: Action | None = None
        self._state = draw_start(self._start, self.rules, self.np_random)
        return self._state.copy(), {}

    def step(self, action: Any) -> Outcome:
        own = cast(int, self._check_action(np.asarray(action).item()))
        self._red_action = self._red.decide(
            dynamics.swapped(self._state), self._red_action, self.rules.step_s
        )
        gusts = draw_gusts(self.rules, 1, self.np_random)[0]
        self._state = dynamics.step(self._state, own, cast(int, self._red_action), gusts, self._constants)
        self._steps += 1
        reward, info = -stage_cost(self._state, self._constants), {"on_tail": on_tail(self._state)}
        return self._state.copy(), reward, False, self._steps >= self._length, info
