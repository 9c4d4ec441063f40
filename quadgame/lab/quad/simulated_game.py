"""One abstract quadrotor game between two planners."""

from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np

from quadgame.errors import InputError
from quadgame.games.api import SIDES, Array
from quadgame.games.quad.constants import pack
from quadgame.games.quad.cost import on_tail, stage_cost
from quadgame.games.quad.dynamics import step, swapped
from quadgame.games.quad.layout import STATE_SIZE
from quadgame.games.quad.rules import QuadRules
from quadgame.games.quad.starts import draw_gusts, draw_start
from quadgame.lab.match.runner import SeededGame

MAX_STEPS = 1_000_000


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


def play(conditions: Conditions, game: SeededGame) -> Array:
    """Plays one game, and returns blue's states from the start to the end."""
    plant = conditions.plant
    for side in SIDES:
        if side not in game.config.planners:
            raise InputError(f"{side} has no planner, and a simulated game needs both; give it one")
    blue, red = (game.player(side) for side in SIDES)
    constants = pack(plant)
    constants.wind[:2] = conditions.wind
    states = np.empty((conditions.steps + 1, STATE_SIZE))
    states[0] = draw_start(conditions.start, plant, game.rng(0))
    blue_action = red_action = None
    for index, gusts in enumerate(draw_gusts(plant, conditions.steps, game.rng(1))):
        blue_action = cast(int, blue.decide(states[index].copy(), blue_action, plant.step_s))
        red_action = cast(int, red.decide(swapped(states[index]), red_action, plant.step_s))
        states[index + 1] = step(states[index], blue_action, red_action, gusts, constants)
    return states


def costs_and_tails(states: Array, rules: QuadRules, side: str) -> tuple[Array, Array]:
    """One side's stage cost after each step, and whether it was on the tail then."""
    constants, seen = pack(rules.seen_by(side)), (states if side == "blue" else swapped(states))[1:]
    costs = np.array([stage_cost(state, constants) for state in seen])
    return costs, np.array([on_tail(state) for state in seen])
