"""`quadgame bridge`: publish a mocap source for a daemon, here or on another computer, Windows included."""

import argparse
import signal
import sys
import threading
from pathlib import Path

from pydantic import ValidationError

from quadgame.daemon.yaml_file import Document, problems_in
from quadgame.drivers.mocap.api import MocapSettings
from quadgame.drivers.mocap.bridge import Bridge, Job
from quadgame.drivers.mocap.keys import public_key
from quadgame.drivers.mocap.registry import SOURCES, find_source


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("driver", choices=SOURCES)
    parser.add_argument(
        "source", metavar="SOURCE", help="the server's host:port; for vicon_udp, where to listen; or a file"
    )
    parser.add_argument(
        "--bind", default="tcp://127.0.0.1:5556", metavar="ENDPOINT", help="where to publish (%(default)s)"
    )
    parser.add_argument("--key", type=Path, metavar="FILE", help="use this CURVE key, made if it is missing")
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="a setting of the source, such as units=mm",
    )


def source_from(driver: str, source: str, assignments: list[str]) -> MocapSettings:
    """`source` is the value of the first setting that the driver adds to the common ones."""
    kind, document = find_source(driver), Document(b"{}", "quadgame")
    own_keys = (key for key in kind.model_fields if key not in MocapSettings.model_fields)
    document.assign((next(own_keys, "connect"),), source, source)
    for assignment in assignments:
        document.assign_text(assignment.removeprefix("mocap."))
    try:
        settings = kind.model_validate(document.data | {"driver": driver})
    except ValidationError as error:
        document.problems += problems_in(error)
    document.raise_problems()
    return settings


def run(arguments: argparse.Namespace) -> int:
    source = source_from(arguments.driver, arguments.source, arguments.set).prepared(Path())
    if arguments.key:
        print(f"server_key: '{public_key(arguments.key)}'", flush=True)
    elif not arguments.bind.startswith(("ipc://", "tcp://127.")):
        print("without --key, others on the network can read these poses or forge them", file=sys.stderr)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # unwinds like Ctrl-C, which ends the reader
    return Bridge(Job.of(source, arguments.bind, key=arguments.key, report_gaps=True)).run(threading.Event())
