"""What the opponent will do, fitted during play.

It is a mixture of two explanations: the opponent reacts to its own cost as a short search would, or it
follows habits that have nothing to do with us (a Markov chain of its actions). Trusting the first alone
would lose to a scripted drone.
"""

import numpy as np

from quadgame.compiled import kernel
from quadgame.games.api import Array
from quadgame.games.quad.constants import OTHER, Constants
from quadgame.games.quad.dynamics import drone_in, fly, push_of
from quadgame.games.quad.layout import ACTION_COUNT, HOVER, X, Y, Z
from quadgame.planners.quad.policy import Actions
from quadgame.planners.quad.simulation import myopic_opponent

_MEMORY = 40  # steps
_LEAST_SHARE = 0.02  # neither explanation is ever ruled out


class OpponentModel:
    def __init__(self) -> None:
        self.reactive = 0.5  # the first explanation's share
        self.last_action = HOVER
        self._habits = np.full((ACTION_COUNT, ACTION_COUNT), 0.01)  # by action and next action
        self._habits[:, HOVER] = 0.5

    def observe(self, before: Array, after: Array, dt: float, constants: Constants) -> None:
        """One step of expectation-maximisation."""
        expected = int(myopic_opponent(before[None], constants)[0])
        action = _action_seen(before, after, dt, expected, constants)
        habit = self._habits[self.last_action]
        by_habit = (1 - self.reactive) * habit[action] / habit.sum()
        credit = self.reactive / (self.reactive + by_habit) if action == expected else 0.0
        share = self.reactive + (credit - self.reactive) / _MEMORY
        self.reactive = min(max(share, _LEAST_SHARE), 1 - _LEAST_SHARE)
        habit *= 1 - 1 / _MEMORY
        habit[action] += 1 - credit + _LEAST_SHARE
        self.last_action = action

    def sample_actions(self, scenarios: int, steps: int, rng: np.random.Generator) -> Actions:
        """The opponent's actions by step and scenario; -1 where it reacts."""
        cumulative = (self._habits / self._habits.sum(axis=1, keepdims=True)).cumsum(axis=1)
        return _walk(cumulative, self.last_action, self.reactive, rng.random((2, steps, scenarios)))


@kernel
def _walk(cumulative: Array, first: int, reactive: float, draws: Array) -> Actions:
    actions = np.empty(draws.shape[1:], np.int64)
    for scenario in range(draws.shape[2]):
        last = first
        for step in range(len(actions)):
            action = 0
            while action < HOVER and cumulative[last, action] <= draws[0, step, scenario]:
                action += 1
            actions[step, scenario], last = -1 if draws[1, step, scenario] < reactive else action, action
    return actions


@kernel
def _action_seen(before: Array, after: Array, dt: float, expected: int, constants: Constants) -> int:
    """The action that best explains the opponent's step. At a limit several do, and `expected` wins."""
    start, end = drone_in(before, OTHER), drone_in(after, OTHER)
    seen, least, stretch = HOVER, np.inf, constants.step_s / max(dt, 1e-3)
    for action in range(HOVER, -1, -1):
        moved = fly(start, push_of(action, 0.0), OTHER, constants)
        error = ((moved.yaw - start.yaw - stretch * (end.yaw - start.yaw)) / constants.yaw_rate[OTHER]) ** 2
        error += ((moved.u - start.u - stretch * (end.u - start.u)) / constants.acceleration[OTHER, X]) ** 2
        error += ((moved.v - start.v - stretch * (end.v - start.v)) / constants.acceleration[OTHER, Y]) ** 2
        error += ((moved.w - start.w - stretch * (end.w - start.w)) / constants.acceleration[OTHER, Z]) ** 2
        if error < least or (error == least and action == expected):
            seen, least = action, error
    return seen
