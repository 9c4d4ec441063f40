"""`quadgame run`."""

import argparse
import contextlib
import json
import math
from pathlib import Path

from quadgame.cli.arguments import add_config, add_json, overrides_from, positive_number
from quadgame.daemon.control_client import own_socket
from quadgame.daemon.status_text import status_report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config(parser)
    parser.add_argument("--mock", action="store_true", help="emulate every device, and arm")
    parser.add_argument("--arm", action="store_true", help="arm once, as soon as the checks pass")
    parser.add_argument(
        "--duration",
        type=positive_number,
        default=math.inf,
        metavar="S",
        help="play this long, land and exit",
    )
    logs = parser.add_mutually_exclusive_group()
    logs.add_argument(
        "--log-per-game", action="store_true", help="one log for each game, and none while idle"
    )
    logs.add_argument(
        "--log", type=Path, metavar="FILE", help="the session log (default: a new one in logs/)"
    )
    parser.add_argument(
        "--socket", type=Path, default=own_socket(), metavar="PATH", help="the control socket"
    )
    add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    from quadgame.daemon.desk import RunOptions
    from quadgame.daemon.session import run_daemon

    overrides = overrides_from(arguments)
    if arguments.log or arguments.log_per_game:
        choice = f"log_per_game={json.dumps(arguments.log_per_game)}"
        overrides = overrides._replace(assignments=[choice, *overrides.assignments])
    if arguments.mock:
        overrides = overrides._replace(assignments=[*overrides.assignments, "mock=true"])
    arm = arguments.arm or arguments.mock
    summary = run_daemon(
        RunOptions(
            arguments.config,
            overrides,
            arguments.socket,
            arguments.log,
            arm,
            arguments.duration,
        )
    )
    with contextlib.suppress(OSError):  # the terminal may have closed
        print(json.dumps(summary) if arguments.json else status_report(summary), flush=True)
    return 1 if summary["fault"] else 0
