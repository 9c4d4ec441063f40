"""`quadgame check`."""

import argparse
import json
from typing import TYPE_CHECKING

from quadgame.cli.arguments import add_config, add_json, config_from, positive_number, results_only
from quadgame.errors import InputError

if TYPE_CHECKING:
    from quadgame.daemon.core.preflight import Check


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config(parser)
    parser.add_argument(
        "--live", action="store_true", help="also listen to the mocap and robots; moves nothing"
    )
    parser.add_argument(
        "--identify", action="store_true", help="--live, then move each body by hand: finds crossed names"
    )
    parser.add_argument(
        "--wait",
        type=positive_number,
        default=8.0,
        metavar="S",
        help="how long --live waits for failures to clear (%(default)g)",
    )
    add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    from quadgame.lab.check.offline import check_parts

    table: list[Check] = []
    try:
        config = config_from(arguments)
        with results_only():
            warnings = check_parts(config)
        if arguments.live or arguments.identify:
            from quadgame.lab.check.live import check_live

            table = check_live(config, arguments.wait, arguments.identify)
    except InputError as error:
        if arguments.json:
            print(json.dumps({"ok": False, "problems": str(error).splitlines()}))
        raise
    failures = sum(check.verdict == "fail" for check in table)
    if arguments.json:
        checks = [check._asdict() for check in table]
        print(
            json.dumps(
                {"ok": not failures, "warnings": warnings, "checks": checks, "config": config.as_data()}
            )
        )
    else:
        players = ", ".join(f"{side} {spec.name}" for side, spec in config.planners.items())
        print(*(f"warning: {warning}\n" for warning in warnings), sep="", end="")
        print(f"{arguments.config} is valid: {config.game}, {players or 'tracking only'}")
        if table:
            _print_table(table)
            print(f"{failures} of {len(table)} checks failed" if failures else "no check failed")
    return 1 if failures else 0


def _print_table(table: list["Check"]) -> None:
    width = max(len(check.name) for check in table)
    for name, verdict, found, remedy in table:
        print(f"{verdict if verdict == 'pass' else verdict.upper()}  {name:<{width}}  {found}")
        if remedy:
            print(f"      {'':<{width}}  -> {remedy}")
