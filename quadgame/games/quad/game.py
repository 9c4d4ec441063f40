"""The quadrotor game's entry in the registry."""

import math
import reprlib

import numpy as np

from quadgame.games.api import SIDES, Array, Body, Game
from quadgame.games.quad.layout import ACTION_COUNT
from quadgame.games.quad.rules import QuadRules


def check_action(action: object) -> int:
    if isinstance(action, int | np.integer) and not isinstance(action, bool) and 0 <= action < ACTION_COUNT:
        return int(action)
    raise ValueError(f"plan() must return an int from 0 to 8, not {reprlib.repr(action)}")


def paper_start(rules: QuadRules) -> Array:
    return np.array([-1, 1, 0.4, 0, 0, 0, math.pi / 2, 1, -1, 0.4, 0, 0, 0, math.pi / 2])


GAME = Game(
    name="quad",
    rules=QuadRules,
    deadline_ms=100.0,
    waits_for_plan=False,
    bodies={side: Body(max_speed=3.0, max_turn_rate=4.0) for side in SIDES},
    optional_sides=(),
    arena="quadgame.games.quad.arena:QuadArena",
    check_action=check_action,
    example_state=paper_start,
    action_names=("+u", "-u", "+v", "-v", "+w", "-w", "+yaw", "-yaw", "hover"),
)
