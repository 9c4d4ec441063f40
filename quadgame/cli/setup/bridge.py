"""`quadgame bridge`: publish a mocap source for a daemon, here or on another computer, Windows included."""

import argparse
import signal
import sys
import threading
from pathlib import Path

from pydantic import ValidationError

from quadgame.cli.arguments import add_set
from quadgame.drivers.mocap.api import Job, MocapSettings
from quadgame.drivers.mocap.bridge.keys import public_key
from quadgame.drivers.mocap.bridge.supervisor import Bridge
from quadgame.drivers.mocap.network import is_loopback
from quadgame.errors import InputError
from quadgame.plugins import SOURCES, anchored
from quadgame.yaml_file import Document, problems_in

_DEFAULT_KEY = "~/.config/quadgame/bridge.key"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("driver", type=anchored, help=f"{', '.join(SOURCES.installed())}, or file.py:Class")
    parser.add_argument(
        "source",
        metavar="SOURCE",
        help="the server's host:port; for vicon_udp, where to listen; a camera; a file",
    )
    parser.add_argument(
        "--bind", default="tcp://127.0.0.1:5556", metavar="ENDPOINT", help="where to publish (%(default)s)"
    )
    keys = parser.add_mutually_exclusive_group()
    keys.add_argument(
        "--key",
        type=Path,
        metavar="FILE",
        help=f"the CURVE key, made if it is missing (default on a network address: {_DEFAULT_KEY})",
    )
    keys.add_argument(
        "--no-key", action="store_true", help="let anyone on the network read or forge the poses"
    )
    add_set(parser, "a setting of the source, such as units=mm")


def source_from(driver: str, source: str, assignments: list[str]) -> MocapSettings:
    """Builds a source's settings. `source` becomes the value of the driver's first key of its own."""
    kind, document = SOURCES.load(driver), Document(b"{}", "quadgame")
    if not (isinstance(kind, type) and issubclass(kind, MocapSettings)):
        raise InputError(f"'{driver}' is no source; name a subclass of MocapSettings")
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


def default_key(bind: str) -> Path | None:
    """The key's file for a bridge that other computers can reach; None for one that they cannot."""
    scheme, _, address = bind.partition("://")
    if scheme in ("ipc", bind) or is_loopback(address.rpartition(":")[0]):  # with no scheme, it cannot bind
        return None
    return Path(_DEFAULT_KEY).expanduser()


def run(arguments: argparse.Namespace) -> int:
    source = source_from(arguments.driver, arguments.source, arguments.set).prepared(Path())
    if summary := source.summary():
        print(summary, file=sys.stderr)
    key = None if arguments.no_key else arguments.key or default_key(arguments.bind)
    if key:
        print(f"server_key: '{public_key(key)}'", flush=True)
        if not arguments.key:
            print(f"using the key {key}; add the line above to the daemon's `mocap`", file=sys.stderr)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # unwinds like Ctrl-C, which ends the reader
    return Bridge(Job.of(source, arguments.bind, key=key, report_gaps=True)).run(threading.Event())
