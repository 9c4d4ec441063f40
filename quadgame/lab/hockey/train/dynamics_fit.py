"""Fits dynamics models, and measures them on episodes that they have not seen."""

import functools
import timeit
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from quadgame.errors import InputError
from quadgame.games.api import SIDES
from quadgame.games.hockey.layout import OWN, PUCK, VX
from quadgame.lab.hockey.train.episodes import (
    TEST,
    TRAINING,
    VALIDATION,
    Episodes,
    Indices,
    read_logs,
    simulate,
)
from quadgame.lab.hockey.train.optimiser import Batch, Regression, pick, robust_error, squared_error
from quadgame.lab.hockey.train.step_datasets import StepDatasets
from quadgame.lab.hockey.train.tables import Setup
from quadgame.lab.hockey.train.training_run import Checkpoint, TrainingRun
from quadgame.planners.hockey.models import Shape
from quadgame.planners.hockey.network import Floats, Network
from quadgame.planners.hockey.step_model import StepModel
from quadgame.planners.hockey.windows import ACTION, ORDER, POSITIONS, WindowModel, samples_of

# Window, horizon, reduction and hidden layers.
POST_NETWORKS = (
    (100, 50, 50, [150]),
    (100, 50, 50, [50, 50]),
    (100, 50, 10, [150]),
    (200, 200, 50, [150]),
    (200, 200, 50, [100, 100]),
)
_POST_CHOICE = 1

_STEP_LAYERS = {"drive": [12, 12], "slide": [8], "wall": [16], "hit": [16], "opponent": [96, 96]}
_SAMPLES, _STEPS = 1_000_000, 6000
_TABLES = 9  # with --any-table
_STEP_RATE, _WINDOW_RATE = 1e-2, 1e-3
_RANDOM_ORDERS_PER_S = 0.5
_MOST_MOMENTS, _MEASURED_MOMENTS = 1_000_000, 20_000
_FEWEST_CASES = 30
_AHEAD_S = 0.25


def _record(run: TrainingRun, setup: Setup | None = None, share: float = 1.0) -> Episodes:
    arguments = run.arguments
    if arguments.logs:
        episodes = read_logs(run, SIDES)
    else:
        players = run.lineup([side for side in SIDES if getattr(arguments, side)])
        samples, setup = round(share * (arguments.samples or _SAMPLES)), setup or run.setups(1, exact=True)[0]
        episodes = simulate(run, setup, players, SIDES, samples, _RANDOM_ORDERS_PER_S)
    for name, count in (("samples", len(episodes.rows)), ("episodes", len(episodes.starts))):
        run.summary[name] = run.summary.get(name, 0) + count
    return episodes


def _some(run: TrainingRun, moments: Indices, most: int) -> Indices:
    return np.sort(run.rng.choice(moments, most)) if len(moments) > most else moments


def _errors(
    run: TrainingRun, rows: Floats, moments: Indices, frames: int, predicted: Floats
) -> dict[str, float]:
    """Mean distances between the positions predicted for so many frames on and those recorded."""
    now, later, seconds = rows[moments], rows[moments + frames], frames / run.rules.frame_rate_hz
    errors = {"ahead_ms": round(1000 * seconds, 1)}
    for name, first, guess in (("puck", PUCK, predicted[:, :2]), ("mallet", OWN, predicted[:, 2:])):
        place, velocity = slice(first, first + VX), slice(first + VX, first + 4)
        for label, where in (
            (name, guess),
            (f"{name}_constant_velocity", now[:, place] + seconds * now[:, velocity]),
        ):
            errors[f"{label}_mm"] = round(
                1000 * float(np.linalg.norm(where - later[:, place], axis=1).mean()), 1
            )
    return errors


