"""Dense ReLU networks as the planners run them: float32, with one column for each case."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from quadgame.compiled import kernel
from quadgame.planners.hockey.dense import CASES, new_hidden, run_layers

Floats = NDArray[np.float32]
Layer = tuple[Floats, Floats]  # weights by output and input, and biases


class Network(NamedTuple):
    sizes: NDArray[np.int64]  # of the input, the hidden layers and the output
    parameters: Floats  # each layer's weights, then its biases

    def __call__(self, inputs: Floats) -> Floats:
        return forward(self.sizes, self.parameters, inputs)

    def layers(self) -> list[Layer]:
        layers, start = [], 0
        for inputs, outputs in itertools.pairwise(self.sizes):
            middle, end = start + inputs * outputs, start + (inputs + 1) * outputs
            layers.append(
                (self.parameters[start:middle].reshape(outputs, inputs), self.parameters[middle:end])
            )
            start = end
        return layers


def network_of(layers: Sequence[tuple[ArrayLike, ArrayLike]]) -> Network:
    sizes = [np.shape(layers[0][0])[1], *(np.size(biases) for _, biases in layers)]
    parameters = np.concatenate([np.ravel(part) for layer in layers for part in layer], dtype=np.float32)
    return Network(np.array(sizes, np.int64), parameters)


def parameter_count(sizes: Sequence[int]) -> int:
    return sum((inputs + 1) * outputs for inputs, outputs in itertools.pairwise(sizes))


@kernel
def forward(sizes: NDArray[np.int64], parameters: Floats, values: Floats) -> Floats:
    if len(values) != sizes[0]:
        raise ValueError("the network takes another number of inputs")
    cases = values.shape[1]
    if cases >= CASES:
        results = np.empty((sizes[-1], cases), np.float32)
        run_layers((sizes, parameters), np.ascontiguousarray(values), cases, new_hidden(sizes.max()), results)
        return results
    start = 0
    for layer in range(1, len(sizes)):
        inputs, outputs = sizes[layer - 1], sizes[layer]
        biases_at, floor = start + inputs * outputs, np.float32(0 if layer < len(sizes) - 1 else -np.inf)
        values = np.dot(parameters[start:biases_at].reshape(outputs, inputs), values)
        for row in range(outputs):
            for case in range(cases):
                values[row, case] = max(values[row, case] + parameters[biases_at + row], floor)
        start = biases_at + outputs
    return values
