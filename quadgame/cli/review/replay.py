"""`quadgame replay`."""

import argparse
import json
from dataclasses import asdict
from pathlib import Path

from quadgame.cli.arguments import add_json, add_overrides, overrides_from, results_only


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("log", type=Path, metavar="LOG")
    add_overrides(parser)
    parser.add_argument(
        "--trust",
        action="append",
        default=[],
        metavar="CODE",
        help="your own planner or features (file.py:Name), to run wherever the log used them",
    )
    add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    from quadgame.lab.replay import replay

    with results_only():
        result = replay(arguments.log, overrides_from(arguments), arguments.trust)
    if arguments.json:
        differences = [difference._asdict() for difference in result.first_differences]
        print(json.dumps(asdict(result) | {"first_differences": differences}))
    else:
        verdict = f"{result.differing} differ" if result.differing else "identical"
        print(
            f"{result.ticks} ticks: {verdict}. "
            f"{result.plans_rerun} plans run again, {result.plans_differing} differ."
        )
        for note in result.notes:
            print(f"note: {note}")
        for time, tick, side, what, recorded, replayed in result.first_differences:
            print(f"  {time:8.3f} s  tick {tick}  {side} {what}: was {recorded}, now {replayed}")
    return 1 if result.differing or result.damaged else 0
