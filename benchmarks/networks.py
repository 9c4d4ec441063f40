"""The learned networks beside ONNX Runtime and pytorch-mppi, on one core. Needs the extra `bench`.

The peers get the same weights, and their outputs are checked against ours. pytorch-mppi is given less to do
than `learned_mpc`: the two networks that run at every step, but no touches, and a distance as its cost.
"""

import os
import timeit

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
import onnxruntime
import torch
from onnx import TensorProto, helper, numpy_helper
from pytorch_mppi import MPPI

from quadgame.games.hockey.game import incoming_puck
from quadgame.games.hockey.rules import HockeyRules
from quadgame.planners.budget import Budget
from quadgame.planners.hockey.batch import LANES, STEP_S, STEPS
from quadgame.planners.hockey.learned_mpc import LearnedMpc
from quadgame.planners.hockey.models import Shape, load_learned
from quadgame.planners.hockey.network import network_of
from quadgame.planners.hockey.policy import Selfplay
from quadgame.planners.hockey.step_model import step_model_of
from quadgame.planners.hockey.windows import ACTION, WindowModel

RULES = HockeyRules()
RNG = np.random.default_rng(0)


def median_ms(work, repeats):
    work()
    return 1000 * np.median(timeit.repeat(work, number=1, repeat=repeats))


def onnx_session(network):
    nodes, constants, name = [], [], "input"
    for index, (weights, biases) in enumerate(network.layers()):
        if index:
            nodes.append(helper.make_node("Relu", [name], [name := f"relu{index}"]))
        constants += [
            numpy_helper.from_array(weights, f"w{index}"),
            numpy_helper.from_array(biases, f"b{index}"),
        ]
        nodes.append(
            helper.make_node("Gemm", [name, f"w{index}", f"b{index}"], [name := f"sum{index}"], transB=1)
        )
    ends = [
        [helper.make_tensor_value_info(end, TensorProto.FLOAT, [None, int(size)])]
        for end, size in (("input", network.sizes[0]), (name, network.sizes[-1]))
    ]
    graph = helper.make_graph(nodes, "post", *ends, constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])


def against_onnx(candidates, repeats):
    sizes = [(50, 800), (50, 50), (4, 50)]
    network = network_of([(RNG.normal(0, size[1] ** -0.5, size), RNG.normal(size=size[0])) for size in sizes])
    model = WindowModel(network, Shape(design="window", window=100, horizon=50, reduction=50))
    samples, actions = RNG.random((100, 8), np.float32), RNG.random((4, candidates), np.float32)
    windows = np.tile(samples, (candidates, 1, 1))
    windows[:, -1, ACTION] = actions.T
    session, feed = onnx_session(network), {"input": windows.reshape(candidates, -1)}
    np.testing.assert_allclose(model.predict(samples, actions)[0].T, session.run(None, feed)[0], atol=1e-4)
    ours = median_ms(lambda: model.predict(samples, actions), repeats)
    return ours, median_ms(lambda: session.run(None, feed), repeats)


def in_torch(network):
    layers = [(torch.tensor(weights), torch.tensor(biases)) for weights, biases in network.layers()]

    def forward(values):
        for weights, biases in layers[:-1]:
            values = torch.nn.functional.linear(values, weights, biases).relu_()
        return torch.nn.functional.linear(values, *layers[-1])

    inputs = RNG.random((8, network.sizes[0]), np.float32)
    np.testing.assert_allclose(forward(torch.tensor(inputs)), network(inputs.T.copy()).T, atol=1e-3)
    return forward


def against_mppi():
    planner, state = LearnedMpc(RULES, RNG), incoming_puck(RULES)
    model, rounds = step_model_of(load_learned(None, "dynamics", RULES)), planner.work_cap
    drive, slide = in_torch(model.drive), in_torch(model.slide)
    speeds, axes = (torch.tensor(pair).expand(rounds * LANES, 2) for pair in (RULES.top_speed, (0.0, 1.0)))

    def dynamics(states, targets):
        gap = targets - states[:, 4:6]
        turn = gap.sign()
        pushed = (
            turn * drive(torch.stack([gap.abs().sqrt(), turn * states[:, 6:], speeds, axes], dim=2))[..., 0]
        )
        return states + STEP_S * torch.cat(
            [states[:, 2:4], slide(states[:, :4]), states[:, 6:], pushed], dim=1
        )

    def cost(states, targets):
        return (states[:, :2] - states[:, 4:6]).square().sum(dim=1)

    peer = MPPI(dynamics, cost, 8, 0.01 * torch.eye(2), num_samples=rounds * LANES, horizon=STEPS)
    ours, start = median_ms(lambda: planner.plan(state, Budget(rounds)), 300), torch.tensor(state[:8]).float()
    assert planner.diagnostics["candidates"]
    with torch.inference_mode():
        return f"{rounds * LANES:,} paths of {STEPS} steps", ours, median_ms(lambda: peer.command(start), 50)


def main():
    torch.set_num_threads(1)
    paths, *mppi = against_mppi()
    rows = [
        ("800-50-50-4, one prediction", "ONNX Runtime", *against_onnx(1, 5000)),
        ("800-50-50-4, 4,096 candidates", "ONNX Runtime", *against_onnx(4096, 200)),
        (f"`learned_mpc`, {paths}", "pytorch-mppi", *mppi),
    ]
    print("| what | quadgame (ms) | peer | peer (ms) | times faster |\n|---|---|---|---|---|")
    for what, peer, ours, theirs in rows:
        print(f"| {what} | {ours:.4f} | {peer} | {theirs:.4f} | {theirs / ours:.1f} |")
    policy, state = Selfplay(RULES, RNG), incoming_puck(RULES)
    print(
        f"| `selfplay`, one decision | {median_ms(lambda: policy.plan(state, Budget(0)), 5000):.4f} | | | |"
    )


if __name__ == "__main__":
    main()
