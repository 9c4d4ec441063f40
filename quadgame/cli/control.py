"""The commands that talk to a running daemon."""

import argparse
import json
import sys
from pathlib import Path

from quadgame.cli.arguments import add_json
from quadgame.daemon.control_client import Call, NoDaemonError, all_sockets, default_sockets
from quadgame.daemon.status_text import status_report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--socket", type=Path, metavar="PATH", help="the daemon's control socket")
    add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    try:
        calls = _call(arguments.command, arguments.socket)
    except NoDaemonError as error:
        print(error, file=sys.stderr)
        if arguments.json:
            print(json.dumps({"ok": False, "messages": [str(error)]}))
        return 1
    replies = [call.reply() | {"socket": str(call.path)} for call in calls]
    ok = all(reply["ok"] for reply in replies)
    for reply in replies:
        if not reply["ok"]:
            print(f"{arguments.command} failed:", *reply["messages"], sep="\n  ", file=sys.stderr)
        elif arguments.command == "status" and not arguments.json:
            print(status_report(reply))
        elif not arguments.json:
            print(*reply["messages"], f"{reply['socket']}: {reply['state']}", sep="\n")
    if arguments.json:
        print(json.dumps(replies[0] | {"ok": ok, "sockets": [reply["socket"] for reply in replies]}))
    return 0 if ok else 1


def _call(command: str, socket: Path | None) -> list[Call]:
    timeout_s = 600.0 if command == "reload" else 10.0
    candidates = [socket] if socket else (command == "estop" and all_sockets()) or default_sockets()
    calls, errors = [], []
    for path in candidates:
        try:
            calls.append(Call(path, command, timeout_s))
        except NoDaemonError as error:
            errors.append(str(error))
        if calls and command != "estop":
            break
    if not calls:
        raise NoDaemonError("\n".join(errors))
    return calls
