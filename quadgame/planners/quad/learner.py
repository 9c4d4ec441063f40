"""Policy iteration during play.

Five minutes of flight are 1,200 steps: enough to identify the plant, but not to fit hundreds of weights. So
each real step joins the sums and corrects the plant, and the time left in the step goes on simulated games in
that plant, which join the same sums (Sutton's Dyna).
"""

import itertools
from collections import deque
from collections.abc import Iterator

import numpy as np

from quadgame.games.api import Array
from quadgame.games.quad.dynamics import nearest_legal
from quadgame.games.quad.starts import Starts
from quadgame.planners.quad.disturbances import Disturbances
from quadgame.planners.quad.evaluation import UPDATES, Evaluation, Traces
from quadgame.planners.quad.plant_fit import PlantFit
from quadgame.planners.quad.policy import GreedyPolicy
from quadgame.planners.quad.simulation import episode_steps, simulate_games
from quadgame.planners.quad.value_model import ValueModel

_GAMES = 128  # simulated side by side; a step of them all is one round of the budget
_FIRST_STEPS = 20  # real ones, before there is a useful fit of the plant
_REMEMBERED = 1200  # real steps; most simulated games start from one


class OnlineLearner:
    def __init__(
        self, model: ValueModel, policy: GreedyPolicy, disturbances: Disturbances, rng: np.random.Generator
    ) -> None:
        self.model, self.policy, self.improvements = model, policy, 0
        self._anchor, self._disturbances, self._rng = model.weights, disturbances, rng
        self._plant = PlantFit(model.rules, model.response)
        self._evaluation = Evaluation(len(model.weights))
        self._visited: deque[Array] = deque(maxlen=_REMEMBERED)
        self._unused: deque[tuple[Array, Array]] = deque(maxlen=_REMEMBERED)
        self._fresh_starts = Starts("random", model.rules).draw(_GAMES // 2, rng)
        self._rounds = self._iterate()
        # Compile now what the first round will need.
        states, _ = next(simulate_games(policy, policy.simulation(self._fresh_starts), disturbances, rng))
        Traces(policy.features, states)

    def observe(self, before: Array, executed: int, after: Array, dt: float) -> None:
        self._plant.observe(before, executed, after, dt)
        self._visited.append(after)
        self._unused.append((before, after))

    def work(self) -> None:
        """One round: about 2 ms."""
        if len(self._visited) >= _FIRST_STEPS:
            next(self._rounds)

    def _iterate(self) -> Iterator[None]:
        evaluation, features, discount = self._evaluation, self.policy.features, self.model.discount
        self._adopt(self.model.weights)
        while True:
            visited = [
                self._visited[index] for index in self._rng.integers(len(self._visited), size=_GAMES // 2)
            ]
            starts = np.concatenate((self._fresh_starts, visited))
            starts = np.array([nearest_legal(state, self.policy.constants) for state in starts])
            traces = Traces(features, starts)
            games = simulate_games(self.policy, self.policy.simulation(starts), self._disturbances, self._rng)
            for states, costs in itertools.islice(games, episode_steps(discount)):
                traces.advance(states, costs, discount, evaluation)
                yield
            if self._unused:
                before, after = map(np.array, zip(*self._unused, strict=True))
                evaluation.add_steps(features, before, after, self.policy.objective(after), discount)
                self._unused.clear()
                yield
            for weights in itertools.islice(evaluation.updates(self.model.weights, self._anchor), UPDATES):  # noqa: B007
                yield
            self._adopt(weights)
            self.improvements += 1
            evaluation.fade()

    def _adopt(self, weights: Array) -> None:
        self.model = self.model.changed(weights=weights, response=self._plant.response)
        self.policy = self.model.policy(self.policy)
