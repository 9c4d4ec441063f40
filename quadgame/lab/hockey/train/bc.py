"""`quadgame train bc`."""

import argparse
from typing import Any

from quadgame.config.schema import Config
from quadgame.errors import InputError
from quadgame.games.api import SIDES
from quadgame.lab.hockey.train.training_run import TrainingRun, add_any_table, add_sizes, within


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Blue's planner is the teacher, and red's its opponent."
    parser.add_argument(
        "--preset", choices=["senses", "post"], default="senses", help="the network (default: %(default)s)"
    )
    parser.add_argument(
        "--dagger",
        type=within(0, 100),
        metavar="N",
        help="rounds in which the clone plays and the teacher corrects it; 0 is plain cloning (default: 5)",
    )
    parser.add_argument(
        "--side", choices=SIDES, default="blue", help="whose play in the logs (default: blue)"
    )
    add_any_table(parser)
    add_sizes(parser, "default: 320,000", "default: 40,000", "default: 128 128, or the post's 100 100")


def train(config: Config, arguments: argparse.Namespace) -> dict[str, Any]:
    from quadgame.lab.hockey.train import cloning

    plain = arguments.logs or arguments.preset == "post"
    if plain and arguments.dagger:
        raise InputError("--from and --preset post are for plain cloning; leave --dagger out")
    if (plain or arguments.dagger == 0) and arguments.any_table:
        raise InputError("plain cloning learns one table; leave --any-table out")
    if not arguments.logs and "blue" not in config.planners:
        raise InputError("blue has no planner to clone; name one with --blue, or a log with --from")
    run = TrainingRun(config, arguments)
    return run.follow(cloning.plain(run) if plain or arguments.dagger == 0 else cloning.dagger(run))
