"""The quadrotor game as Gymnasium environments."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, cast

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode
from numpy.typing import NDArray

from quadgame.configs import shipped_configs
from quadgame.errors import InputError
from quadgame.games.api import SIDES, Array
from quadgame.games.quad.capture import NOBODY
from quadgame.games.quad.constants import OTHER, OWN, pack
from quadgame.games.quad.cost import tails
from quadgame.games.quad.dynamics import AXES
from quadgame.games.quad.layout import ACTION_COUNT, OPPONENT, YAW, X, Y, Z
from quadgame.games.quad.rules import QuadRules
from quadgame.games.quad.simulation import Simulation
from quadgame.games.quad.starts import Starts, draw_gusts
from quadgame.lab.envs import GameEnv, GameVectorEnv, Indices, Outcomes, load_game
from quadgame.lab.quad.simulated_game import PlannerGroup, advance, decision_period, made_abstract
from quadgame.planners.quad.own_cost import find_cost

_ROUNDING = 1e-6  # s


class QuadVectorEnv(GameVectorEnv):
    """Games of the rules' `game_s`. A step is one of blue's decisions, and its reward is the cost, negated.

    A capture ends a game. It pays the winner 1 for each step that was left, and costs the loser as much.
    """

    def __init__(
        self,
        num_envs: int = 1,
        config: str = "quad",
        opponent: str | None = None,  # None: the configuration's red
        changes: Sequence[str] = (),  # as for --set
        start: str = "random",
        continuous: bool = False,  # the action space holds velocities; `step` takes both kinds in any case
        abstract: bool = False,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    ) -> None:
        loaded = load_game("quad", config, opponent, changes)
        if "red" not in loaded.planners:
            raise InputError("red has no planner, and a simulated game needs one; name an opponent")
        shipped = config in shipped_configs() and not any("red.planner" in change for change in changes)
        if num_envs > 1 and shipped and not opponent and loaded.planners["red"].name == "star_minimax":
            loaded = load_game("quad", config, "greedy", changes)  # a search is 1,000 times as slow
        loaded = made_abstract(loaded) if abstract else loaded
        self.rules = rules = cast(QuadRules, loaded.rules)
        self._starts, self._cost = Starts(start, rules), find_cost(rules, loaded.folder)
        self._period = decision_period(loaded, "blue")
        most = np.array([*rules.blue.speed, rules.blue.yaw_rate], np.float32)
        actions = gymnasium.spaces.Box(-most, most) if continuous else gymnasium.spaces.Discrete(ACTION_COUNT)
        super().__init__(
            loaded, num_envs, (_states(rules), actions), self._period, render_mode, autoreset_mode
        )

    def _begin(self) -> None:
        self._red = {OTHER: PlannerGroup(self.config, "red", self._opponent, self.num_envs)}
        starts = self._starts.draw(self.num_envs, self.np_random)
        self._simulation = Simulation(self.rules, starts, profiles=self.config.lineup.profiles)

    def _restart(self, games: Indices) -> None:
        self._simulation.restart(self._starts.draw(len(games), self.np_random), games)
        self._red[OTHER].restart(games)

    def _advance(self, actions: NDArray[Any]) -> Outcomes:
        simulation, rules = self._simulation, self.rules
        self._check(actions)
        simulation.act(OWN, actions)
        advance(simulation, self._red, self._period, draw_gusts(rules, self.num_envs, self.np_random))
        states, left_s = simulation.states(), rules.game_s - simulation.seconds
        rewards, won = self._cost(states) * (-self._period / rules.step_s), simulation.winners != NOBODY
        if rules.capture:
            rewards += won * np.where(simulation.winners == OWN, left_s, -left_s) / rules.step_s
        infos = {"on_tail": tails(states), "shielded": simulation.overridden[:, OWN] != 0}
        return states, rewards, won, ~won & (left_s < self._period / 2 + _ROUNDING), infos

    def _check(self, actions: NDArray[Any]) -> None:
        if actions.shape == (self.num_envs,) and actions.dtype.kind in "iu":
            if 0 <= actions.min() <= actions.max() < ACTION_COUNT:
                return
        elif actions.shape == (self.num_envs, AXES) and np.isfinite(actions).all():
            return
        raise InputError(
            f"each of the {self.num_envs} games needs an int from 0 to 8, or four finite numbers; "
            f"these actions have the shape {actions.shape} and the type {actions.dtype}"
        )

    def _observe(self) -> Array:
        return self._simulation.states()

    def _poses(self, state: Array) -> Mapping[str, Sequence[float]]:
        return dict(zip(SIDES, state.reshape(2, OPPONENT)[:, [X, Y, Z, YAW]].tolist(), strict=True))


class QuadEnv(GameEnv):
    """One such game. The options are those of `QuadVectorEnv`."""

    def __init__(self, config: str = "quad", opponent: str | None = None, **options: Any) -> None:
        super().__init__(QuadVectorEnv, config, opponent, **options)


def _states(rules: QuadRules) -> gymnasium.spaces.Box:
    """A flying drone may overshoot the limits that its reference keeps."""
    constants, overshoot = pack(rules), 0.0 if rules.abstract else 1.0
    low, high = [], []
    for speed, yaw_rate in zip(constants.speed, constants.yaw_rate, strict=True):
        yaw = math.pi + 2 * yaw_rate * rules.game_s  # it is not wrapped
        low += [*(constants.low - overshoot * speed), *(-(1 + overshoot) * speed), -yaw]
        high += [*(constants.high + overshoot * speed), *((1 + overshoot) * speed), yaw]
    return gymnasium.spaces.Box(np.array(low), np.array(high), dtype=np.float64)
