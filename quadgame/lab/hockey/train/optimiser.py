"""Gradient descent on dense networks, with JAX and Optax."""

import itertools
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from quadgame.errors import InputError
from quadgame.extras import how_to_install
from quadgame.lab.hockey.train.episodes import Indices
from quadgame.lab.hockey.train.training_run import TrainingRun
from quadgame.planners.hockey.network import Floats, Layer, Network, network_of, parameter_count

# These networks are too small to gain from threads, and a seed must give one result on any number of cores.
os.environ.setdefault("PJRT_NPROC", "1")
os.environ.setdefault("JAX_PLATFORMS", "cpu")

try:
    import jax
    import optax
except ImportError:
    raise InputError(how_to_install("train", "training")) from None

jnp = jax.numpy
Batch = tuple[Floats, Floats]  # inputs and labels, a row for each case

BATCH_SIZE = 512
_STAGE = 500  # steps
_MOST_PARAMETERS = 20_000_000


def new_layers(sizes: Sequence[int], rng: np.random.Generator) -> list[Layer]:
    """He's initialisation, with a small last layer."""
    if parameter_count(sizes) > _MOST_PARAMETERS:
        raise InputError(f"a network has {_MOST_PARAMETERS:,} parameters at most; choose smaller --layers")
    layers = [
        (rng.normal(0, (2 / inputs) ** 0.5, (outputs, inputs)).astype("f4"), np.zeros(outputs, "f4"))
        for inputs, outputs in itertools.pairwise(sizes)
    ]
    layers[-1][0][:] *= 0.1
    return layers


def apply(layers: Sequence[Layer], values: Any) -> Any:
    """A network's outputs, with one row for each case."""
    for weights, biases in layers[:-1]:
        values = jax.nn.relu(values @ weights.T + biases)
    return values @ layers[-1][0].T + layers[-1][1]


def squared_error(errors: Any) -> Any:
    return errors**2


def robust_error(errors: Any) -> Any:
    """Nearly the absolute error, which follows the majority where labels disagree."""
    return jnp.sqrt(errors**2 + 0.05**2)


class Optimiser:
    """Adam on `loss(parameters, *batch)`."""

    def __init__(self, parameters: Any, loss: Callable[..., Any]) -> None:
        adam = optax.chain(optax.clip_by_global_norm(1.0), optax.scale_by_adam())

        def step(parameters: Any, state: Any, rate: float, *batch: Any) -> Any:
            direction, state = adam.update(jax.grad(loss)(parameters, *batch), state)
            return jax.tree.map(lambda old, change: old - rate * change, parameters, direction), state

        self.parameters, self._state, self._step = parameters, adam.init(parameters), jax.jit(step)

    def step(self, rate: float, *batch: Any) -> None:
        # Waiting keeps batches from piling up, and the work on one core.
        result = self._step(self.parameters, self._state, rate, *batch)
        self.parameters, self._state = jax.block_until_ready(result)  # type: ignore[no-untyped-call]


class Regression:
    """Fits a network to `batch(cases)`. It standardises inputs and labels, and its networks include that."""

    def __init__(
        self,
        batch: Callable[[Indices], Batch],
        cases: Indices,
        hidden: Sequence[int],
        error: Callable[[Any], Any],
        rng: np.random.Generator,
    ) -> None:
        self._batch, self._rng = batch, rng
        inputs, labels = batch(rng.choice(cases, 4 * BATCH_SIZE))
        self._input_mean, self._input_scale = inputs.mean(0), inputs.std(0) + np.float32(0.01)
        self._label_mean, self._label_scale = labels.mean(0), labels.std() + np.float32(1e-4)

        def loss(layers: Any, inputs: Any, labels: Any) -> Any:
            outputs = apply(layers, (inputs - self._input_mean) / self._input_scale)
            return error(outputs - (labels - self._label_mean) / self._label_scale).mean()

        self._optimiser = Optimiser(new_layers([inputs.shape[1], *hidden, labels.shape[1]], rng), loss)

    def stages(
        self, run: TrainingRun, label: str, cases: Indices, steps: int, rate: float
    ) -> Iterator[Network]:
        """Trains, and gives the network now and then, the last time when it is done."""
        for step in run.count(steps, label):
            chosen = cases[self._rng.integers(len(cases), size=BATCH_SIZE)]
            self._optimiser.step(cosine_decay(rate, step / steps), *self._batch(chosen))
            if (steps - 1 - step) % _STAGE == 0:
                yield self.network()

    def network(self) -> Network:
        layers = [(np.array(weights), np.array(biases)) for weights, biases in self._optimiser.parameters]
        weights, biases = layers[0]
        weights /= self._input_scale
        biases -= weights @ self._input_mean
        weights, biases = layers[-1]
        layers[-1] = weights * self._label_scale, biases * self._label_scale + self._label_mean
        return network_of(layers)


def pick(inputs: Floats, labels: Floats) -> Callable[[Indices], Batch]:
    return lambda cases: (inputs[cases], labels[cases])


def cosine_decay(rate: float, done: float) -> float:
    """A learning rate that falls along a cosine as `done` goes from 0 to 1."""
    return float(rate * (0.51 + 0.49 * np.cos(np.pi * done)))
