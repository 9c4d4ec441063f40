"""Air hockey's entry in the registry."""

import math
import reprlib
from typing import Any

import numpy as np

from quadgame.games.api import Array, Body, Game
from quadgame.games.hockey.rules import HockeyRules

_NUMBERS = frozenset(
    {float, int, *(np.dtype(code).type for code in np.typecodes["Float"] + np.typecodes["AllInteger"])}
)


def check_action(action: Any) -> tuple[float, ...]:
    values = action.tolist() if isinstance(action, np.ndarray) else action
    if isinstance(values, (tuple, list)) and len(values) in (2, 4) and _NUMBERS.issuperset(map(type, values)):
        try:
            if all(map(math.isfinite, values)):
                return tuple(map(float, values))
        except OverflowError:
            pass  # an int too large for a float
    raise ValueError(
        f"plan() must return finite numbers, (x, y) or (x, y, speed_x, speed_y), not {reprlib.repr(action)}"
    )


def incoming_puck(rules: HockeyRules) -> Array:
    x, _ = rules.home
    return np.array([0.0, 0.1 * rules.width, -rules.length, 0.0, x, 0.0, 0.0, 0.0, -x, 0.0, 0.0, 0.0])


GAME = Game(
    name="hockey",
    rules=HockeyRules,
    deadline_ms=4.0,
    waits_for_plan=True,
    # A puck may be put anywhere by hand, so the tracker judges its jumps.
    bodies={"blue": Body(max_speed=15.0), "red": Body(max_speed=15.0), "puck": Body(max_speed=1e6)},
    optional_sides=("red",),
    arena="quadgame.games.hockey.arena:HockeyArena",
    check_action=check_action,
    example_state=incoming_puck,
)
