"""Simulated quadrotor games with planners in them, for `match`, `train` and Gymnasium."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from quadgame.config.loading import Overrides, amend
from quadgame.config.schema import Config
from quadgame.errors import InputError
from quadgame.games.api import SIDES, Action, Array
from quadgame.games.quad.capture import NOBODY, survivor
from quadgame.games.quad.constants import pack
from quadgame.games.quad.rules import QuadRules
from quadgame.games.quad.simulation import Simulation
from quadgame.games.quad.starts import draw_gusts, draw_start
from quadgame.lab.match.runner import SeededGame, SimulatedPlayer

MAX_STEPS = 1_000_000

_ROUNDING = 1e-9  # s


def made_abstract(config: Config) -> Config:
    """The same configuration for the paper's own game, as `--abstract` asks."""
    return amend(config, Overrides({}, ["rules.abstract=true"]))


def decision_period(config: Config, side: str) -> float:
    """The seconds between two decisions of this side's planner."""
    rules, spec = cast(QuadRules, config.rules), config.planners.get(side)
    period = 1 / spec.rate_hz if spec and spec.rate_hz else rules.step_s
    if rules.abstract and not math.isclose(period, rules.step_s):
        raise InputError(f"the abstract game has one decision in each step; remove {side}'s rate_hz")
    return period


class PlannerGroup:
    """The planners of one side in all games of a simulation. `new_player` takes a game's number."""

    def __init__(
        self, config: Config, side: str, new_player: Callable[[int], SimulatedPlayer], count: int
    ) -> None:
        if side not in config.planners:
            raise InputError(f"{side} has no planner, and a simulated game needs one; give it one")
        self.period, self.wait = decision_period(config, side), 0.0
        self._players = [new_player(0)]
        # A planner that keeps nothing between decisions can make them for all games in one call.
        self._plan_many = getattr(self._players[0].player.planner, "plan_many", None)
        self._players += [new_player(game) for game in range(1, 1 if self._plan_many else count)]
        self._chosen: list[Action | None] = [None] * len(self._players)

    def restart(self, games: NDArray[np.intp]) -> None:
        for game in () if self._plan_many else games.tolist():
            self._players[game].player.reset()
            self._chosen[game] = None

    def decide(self, simulation: Simulation, player: int) -> None:
        states, self.wait = simulation.states(player), self.period
        if self._plan_many:
            simulation.act(player, self._plan_many(states))
            return
        for game, (planner, chosen) in enumerate(zip(self._players, self._chosen, strict=True)):
            executed = None if chosen is None else simulation.executed(player, game, chosen, self.period)
            self._chosen[game] = planner.decide(states[game], executed, self.period)
        simulation.act_each(player, cast(list[Action], self._chosen))


def advance(simulation: Simulation, groups: Mapping[int, PlannerGroup], seconds: float, gusts: Array) -> None:
    """Plays on for so long. Each player's group decides whenever its period has passed."""
    while seconds > _ROUNDING:
        for player, group in groups.items():
            if group.wait <= _ROUNDING:
                group.decide(simulation, player)
        dt = min(seconds, *(group.wait for group in groups.values()))
        simulation.advance(dt, gusts)
        seconds -= dt
        for group in groups.values():
            group.wait -= dt


class Conditions(NamedTuple):
    """The conditions of a simulated game, of which the planners are not told."""

    plant: QuadRules  # the rules that the simulation really follows
    start: str
    seconds: float
    wind: Sequence[float] = (0.0, 0.0)  # m/s^2 along x and y

    @property
    def steps(self) -> int:
        steps = max(1, round(self.seconds / self.plant.step_s))
        if steps > MAX_STEPS:
            raise InputError(f"a game has {MAX_STEPS:,} steps at most; play more games of fewer --seconds")
        return steps


class PlayedGame(NamedTuple):
    states: Array  # blue's, at the start and after each step
    seconds: float
    winner: int  # a side's number, or NOBODY
    captured: bool


def play(conditions: Conditions, game: SeededGame) -> PlayedGame:
    """Plays one game between the configuration's planners."""
    plant, constants = conditions.plant, pack(conditions.plant)
    groups = {
        player: PlannerGroup(game.config, side, functools.partial(_only_player, game, side), 1)
        for player, side in enumerate(SIDES)
    }
    constants.wind[:2] = conditions.wind
    states = [draw_start(conditions.start, plant, game.rng(0))[None]]
    simulation = Simulation(plant, states[0], constants, game.config.lineup.profiles)
    for gusts in draw_gusts(plant, conditions.steps, game.rng(1)):
        advance(simulation, groups, plant.step_s, gusts[None])
        states.append(simulation.states())
        if (winner := int(simulation.winners[0])) != NOBODY:
            return PlayedGame(np.concatenate(states), float(simulation.seconds[0]), winner, True)
    return PlayedGame(np.concatenate(states), conditions.seconds, survivor(constants), False)


def _only_player(game: SeededGame, side: str, _: Any) -> SimulatedPlayer:
    return game.player(side)
