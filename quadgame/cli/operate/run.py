"""`quadgame run`."""

import argparse
import contextlib
import json
import math
import sys
from pathlib import Path

from quadgame.cli.arguments import add_config, add_json, config_from, overrides_from, positive_number
from quadgame.daemon.operator.client import own_socket
from quadgame.daemon.operator.status_text import status_report
from quadgame.errors import InputError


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
    parser.add_argument("--view", action="store_true", help="show the game in a browser")
    parser.add_argument(
        "--play", action="store_true", help="emulated air hockey in a browser: you move the red mallet"
    )
    add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    from quadgame.daemon.operator.commands import RunOptions
    from quadgame.daemon.session import run_daemon
    from quadgame.lab.viewer.process import viewer_for

    overrides = overrides_from(arguments)
    if arguments.log or arguments.log_per_game:
        choice = f"log_per_game={json.dumps(arguments.log_per_game)}"
        overrides = overrides._replace(assignments=[choice, *overrides.assignments])
    if arguments.play:
        overrides = overrides._replace(assignments=[*overrides.assignments, *_for_a_person(arguments)])
    mock = arguments.mock or arguments.play
    if mock:
        overrides = overrides._replace(assignments=[*overrides.assignments, "mock=true"])
    arm = arguments.arm or (mock and not arguments.play)  # a person starts the match from the page
    options = RunOptions(
        arguments.config, overrides, arguments.socket, arguments.log, arm, arguments.duration
    )
    with viewer_for(arguments.socket) if arguments.view or arguments.play else contextlib.nullcontext():
        summary = run_daemon(options)
    losses = list(filter(None, [*summary["save_errors"], summary["log_error"]]))
    with contextlib.suppress(OSError):  # the terminal may have closed
        print(*(f"{loss}\n" for loss in losses), sep="", end="", file=sys.stderr)
        print(json.dumps(summary) if arguments.json else status_report(summary, running=False), flush=True)
    return 1 if summary["fault"] or losses else 0


def _for_a_person(arguments: argparse.Namespace) -> list[str]:
    """The `--set` assignments that let a person move red's mallet from the viewer."""
    if not hasattr(config_from(arguments).world_settings, "hand") or arguments.red:
        raise InputError("--play gives you red's mallet in air hockey; try: quadgame run hockey --play")
    hand = f"{arguments.socket.absolute()}.hand"
    return ["players.red={body: red}", f"emulator.hand={json.dumps(hand)}"]
