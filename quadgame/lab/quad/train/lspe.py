"""`quadgame train lspe`."""

import argparse
import functools
import itertools
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from quadgame.config.schema import Config
from quadgame.errors import InputError
from quadgame.games.api import SIDES
from quadgame.games.quad.rules import QuadRules
from quadgame.lab.checkpoint import CheckpointFile
from quadgame.lab.figures import check_figure_path, save_figure
from quadgame.lab.quad.simulated_game import made_abstract
from quadgame.lab.quad.train.lspe_logs import read_flights
from quadgame.lab.quad.train.policy_iteration import Iteration, TrainingSetup, iterate
from quadgame.planners.quad.disturbances import Disturbances
from quadgame.planners.quad.evaluation import REGULARISATION
from quadgame.planners.quad.plant_fit import GAIN, plant_constants
from quadgame.planners.quad.value_model import ValueModel

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--side", choices=SIDES, default="blue", help="whose model it is (default: blue)")
    parser.add_argument("--abstract", action="store_true", help="in the paper's game: no shield, no lag")
    parser.add_argument("--features", metavar="SET", help="standard (default), paper, or FILE.py:function")
    parser.add_argument("--model", metavar="MODEL", help="improve this one, rather than start from nothing")
    parser.add_argument("--iterations", type=int, default=30, metavar="N", help="default: %(default)s")
    parser.add_argument(
        "--games", type=int, default=768, metavar="N", help="in each one (default: %(default)s)"
    )
    parser.add_argument("--discount", type=float, help="default: the rules'")
    parser.add_argument("--regularisation", type=float, default=REGULARISATION, help="default: %(default)s")
    parser.add_argument(
        "--plot", type=Path, metavar="FILE", help="the convergence plot (default: beside --out)"
    )


def train(config: Config, arguments: argparse.Namespace) -> dict[str, Any]:
    _check(arguments)
    plot = arguments.plot or arguments.out.with_name(f"{arguments.out.stem}-convergence.png")
    check_figure_path(plot, arguments.force, arguments.inputs)
    if plot.resolve() == arguments.out.resolve():
        raise InputError(f"--plot and --out both name {plot}; give each its own file")
    config = made_abstract(config) if arguments.abstract else config
    rules = cast(QuadRules, config.rules.seen_by(arguments.side))
    if arguments.model:
        model = ValueModel.load(arguments.model, arguments.features, rules).changed(rules=rules)
    else:
        model = ValueModel.blank(rules, arguments.features or "standard")
    flights, summary = None, {}
    if arguments.logs:
        flights = read_flights(arguments.logs, arguments.side, rules, np.random.default_rng(arguments.seed))
        model = model.changed(response=flights.response)
        summary = {
            "logged_steps": flights.steps,
            "gains": flights.response[:, GAIN].round(3).tolist(),
            "wind": plant_constants(rules, flights.response).wind.round(4).tolist(),
            "disturbance_probabilities": flights.disturbances.probabilities.round(3).tolist(),
        }
    other_side = SIDES[1 - SIDES.index(arguments.side)]
    setup = TrainingSetup(
        config,
        arguments.side,
        # The stand-in plays for the built-in cost, and for nothing else.
        bool(getattr(arguments, other_side) or rules.costs.function or rules.capture),
        flights.disturbances if flights else Disturbances(rules),
        flights,
        arguments.games,
        arguments.discount or rules.discount,
        arguments.regularisation,
        arguments.seed,
    )
    history: list[Iteration] = []
    checkpoint, best = CheckpointFile(arguments.out), 0
    iterations = itertools.islice(iterate(model, setup, arguments.workers), arguments.iterations + 1)
    try:
        for number, iteration in enumerate(iterations):
            history.append(iteration)
            best = int(np.nanargmin([each.cost for each in history]))
            if best == number:
                checkpoint.update(iteration.model.save)
            progress = f"discount {iteration.model.discount:.3f}, mean cost {iteration.cost:.4f}"
            print(f"iteration {number}/{arguments.iterations}: {progress}", file=sys.stderr)
    except KeyboardInterrupt:
        checkpoint.announce()
        raise
    checkpoint.finish(history[best].model.save, arguments.force)
    save_figure(functools.partial(_draw, history, best), plot, force=arguments.force)
    costs = {"first_cost": round(history[0].cost, 4), "best_cost": round(history[best].cost, 4)}
    return {"plot": str(plot), "best_iteration": best, **costs, **summary}


def _check(arguments: argparse.Namespace) -> None:
    if arguments.iterations < 1 or arguments.games < 1:
        raise InputError("--iterations and --games must be 1 or more")
    if arguments.discount is not None and not 0 < arguments.discount < 1:
        raise InputError(f"--discount must lie between 0 and 1, not {arguments.discount}")
    if not 0 < arguments.regularisation < np.inf:
        raise InputError(f"--regularisation must be above 0, not {arguments.regularisation}")


def _draw(history: list[Iteration], best: int, figure: "Figure") -> None:
    costs, weights, steps = figure.subplots(1, 3)
    path = np.array([iteration.model.weights for iteration in history])
    costs.plot([iteration.cost for iteration in history])
    costs.plot(best, history[best].cost, "o", label="kept")
    costs.set(xlabel="iteration", title="Mean cost of the trial games")
    costs.legend()
    weights.plot(path[:, np.argsort(-abs(path[best]))[:12]])
    weights.set(xlabel="iteration", title="The largest weights in r")
    steps.semilogy(range(1, len(path)), np.linalg.norm(np.diff(path, axis=0), axis=1))
    steps.set(xlabel="iteration", title="Change in r")
