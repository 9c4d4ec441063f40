"""Air hockey as a Gymnasium environment."""

from collections.abc import Sequence
from typing import Any, cast

import gymnasium
import numpy as np

from quadgame.errors import InputError
from quadgame.games.api import Array
from quadgame.games.hockey.layout import BLUE, RED
from quadgame.games.hockey.rules import HockeyRules
from quadgame.games.hockey.table import serve
from quadgame.lab.envs import GameEnv, Outcome
from quadgame.lab.hockey.simulated_game import simulation_of


class HockeyEnv(GameEnv):
    """One rally, with noise, tracker, shield and gantries. A goal ends it, with a reward of 1 or -1."""

    def __init__(
        self,
        config: str = "hockey",
        opponent: str | None = None,  # None: the configuration's red, which is a person if it has no planner
        changes: Sequence[str] = (),  # as for --set
        frames: int = 1,  # for which an action is held
    ) -> None:
        super().__init__("hockey", config, opponent, changes)
        if frames < 1:
            raise InputError(f"frames must be 1 or more, not {frames}")
        self.rules, self._frames = cast(HockeyRules, self.config.rules), frames
        (back, front, side), speed = self.rules.reach, 2 * self.rules.max_puck_speed
        self._bound = np.tile([self.rules.length, self.rules.width, speed, speed], 3)
        self.observation_space = gymnasium.spaces.Box(-self._bound, self._bound, dtype=np.float64)
        self.action_space = gymnasium.spaces.Box(
            np.array([back, -side]), np.array([front, side]), dtype=np.float64
        )

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Array, dict[str, Any]]:
        self._red = self._begin(seed)
        self._simulation = simulation_of(self.config, int(self.np_random.integers(2**63)))
        if self.np_random.random() < 0.5:
            serve(self._simulation.table)  # to red
        self._serves = int(self._simulation.table["serves"])
        while not self._simulation.state(BLUE)[:4].any():  # until the tracker has found the puck
            self._simulation.step()
        return self._observation(), {}

    def step(self, action: Any) -> Outcome:
        simulation, order = self._simulation, cast(tuple[float, ...], self._check_action(action))
        for _ in range(self._frames):
            if self._red:
                executed = simulation.executed(RED) if self._steps else None
                answer = self._red.decide(simulation.state(RED), executed, simulation.dt)
                simulation.act(RED, *cast(tuple[float, ...], answer))
            simulation.act(BLUE, *order)
            simulation.step()
            self._steps += 1
        scored, conceded = simulation.table["goals"].tolist()
        goal, served = scored + conceded > 0, bool(simulation.table["serves"] > self._serves)
        info = {"executed": simulation.executed(BLUE)}
        return self._observation(), float(scored - conceded), goal, served and not goal, info

    def _observation(self) -> Array:
        return np.clip(self._simulation.state(BLUE), -self._bound, self._bound)
