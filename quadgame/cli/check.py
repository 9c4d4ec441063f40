"""`quadgame check`."""

import argparse
import json

from quadgame.cli.arguments import add_config, add_json, config_from, results_only
from quadgame.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config(parser)
    add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    from quadgame.lab.check import check_parts

    try:
        config = config_from(arguments)
        with results_only():
            warnings = check_parts(config)
    except InputError as error:
        if arguments.json:
            print(json.dumps({"ok": False, "problems": str(error).splitlines()}))
        raise
    if arguments.json:
        print(json.dumps({"ok": True, "warnings": warnings, "config": config.as_data()}))
    else:
        players = ", ".join(f"{side} {spec.name}" for side, spec in config.planners.items())
        print(*(f"warning: {warning}\n" for warning in warnings), sep="", end="")
        print(f"{arguments.config} is valid: {config.game}, {players or 'tracking only'}")
    return 0