def step_model(run: TrainingRun) -> Iterator[Checkpoint]:
    setups, networks, by_table = run.setups(_TABLES if run.span else 1, exact=True), {}, []
    for setup in reversed(setups):  # the configured table comes last, and the model is tested on it
        episodes = _record(run, setup, setup.rules.frame_rate_hz / run.rules.frame_rate_hz / len(setups))
        datasets = StepDatasets(episodes, setup.rules)
        moments = episodes.moments(TRAINING, *datasets.margins)
        by_table.append(datasets.at(_some(run, moments, _MOST_MOMENTS // len(setups))))
    frames = max(round(_AHEAD_S * run.rules.frame_rate_hz), 1)
    tested = _some(run, episodes.moments(TEST, datasets.margins[0], frames), _MEASURED_MOMENTS)
    fits = {}
    for part in by_table[0]:
        inputs, labels = map(np.hstack, zip(*(cases[part] for cases in by_table), strict=True))
        if (count := inputs.shape[1]) < _FEWEST_CASES:
            raise InputError(f"the play holds only {count} clean cases for the network '{part}'; record more")
        hidden, steps = run.arguments.layers or _STEP_LAYERS[part], run.arguments.steps or _STEPS
        every = np.arange(count)
        regression = Regression(pick(inputs.T.copy(), labels.T.copy()), every, hidden, robust_error, run.rng)
        networks[part] = regression.network()
        fits[part] = regression.stages(run, f"the network '{part}'", every, steps, _STEP_RATE)
    for part, stages in fits.items():
        for networks[part] in stages:
            yield Shape(design="step"), networks
    predicted = datasets.predict(StepModel(**networks), tested, frames)
    run.summary |= _errors(run, episodes.rows, tested, frames, predicted)


def window_batch(episodes: Episodes, shape: Shape, moments: Indices) -> Batch:
    """The post's inputs, then any planned actions; and how far the positions have moved by each kept frame.

    That is the running sum of the differences, taken at every n-th entry, with none left out.
    """
    past = samples_of(episodes.windows(shape.window)[moments - shape.window + 1])
    kept = np.arange(shape.reduction, shape.horizon + 1, shape.reduction)
    moves = samples_of(episodes.rows[moments[:, None] + kept])[..., POSITIONS] - past[:, -1:, POSITIONS]
    inputs = past.reshape(len(moments), -1)
    if shape.planned:
        planned = episodes.rows[moments[:, None] + np.arange(shape.planned) * shape.horizon // shape.planned]
        planned[..., :ORDER] = episodes.rows[moments, None, :ORDER]  # the way to go counts from here
        inputs = np.hstack([inputs, samples_of(planned)[..., ACTION].reshape(len(moments), -1)])
    return inputs, moves.reshape(len(moments), -1)


def _fit_window(
    run: TrainingRun,
    episodes: Episodes,
    shape: Shape,
    hidden: Sequence[int],
    report: Callable[[dict[str, Any]], None],
) -> Iterator[Checkpoint]:
    batch = functools.partial(window_batch, episodes, shape)
    parts = {
        part: episodes.moments(part, shape.window - 1, shape.horizon) for part in (TRAINING, VALIDATION, TEST)
    }
    label = f"window {shape.window}, hidden {hidden}"
    regression = Regression(batch, parts[TRAINING], hidden, squared_error, run.rng)
    for network in regression.stages(
        run, label, parts[TRAINING], run.arguments.steps or _STEPS, _WINDOW_RATE
    ):
        yield shape, {"dynamics": network}
    result: dict[str, Any] = {
        "network": "-".join(map(str, network.sizes)),
        "parameters": len(network.parameters),
    }
    for part, name in ((TRAINING, "training"), (VALIDATION, "validation"), (TEST, "test")):
        moments = _some(run, parts[part], _MEASURED_MOMENTS)
        moves, truth = _moves(network, batch, moments)
        result[f"{name}_mse_m2"] = float(f"{np.mean((moves - truth) ** 2):.3g}")
    predicted = samples_of(episodes.rows[moments])[:, POSITIONS] + moves[:, -4:]
    result |= _errors(run, episodes.rows, moments, shape.horizon, predicted)
    model, samples = WindowModel(network, shape), samples_of(episodes.rows[: shape.window])
    times = timeit.repeat(
        functools.partial(model.predict, samples, samples[-1, ACTION, None]), number=1, repeat=200
    )
    report(result | {"latency_ms": round(1000 * float(np.median(times)), 4)})


def _moves(network: Network, batch: Callable[[Indices], Batch], moments: Indices) -> Batch:
    """As predicted, and as recorded."""
    batches = map(batch, np.array_split(moments, len(moments) // 1000 + 1))
    predicted, recorded = zip(
        *((network(inputs.T.copy()).T, labels) for inputs, labels in batches), strict=True
    )
    return np.vstack(predicted), np.vstack(recorded)


def window_model(run: TrainingRun, shape: Shape) -> Iterator[Checkpoint]:
    hidden = run.arguments.layers or POST_NETWORKS[_POST_CHOICE][-1]
    yield from _fit_window(run, _record(run), shape, hidden, run.summary.update)


def post_table(run: TrainingRun) -> Iterator[Checkpoint]:
    episodes, finished = _record(run), []
    rows: list[dict[str, Any]] = []
    for window, horizon, reduction, hidden in POST_NETWORKS:
        shape = Shape(design="window", window=window, horizon=horizon, reduction=reduction)
        for checkpoint in _fit_window(run, episodes, shape, hidden, rows.append):
            yield checkpoint
        finished.append(checkpoint)
    lines = [list(rows[0]), ["---"] * len(rows[0]), *(row.values() for row in rows)]
    text = "".join(f"\n| {' | '.join(map(str, line))} |" for line in lines)
    run.summary["table"] = rows if run.arguments.json else text
    yield finished[_POST_CHOICE]
