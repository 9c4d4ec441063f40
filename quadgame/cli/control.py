"""The commands that talk to a running daemon."""

import argparse
import json
import select
import sys
from pathlib import Path

from quadgame.cli.arguments import add_json
from quadgame.daemon import keys
from quadgame.daemon.control_client import Call, NoDaemonError, all_sockets, default_sockets
from quadgame.daemon.status_text import status_report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--socket", type=Path, metavar="PATH", help="the daemon's control socket")
    if parser.prog.endswith("status"):
        parser.add_argument("--watch", action="store_true", help=f"keep showing it; {keys.HINT}")
    elif parser.prog.endswith("score"):
        parser.add_argument("side", choices=("blue", "red"))
        parser.add_argument("points", type=int, help="to add, such as 1 or -1")
    add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    command = arguments.command + (f" {arguments.side} {arguments.points}" if "side" in arguments else "")
    try:
        calls = _call(command, arguments.socket)
        if getattr(arguments, "watch", False):
            _watch(calls[0])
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


def _watch(call: Call) -> None:
    """Until Ctrl-C, or the daemon is gone."""
    with keys.single_keys() as has_keys:
        while True:
            reply = call.reply()
            text = status_report(reply) if "state" in reply else reply["messages"][0]
            print(
                f"\x1b[H\x1b[J{text}\n\n{keys.HINT * has_keys}" if sys.stdout.isatty() else text, flush=True
            )
            pressed = select.select([0] if has_keys else [], [], [], 0.25)[0]
            # The short timeout keeps the keys alive while the daemon is frozen.
            call = Call(call.path, (pressed and keys.read_command()) or "status", timeout_s=0.5)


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
