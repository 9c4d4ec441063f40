"""Least-squares policy evaluation (LSPE) with L2 regularisation: the paper's equations 26 to 32.

With B = sum phi phi', C = sum z (gamma phi_next - phi)' and d = sum z g, each update is
r <- r + (B + lambda I)^-1 (C r + d - lambda r). z is an eligibility trace, which lets a cost reach several
steps back; with z = phi this is line 14 of Algorithm 2. A sample costs O(q^2), and is not kept.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve

from quadgame.games.api import Array
from quadgame.planners.quad.features import Features
from quadgame.planners.quad.policy import expand

Rows = NDArray[np.float32]
REGULARISATION = 1e-4  # lambda, for each sample
TRACE_DECAY = 0.8
UPDATES = 10  # of r, between two improvements of the policy
RETENTION = 0.7  # the weight left to earlier policies' samples; without them the iteration oscillates


class Evaluation:
    """The sums B, C and d."""

    def __init__(self, size: int) -> None:
        self._gram, self._coupling = np.zeros((size, size)), np.zeros((size, size))
        self._costs = np.zeros(size)
        self.samples = 0.0

    def add(self, phi: Rows, following: Rows, costs: Array, discount: float, traces: Rows) -> None:
        self._gram += phi.T @ phi
        self._coupling += traces.T @ (np.float32(discount) * following - phi)
        self._costs += costs.astype(np.float32) @ traces
        self.samples += len(phi)

    def add_steps(
        self, features: Features, before: Array, after: Array, costs: Array, discount: float
    ) -> None:
        """Transitions that need not follow on from each other."""
        phi = expand(features(before))
        self.add(phi, expand(features(after)), costs, discount, traces=phi)

    def merge(self, other: "Evaluation") -> None:
        self._gram += other._gram
        self._coupling += other._coupling
        self._costs += other._costs
        self.samples += other.samples

    def fade(self, retention: float = RETENTION) -> None:
        for sums in (self._gram, self._coupling, self._costs):
            sums *= retention
        self.samples *= retention

    def updates(
        self, weights: Array, anchor: Array | float = 0.0, regularisation: float = REGULARISATION
    ) -> Iterator[Array]:
        """Successive r, without end. The penalty is on the distance from `anchor`."""
        penalty = regularisation * self.samples
        factor = cho_factor(self._gram + penalty * np.eye(len(weights)), check_finite=False)
        while True:
            residual = self._coupling @ weights + self._costs - penalty * (weights - anchor)
            weights = weights + cho_solve(factor, residual, check_finite=False)
            yield weights


class Traces:
    """Feeds games that are played side by side into an evaluation, a step at a time."""

    def __init__(self, features: Features, starts: Array) -> None:
        self._features = features
        self._phi = expand(features(starts))
        self._traces = np.zeros_like(self._phi)

    def advance(self, states: Array, costs: Array, discount: float, evaluation: Evaluation) -> None:
        following = expand(self._features(states))
        self._traces *= np.float32(discount * TRACE_DECAY)
        self._traces += self._phi
        evaluation.add(self._phi, following, costs, discount, self._traces)
        self._phi = following
