"""`quadgame view`."""

import argparse
import json
from pathlib import Path

from quadgame.cli.arguments import add_json, add_overrides, overrides_from, results_only
from quadgame.daemon.operator.client import default_sockets
from quadgame.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    what = parser.add_mutually_exclusive_group()
    what.add_argument("log", type=Path, nargs="?", metavar="LOG", help="default: the running daemon")
    what.add_argument("--socket", type=Path, metavar="PATH", help="the daemon's control socket")
    parser.add_argument("--port", type=int, default=0, metavar="N", help="on 127.0.0.1 (default: a free one)")
    add_replay(parser)
    add_json(parser)


def add_replay(parser: argparse.ArgumentParser) -> None:
    add_overrides(parser)
    parser.add_argument(
        "--trust", action="append", default=[], metavar="CODE", help="your own code, as for `replay`"
    )
    parser.epilog = "--blue, --red and --set show what another planner would have done, beside the log."


def run(arguments: argparse.Namespace) -> int:
    from quadgame.lab.viewer.live import Live
    from quadgame.lab.viewer.recorded import Recorded
    from quadgame.lab.viewer.server import Source, serving, show

    overrides = overrides_from(arguments)
    source: Source
    if arguments.log:
        source = Recorded(arguments.log, overrides, arguments.trust)
    elif any(overrides):
        raise InputError("--blue, --red and --set replay a log; name one")
    else:
        source = Live([arguments.socket] if arguments.socket else default_sockets())
    with serving(source, arguments.port) as server:
        print(json.dumps({"url": server.url}) if arguments.json else server.url, flush=True)
        with results_only():
            show(server, source)
    return 0
