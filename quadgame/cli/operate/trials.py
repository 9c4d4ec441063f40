"""`quadgame trials`."""

import argparse
import json
import shlex
import sys
from pathlib import Path

from quadgame.cli.arguments import add_json, add_set
from quadgame.lab.trials.plan import load_series
from quadgame.lab.trials.series import run_series


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("plan", type=Path, metavar="PLAN", help="a YAML file; the logs go beside it")
    parser.add_argument("--mock", action="store_true", help="emulate every device, and arm each trial")
    add_set(parser, "change a key of the configuration")
    add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    series = load_series(arguments.plan, [*arguments.set, *["mock=true"] * arguments.mock])
    progress = run_series(series, arm_itself=arguments.mock)
    done, total, folder = len(progress.complete), series.plan.trials, str(series.log_folder)
    if progress.stopped_by:
        print(f"{progress.stopped_by}. The same command goes on from here", file=sys.stderr)
    if arguments.json:
        print(json.dumps({"trials": total, "complete": done, "aborted": progress.aborted, "folder": folder}))
    else:
        print(f"{done} of {total} trials are complete; aborted tries: {len(progress.aborted)}")
        print(f"for the results: quadgame compare {shlex.quote(folder)}")
    return 1 if progress.stopped_by else 0
