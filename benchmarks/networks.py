"""The blog post's network beside ONNX Runtime, in CPU time on one core. Needs the extra `bench`.

Candidates differ only in their last 4 of 800 inputs, so we work out the rest of the first layer once. ONNX
Runtime is timed with that same arithmetic, at its best batch size, and also with the plain network, which
shows the gain from the method. Its outputs are checked against ours.
"""

import functools
import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import harness
import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from quadgame.planners.hockey.models import Shape
from quadgame.planners.hockey.network import network_of
from quadgame.planners.hockey.windows import WindowModel

RNG = np.random.default_rng(0)
SHARED = 796  # inputs
BATCH_SIZES = 128, 256, 512, 1024, 2048, 4096


def onnx_session(network, shared):
    """The first `shared` inputs are given once, as `history`, and enter the first layer as its bias."""
    nodes, constants, name = [], {}, "input"
    sizes = {"input": [None, int(network.sizes[0]) - shared]}
    for index, (weights, biases) in enumerate(network.layers()):
        constants[bias := f"b{index}"] = biases
        if index:
            nodes.append(helper.make_node("Relu", [name], [name := f"relu{index}"]))
        elif shared:
            constants["past"], weights = np.hsplit(weights, [shared])
            sizes["history"] = [1, shared]
            nodes.append(helper.make_node("Gemm", ["history", "past", bias], [bias := "shared"], transB=1))
        constants[f"w{index}"] = weights
        nodes.append(helper.make_node("Gemm", [name, f"w{index}", bias], [name := f"sum{index}"], transB=1))
    graph = helper.make_graph(
        nodes,
        "post",
        [helper.make_tensor_value_info(end, TensorProto.FLOAT, size) for end, size in sizes.items()],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, int(network.sizes[-1])])],
        [numpy_helper.from_array(np.ascontiguousarray(value), key) for key, value in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])


def run_batches(session, feeds):
    return [session.run(None, feed)[0] for feed in feeds]


def compare(candidates):
    sizes = [(50, 800), (50, 50), (4, 50)]
    network = network_of([(RNG.normal(0, size[1] ** -0.5, size), RNG.normal(size=size[0])) for size in sizes])
    model = WindowModel(network, Shape(design="window", window=100, horizon=50, reduction=50))
    samples, actions = RNG.random((100, 8), np.float32), RNG.random((4, candidates), np.float32)
    history = samples.reshape(1, -1)[:, :SHARED]
    windows = np.hstack([np.tile(history, (candidates, 1)), actions.T])
    works = {"ours": lambda: model.predict(samples, actions)}
    batch_sizes = {min(size, candidates) for size in BATCH_SIZES}
    for shared in (SHARED, 0):
        session, once = onnx_session(network, shared), {"history": history} if shared else {}
        for size in batch_sizes:
            feeds = [
                once | {"input": part[:, shared:].copy()} for part in np.split(windows, candidates // size)
            ]
            works[shared, size] = functools.partial(run_batches, session, feeds)
            np.testing.assert_allclose(np.vstack(works[shared, size]()), works["ours"]()[0].T, atol=1e-4)
    times = harness.cpu_ms(works)
    same, plain = (min(times[shared, size] for size in batch_sizes) for shared in (SHARED, 0))
    print(
        f"| {candidates:,} | {times['ours']:.4f} | {same:.4f} | {same / times['ours']:.1f} | "
        f"{plain:.4f} | {plain / same:.1f} |"
    )


if __name__ == "__main__":
    harness.print_processor()
    print("| candidates | quadgame, ms | ONNX Runtime | times faster | ONNX, plain | gain from the method |")
    print("|---" * 6 + "|")
    compare(1)
    compare(4096)
