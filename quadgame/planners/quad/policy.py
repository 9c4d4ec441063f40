"""A value function, quadratic in its base features, and the policy that is one-step greedy on it."""

import functools
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from quadgame.compiled import kernel
from quadgame.games.api import Array, Profile
from quadgame.games.quad.constants import Constants
from quadgame.games.quad.layout import ACTION_COUNT, HOVER
from quadgame.games.quad.rules import QuadRules
from quadgame.games.quad.simulation import Simulation, shields_for
from quadgame.planners.quad.features import Features
from quadgame.planners.quad.own_cost import CostFunction
from quadgame.planners.quad.successors import abstract_successors, shielded_successors

Actions = NDArray[np.int64]
_NO_GUST, _CERTAIN = np.zeros(1), np.ones(1)


def expanded_size(base_count: int) -> int:
    """q, the length of [1, phi, phi^2, all pairs]."""
    return (base_count + 1) * (base_count + 2) // 2


@kernel
def expand(base: Array) -> NDArray[np.float32]:
    """Each row as [1, phi, phi^2, all pairs]. Single precision halves the time of the sums made from it."""
    count = base.shape[1]
    rows = np.empty((len(base), (count + 1) * (count + 2) // 2), np.float32)
    for index in range(len(base)):
        phi, row, column = base[index], rows[index], 1 + 2 * count
        row[0] = 1.0
        for first in range(count):
            row[1 + first], row[1 + count + first] = phi[first], phi[first] ** 2
            later, pairs = phi[first + 1 :], row[column:]
            for second in range(len(later)):
                pairs[second] = phi[first] * later[second]
            column += len(later)
    return rows


class GreedyPolicy:
    """`weights` is the paper's r. `constants` is the plant that the policy believes in."""

    def __init__(
        self,
        rules: QuadRules,
        features: Features,
        objective: CostFunction,
        weights: Array,
        discount: float,
        constants: Constants,
    ) -> None:
        self.rules, self.objective, self._shields = rules, objective, shields_for(rules, constants)
        self.features, self.weights, self.discount, self.constants = features, weights, discount, constants
        count = next(count for count in range(len(weights)) if expanded_size(count) >= len(weights))
        self._linear, self._quadratic = weights[1 : 1 + count], np.diag(weights[1 + count : 1 + 2 * count])
        self._quadratic[_pairs(count)] = weights[1 + 2 * count :]

    def values(self, states: Array) -> Array:
        """phi' r (equation 10), without forming the expansion."""
        base = self.features(states)
        return _finish_form(base @ self._quadratic, base, self._linear, self.weights[0])

    def action_values(self, states: Array, gusts: Array = _NO_GUST, chances: Array = _CERTAIN) -> Array:
        """The expected cost of each action in each state (equation 30). The opponent is taken to coast."""
        if self.rules.abstract:
            following = abstract_successors(states, gusts, self.constants)
        else:  # a drone's own loop rejects the disturbances
            following, chances = shielded_successors(states, self._shields, self.constants), _CERTAIN
        return _expected(self.objective(following), self.values(following), self.discount, chances)

    def actions(self, states: Array) -> Actions:
        """For many simulated states at once, and so without the disturbances."""
        return np.asarray(self.action_values(states).argmin(axis=1))

    def simulation(self, starts: Array, profiles: Mapping[str, Profile] = {}) -> Simulation:
        """Games in the policy's own plant. No capture ends them, since the objective pays for it instead."""
        constants = self.constants.copy()
        constants.capture_range = 0.0
        return Simulation(self.rules, starts, constants, profiles)


@functools.cache
def _pairs(count: int) -> tuple[Actions, ...]:
    return np.triu_indices(count, 1)


@kernel(fastmath=True)
def _finish_form(products: Array, base: Array, linear: Array, constant: float) -> Array:
    values = np.empty(len(base))
    for index in range(len(base)):
        total = constant
        for column in range(base.shape[1]):
            total += (products[index, column] + linear[column]) * base[index, column]
        values[index] = total
    return values


@kernel
def _expected(costs: Array, values: Array, discount: float, chances: Array) -> Array:
    totals, row = np.empty((len(costs) // (HOVER * len(chances) + 1), ACTION_COUNT)), 0
    for index in range(len(totals)):
        for action in range(ACTION_COUNT):
            total = 0.0
            for outcome in range(1 if action == HOVER else len(chances)):
                total += (1.0 if action == HOVER else chances[outcome]) * (
                    costs[row] + discount * values[row]
                )
                row += 1
            totals[index, action] = total
    return totals
