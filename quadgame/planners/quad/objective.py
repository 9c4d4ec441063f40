"""What the built-in planners minimise: the rules' stage cost, plus terms for a capture rule."""

from pathlib import Path

import numpy as np

from quadgame.compiled import kernel
from quadgame.games.api import Array
from quadgame.games.quad.capture import holds
from quadgame.games.quad.constants import OTHER, OWN, Constants, pack
from quadgame.games.quad.cost import range_between
from quadgame.games.quad.dynamics import drone_in
from quadgame.games.quad.rules import QuadRules
from quadgame.planners.quad.own_cost import CostFunction, find_cost

# Both are large beside a stage cost of about 1, since winning comes first.
CAPTURE_WEIGHT = 20.0  # for a step in position to capture
RANGE_WEIGHT = 4.0  # for each metre between the drones, where range alone captures


def find_objective(rules: QuadRules, folder: Path = Path()) -> CostFunction:
    """A function from rows of states to a cost for each. `folder` is as for `find_cost`."""
    cost, constants = find_cost(rules, folder), pack(rules)
    if rules.capture is None:
        return cost
    return lambda states: cost(states) + _capture_costs(states, constants)


def range_weight(rules: QuadRules) -> float:
    """The cost of a metre of range: positive for a pursuer, negative for an evader, and otherwise zero."""
    return _range_weight(pack(rules))


@kernel
def _range_weight(constants: Constants) -> float:
    role = int(constants.captures[OWN]) - int(constants.captures[OTHER])
    return 0.0 if constants.capture_on_tail else RANGE_WEIGHT * role


@kernel
def _capture_costs(states: Array, constants: Constants) -> Array:
    costs = np.empty(len(states))
    for row in range(len(states)):
        own, other = drone_in(states[row], OWN), drone_in(states[row], OTHER)
        caught = int(holds(other, own, OTHER, constants)) - int(holds(own, other, OWN, constants))
        costs[row] = CAPTURE_WEIGHT * caught + _range_weight(constants) * range_between(own, other)
    return costs
