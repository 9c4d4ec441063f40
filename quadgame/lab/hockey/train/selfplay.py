"""`quadgame train selfplay`."""

import argparse
from typing import Any

from quadgame.config.schema import Config
from quadgame.errors import InputError
from quadgame.lab.hockey.train.training_run import TrainingRun, add_any_table, within


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "With --from, it starts from a clone of blue in the logs. --red adds an opponent."
    start = parser.add_mutually_exclusive_group()
    start.add_argument(
        "--clone", metavar="MODEL", help="the bc model to start from (default: the shipped one)"
    )
    start.add_argument("--resume", metavar="MODEL", help="a selfplay model or checkpoint to go on from")
    parser.add_argument(
        "--iterations",
        type=within(1, 10**6),
        default=800,
        metavar="N",
        help="each plays 2.56 s on every table (default: %(default)s)",
    )
    parser.add_argument(
        "--tables", type=int, choices=[32, 64, 128, 256, 512, 1024], default=256, help="default: %(default)s"
    )
    add_any_table(parser)
    parser.set_defaults(preset="senses", side="blue", steps=None, layers=None)  # of cloning from logs


def train(config: Config, arguments: argparse.Namespace) -> dict[str, Any]:
    from quadgame.lab.hockey.train import ppo

    if arguments.logs and (arguments.clone or arguments.resume):
        raise InputError("--from, --clone and --resume each name a start; give only one")
    run = TrainingRun(config, arguments)
    return run.follow(ppo.self_play(run))
