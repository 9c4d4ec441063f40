"""Gymnasium environments: `gymnasium.make("quadgame.lab.envs:Hockey-v0")`, and likewise `Quad-v0`.

The agent is blue. Observations are a planner's states and actions are a planner's actions, so a policy
that was learned here runs in the daemon as it is.
"""

import math
from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from quadgame.config.loading import Overrides, load_config
from quadgame.errors import InputError
from quadgame.games.api import Action, Array
from quadgame.games.hockey.layout import BLUE, RED
from quadgame.games.hockey.rules import HockeyRules
from quadgame.games.hockey.simulation import Simulation
from quadgame.games.hockey.table import serve
from quadgame.games.quad import dynamics
from quadgame.games.quad.constants import pack
from quadgame.games.quad.cost import on_tail, stage_cost
from quadgame.games.quad.layout import ACTION_COUNT
from quadgame.games.quad.rules import QuadRules
from quadgame.games.quad.starts import STARTS, draw_gusts, draw_start
from quadgame.lab.match.runner import Contestant
from quadgame.planners.resources import Resources
from quadgame.plugins import find_game

try:
    import gymnasium
except ImportError:
    raise ImportError(
        "the environments need Gymnasium; in quadgame's folder, run: pip install '.[train]'"
    ) from None

Outcome = tuple[Array, float, bool, bool, dict[str, Any]]


class _GameEnv(gymnasium.Env[Array, Any]):
    def __init__(self, game: str, config: str, opponent: str | None, changes: Sequence[str]) -> None:
        self.config = load_config(config, Overrides({"red": opponent} if opponent else {}, changes))
        if self.config.game != game:
            raise InputError(f"{config} plays {self.config.game}, and this environment is for {game}")
        self._check_action, self._resources = find_game(game).check_action, Resources()

    def _begin(self, seed: int | None) -> Contestant | None:
        """Returns the opponent, made anew so that a seed fixes its play too."""
        super().reset(seed=seed)
        self._steps, own_seed = 0, [int(self.np_random.integers(2**63))]
        return (
            Contestant(self.config, "red", own_seed, self._resources)
            if "red" in self.config.planners
            else None
        )


class HockeyEnv(_GameEnv):
    """One rally, with noise, tracker, shield and lag. A goal ends it, with a reward of 1 or -1."""

    def __init__(
        self,
        config: str = "hockey",
        opponent: str | None = None,  # None: the configuration's red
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
        table_seed, sides = int(self.np_random.integers(2**63)), self.config.lineup.tracked
        self._simulation = Simulation(self.rules, table_seed, sides=sides)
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


class QuadEnv(_GameEnv):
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
        self._red = cast(Contestant, self._begin(seed))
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


gymnasium.register("Hockey-v0", f"{__name__}:HockeyEnv")
gymnasium.register("Quad-v0", f"{__name__}:QuadEnv")
