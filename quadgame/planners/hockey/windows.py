"""The blog post's networks, which read a window of past frames.

A *sample* is the post's form of a frame: the puck's and the mallet's position, then the order as a
displacement and a speed on each axis. A *row* is ours: the planner's state, then the order that it led to.
"""

import numpy as np

from quadgame.compiled import kernel
from quadgame.games.api import Array
from quadgame.games.hockey.layout import OWN, PUCK, SPEED_X, SPEED_Y, STATE_SIZE, X, Y
from quadgame.planners.hockey.models import Shape
from quadgame.planners.hockey.network import Floats, Network, forward, network_of

ORDER = STATE_SIZE  # where a row's order begins
ROW_SIZE = STATE_SIZE + 4
SAMPLE_SIZE = 8
POSITIONS, ACTION = slice(0, 4), slice(4, 8)  # of a sample

_SOURCES = [PUCK + X, PUCK + Y, OWN + X, OWN + Y, ORDER + X, ORDER + Y, ORDER + SPEED_X, ORDER + SPEED_Y]
_TO_SAMPLE = np.eye(ROW_SIZE, dtype=np.float32)[:, _SOURCES]
_TO_SAMPLE[[OWN + X, OWN + Y], [ACTION.start + X, ACTION.start + Y]] = -1


def samples_of(rows: Floats) -> Floats:
    return (rows.reshape(-1, ROW_SIZE) @ _TO_SAMPLE).reshape(*rows.shape[:-1], SAMPLE_SIZE)


def dynamics_ends(shape: Shape) -> tuple[int, int]:
    """The numbers of inputs and outputs of a dynamics network."""
    return SAMPLE_SIZE * shape.window + 4 * shape.planned, 4 * shape.horizon // shape.reduction


class History:
    """A planner's last samples, oldest first. Before a game's first frame, nothing moved."""

    def __init__(self, window: int) -> None:
        self.samples = np.zeros((window, SAMPLE_SIZE), np.float32)
        self._row = np.zeros(ROW_SIZE, np.float32)

    def add(self, state: Array, executed: tuple[float, ...], dt: float) -> None:
        """`executed` completes the last sample. The new one's action is yet to be chosen."""
        self._row[ORDER:] = executed
        self.samples[-1] = self._row @ _TO_SAMPLE
        self.samples[:-1] = self.samples[1:]
        self._row[:ORDER] = state
        self.samples[-1 if dt > 0 else 0 :, POSITIONS] = self._row @ _TO_SAMPLE[:, POSITIONS]
        self.samples[-1 if dt > 0 else 0 :, ACTION] = 0


@kernel
def _predict(past: Floats, sizes: np.ndarray, parameters: Floats, history: Floats, actions: Floats) -> Floats:
    parameters, biases_at = parameters.copy(), sizes[0] * sizes[1]
    for unit, shared in enumerate(np.dot(past, history)):
        parameters[biases_at + unit] += shared
    return forward(sizes, parameters, actions)


class WindowModel:
    """All candidates share the history, so its part of the first layer is worked out once, as a bias."""

    def __init__(self, network: Network, shape: Shape) -> None:
        (weights, biases), *rest = network.layers()
        self._shared = SAMPLE_SIZE * shape.window - 4
        self._past = weights[:, : self._shared].copy()
        # A candidate is held, so it is also every planned order.
        held = weights[:, self._shared :].reshape(len(weights), -1, 4).sum(axis=1)
        self._sizes, self._parameters = network_of([(held, biases), *rest])

    def predict(self, samples: Floats, actions: Floats) -> Floats:
        """How far puck and mallet move, by kept frame, slot and column of `actions`."""
        moves = _predict(self._past, self._sizes, self._parameters, samples.ravel()[: self._shared], actions)
        return moves.reshape(-1, 4, actions.shape[1])
