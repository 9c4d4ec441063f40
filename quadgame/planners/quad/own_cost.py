"""Finds the cost that the rules ask for: the built-in one, or a user's function."""

import contextlib
from collections.abc import Callable
from pathlib import Path

import numpy as np

from quadgame.errors import InputError
from quadgame.games.api import Array
from quadgame.games.quad.constants import pack
from quadgame.games.quad.cost import stage_costs
from quadgame.games.quad.rules import QuadRules
from quadgame.planners.resources import import_named

CostFunction = Callable[[Array], Array]  # from rows of states to a cost for each


def find_cost(rules: QuadRules, folder: Path = Path()) -> CostFunction:
    """The cost of the player who is blue in `rules`.

    A user's file is looked for in `folder`, the configuration's. A planner's constructor runs there already.
    """
    if (name := rules.costs.function) is None:
        constants = pack(rules)
        return lambda states: stage_costs(states, constants)
    with contextlib.chdir(folder):
        function = import_named(name)

    def checked(states: Array) -> Array:
        costs = np.asarray(function(states.copy(), rules), dtype=float)
        if costs.shape != (len(states),) or not np.isfinite(costs).all():
            given = "NaN or infinity" if costs.shape == (len(states),) else f"the shape {costs.shape}"
            raise InputError(
                f"{name} must return one finite number for each of the {len(states)} states; it gave {given}"
            )
        return costs

    return checked
