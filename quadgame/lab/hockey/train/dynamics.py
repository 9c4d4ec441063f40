"""`quadgame train dynamics`."""

import argparse
from typing import Any

from pydantic import ValidationError

from quadgame.config.schema import Config
from quadgame.errors import InputError
from quadgame.lab.hockey.train.training_run import TrainingRun, add_any_table, add_sizes, within
from quadgame.planners.hockey.models import MAX_FRAMES, Shape

_WINDOW_FLAGS = {"window": 100, "horizon": 50, "reduction": None, "planned": 0}  # with their defaults


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_any_table(parser)
    add_sizes(parser, "per robot; default: 1,000,000", "default: 6,000", "default: by network")
    window, frames = parser.add_argument_group("a window model, as in the post"), within(1, MAX_FRAMES)
    window.add_argument("--window", type=frames, metavar="N", help="past frames that it reads (default: 100)")
    window.add_argument(
        "--horizon", type=frames, metavar="N", help="frames that it looks ahead (default: 50)"
    )
    window.add_argument(
        "--reduction", type=frames, metavar="N", help="predict every N-th (default: the last)"
    )
    window.add_argument(
        "--planned",
        type=within(0, MAX_FRAMES),
        metavar="N",
        help="orders to come that it is told (default: 0)",
    )
    window.add_argument(
        "--post-table", action="store_true", help="train the post's five networks; --out gets 800-50-50-4"
    )


def train(config: Config, arguments: argparse.Namespace) -> dict[str, Any]:
    from quadgame.lab.hockey.train import dynamics_fit

    given = {flag: value for flag in _WINDOW_FLAGS if (value := getattr(arguments, flag)) is not None}
    if arguments.any_table and (given or arguments.post_table):
        raise InputError("a window model learns one table; leave --any-table out")
    run = TrainingRun(config, arguments)
    if arguments.post_table:
        if given or arguments.layers:
            raise InputError("--post-table fixes the windows and the layers; leave those flags out")
        return run.follow(dynamics_fit.post_table(run))
    if not given:
        return run.follow(dynamics_fit.step_model(run))
    values: dict[str, Any] = _WINDOW_FLAGS | given
    try:
        shape = Shape(design="window", **values | {"reduction": values["reduction"] or values["horizon"]})
    except ValidationError as error:
        raise InputError(f"{error.errors()[0]['ctx']['error']}; change one of the two") from None
    return run.follow(dynamics_fit.window_model(run, shape))
