"""A planner that is one network."""

import numpy as np

from quadgame.compiled import kernel
from quadgame.games.api import Array
from quadgame.games.hockey.layout import OWN, X, Y
from quadgame.games.hockey.records import Record, boxed
from quadgame.games.hockey.rules import HockeyRules
from quadgame.planners.budget import Budget
from quadgame.planners.hockey.clearing import Clearing
from quadgame.planners.hockey.foresight import Foreseeing, foresee, new_foresight
from quadgame.planners.hockey.models import Learned, load_learned
from quadgame.planners.hockey.network import Floats, Network, forward, network_of
from quadgame.planners.hockey.observation import FEATURES, HOLD_S, STATE_FEATURES, target_for, write_features
from quadgame.planners.hockey.windows import POSITIONS, History


@kernel
def _foresee(box: Record, state: Array, executed: tuple[float, ...], dt: float) -> None:
    foresee(box[0], state, executed, dt)


@kernel
def _decide(box: Record, sizes: np.ndarray, parameters: Floats, state: Array) -> tuple[float, float]:
    foresight, features = box[0], np.empty((FEATURES, 1), np.float32)
    write_features(foresight, state, features[:, 0])
    shares = forward(sizes, parameters, features)
    return target_for(foresight, shares[X, 0], shares[Y, 0])


def senses_network(learned: Learned) -> Network:
    """The policy's network. One stored by 0.1.0 reads only the state, so the other features get no weight."""
    if "range" in learned.model.details:
        return learned.network("policy", FEATURES, 2)
    (weights, biases), *others = learned.network("policy", STATE_FEATURES, 2).layers()
    return network_of([(np.pad(weights, ((0, 0), (0, FEATURES - STATE_FEATURES))), biases), *others])


class NetworkPolicy(Foreseeing):
    kind: str  # of its model

    def __init__(self, rules: HockeyRules, rng: np.random.Generator, model: str | None = None) -> None:
        learned = load_learned(model, self.kind, rules)
        window = learned.shape.window
        self._history = History(window) if learned.shape.design == "window" else None
        self._network = learned.network("policy", 4 * window, 4) if self._history else senses_network(learned)
        self._clearing = Clearing(rules, rng)
        self._foresight = boxed(new_foresight(rules))
        self._target, self._held_s = rules.home, 0.0

    def plan(self, state: Array, budget: Budget) -> tuple[float, ...]:
        executed, dt = self.take_step()
        action = self._act(state, executed, dt)
        return self._clearing.target(state, dt) or action

    def _act(self, state: Array, executed: tuple[float, ...], dt: float) -> tuple[float, ...]:
        if self._history is None:
            return self._held(state, executed, dt)
        self._history.add(state, executed, dt)
        inputs = self._history.samples[:, POSITIONS].reshape(-1, 1).copy()
        x, y, speed_x, speed_y = self._network(inputs)[:, 0]
        return state[OWN + X] + x, state[OWN + Y] + y, max(speed_x, 0.0), max(speed_y, 0.0)

    def _held(self, state: Array, executed: tuple[float, ...], dt: float) -> tuple[float, ...]:
        """Keeps each target as long as in training. Renewing it every frame would speed the mallet up."""
        _foresee(self._foresight, state, executed, dt)
        self._held_s += dt
        if dt <= 0 or self._held_s + dt / 2 >= HOLD_S:
            self._target, self._held_s = _decide(self._foresight, *self._network, state), 0.0
        return self._target


class Bc(NetworkPolicy):
    """A clone of another planner, or of a log."""

    kind = "bc"


class Selfplay(NetworkPolicy):
    """A clone that went on to learn from its own games."""

    kind = "selfplay"
