"""`quadgame train`."""

import argparse
import importlib
import json
import sys
from pathlib import Path

from quadgame.cli.arguments import add_config, add_json, config_from
from quadgame.cli.experiments import add_experiment, show_warnings_plainly
from quadgame.cli.simulate.inputs import inputs_of
from quadgame.errors import InputError
from quadgame.files import check_output
from quadgame.plugins import find_game, installed_games


def add_arguments(parser: argparse.ArgumentParser) -> None:
    kinds = parser.add_subparsers(dest="kind", required=True, metavar="KIND")
    games = installed_games()
    for kind, (module, summary) in {
        kind: each for game in games for kind, each in game.trainers.items()
    }.items():
        command = kinds.add_parser(kind, help=summary, description=f"Learn {summary}.")
        command.set_defaults(owner=" or ".join(game.name for game in games if kind in game.trainers))
        add_config(command)
        command.add_argument("--out", type=Path, required=True, metavar="FILE", help="the model to write")
        command.add_argument(
            "--from",
            dest="logs",
            type=Path,
            nargs="+",
            action="extend",
            default=[],
            metavar="LOG",
            help="learn from sessions",
        )
        add_experiment(command)
        add_json(command)
        if sys.argv[2:3] == [kind]:  # another kind may need a library that is not installed
            importlib.import_module(module).add_arguments(command)


def run(arguments: argparse.Namespace) -> int:
    show_warnings_plainly()
    config = config_from(arguments)
    if not (trainer := find_game(config.game).trainers.get(arguments.kind)):
        raise InputError(
            f"`train {arguments.kind}` is for {arguments.owner}, but {arguments.config} plays {config.game}"
        )
    arguments.inputs = inputs_of(arguments, config)
    check_output(arguments.out, arguments.force, arguments.inputs)
    summary = {
        "model": str(arguments.out),
        **importlib.import_module(trainer.module).train(config, arguments),
    }
    print(
        json.dumps(summary)
        if arguments.json
        else "\n".join(f"{key}: {value}" for key, value in summary.items())
    )
    return 0
