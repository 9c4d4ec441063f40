import numpy as np
import pytest

from quadgame.planners.hockey.dense import dense


@pytest.mark.parametrize("floor", [0, -np.inf])
def test_a_layer_of_any_shape_agrees_with_numpy(floor):
    rng = np.random.default_rng(0)
    for cases in (0, 1, 31, 32, 33, 64, 77, 256):
        for outputs, inputs in ((1, 12), (2, 1), (3, 4), (4, 50), (50, 800)):
            weights, biases, values = (
                rng.standard_normal(size, "f4") for size in ((outputs, inputs), outputs, (inputs, cases))
            )
            expected = np.maximum(weights.astype(float) @ values + biases[:, None], floor)
            np.testing.assert_allclose(dense(weights, biases, values, np.float32(floor)), expected, atol=1e-3)


def test_inputs_of_the_wrong_size_are_refused():
    weights, values = np.ones((2, 4), np.float32), np.ones((5, 64), np.float32)
    with pytest.raises(ValueError, match="number of inputs"):
        dense(weights, np.ones(2, np.float32), values, np.float32(0))
