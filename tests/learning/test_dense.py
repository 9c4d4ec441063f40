import itertools

import numpy as np
import pytest

from quadgame.planners.hockey.network import network_of


@pytest.mark.parametrize("sizes", [(12, 1), (1, 2), (4, 3, 5), (4, 12, 12, 1), (800, 50, 7, 9, 4)], ids=str)
def test_a_network_of_any_shape_agrees_with_numpy(sizes):
    rng = np.random.default_rng(0)
    layers = [
        (rng.normal(0, inputs**-0.5, (outputs, inputs)), rng.normal(size=outputs))
        for inputs, outputs in itertools.pairwise(sizes)
    ]
    for cases in (0, 1, 31, 32, 33, 63, 64, 65, 77, 256):
        hidden = values = rng.standard_normal((sizes[0], cases), "f4")
        for weights, biases in layers:
            expected = weights @ hidden + biases[:, None]
            hidden = np.maximum(expected, 0)
        np.testing.assert_allclose(network_of(layers)(values), expected, atol=1e-4)


def test_inputs_of_the_wrong_size_are_refused():
    with pytest.raises(ValueError, match="number of inputs"):
        network_of([(np.ones((2, 4)), np.ones(2))])(np.ones((5, 64), np.float32))
