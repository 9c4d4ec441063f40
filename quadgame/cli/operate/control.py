"""The commands that talk to a running daemon."""

import argparse
import contextlib
import json
import select
import sys
from pathlib import Path

from quadgame.cli.arguments import add_json
from quadgame.daemon.operator import keys
from quadgame.daemon.operator.client import Call, NoDaemonError, all_sockets, default_sockets, is_listening
from quadgame.daemon.operator.status_text import status_report

_FOR_ALL = ("estop", "stop", "pause")  # without --socket, these reach every daemon ...
_FOR_ONE = ("arm", "resume")  # ... and these, which set robots moving, need there to be only one
_AT_REST = ("idle", "stopped", "fault")
_WATCH_TIMEOUT_S = 0.5  # short, so that the keys still work while the daemon is frozen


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
        calls = _call(command, arguments.socket, 600.0 if command == "reload" else 10.0)
        if getattr(arguments, "watch", False):
            _watch(calls[0], arguments.socket)
    except NoDaemonError as error:
        print(error, file=sys.stderr)
        if arguments.json:
            print(json.dumps({"ok": False, "messages": [str(error)]}))
        return 1
    replies = [call.reply() | {"socket": str(call.path)} for call in calls]
    if command == "pause" and any(reply["ok"] for reply in replies):  # an idle daemon's refusal is no failure
        replies = [reply for reply in replies if reply.get("state") not in _AT_REST]
    ok = all(reply["ok"] for reply in replies)
    for reply in replies:
        if not reply["ok"]:
            print(
                f"{arguments.command} failed at {reply['socket']}:",
                *reply["messages"],
                sep="\n  ",
                file=sys.stderr,
            )
        elif arguments.command == "status" and not arguments.json:
            print(status_report(reply))
        elif not arguments.json:
            print(*reply["messages"], f"{reply['socket']}: {reply['state']}", sep="\n")
    if arguments.json:
        print(json.dumps(replies[0] | {"ok": ok, "sockets": [reply["socket"] for reply in replies]}))
    return 0 if ok else 1


def _watch(call: Call, socket: Path | None) -> None:
    """Shows the status and takes the operator's keys, until Ctrl-C or until the daemon is gone."""
    refusals: list[str] = []
    with contextlib.closing(keys.Keyboard()) as keyboard:
        while True:
            reply, has_keys = call.reply(), keyboard.claim()
            text = "\n".join([status_report(reply) if "state" in reply else reply["messages"][0], *refusals])
            print(
                f"\x1b[H\x1b[J{text}\n\n{keys.HINT * has_keys}" if sys.stdout.isatty() else text, flush=True
            )
            with contextlib.suppress(EOFError):
                pressed = select.select([0] * has_keys, [], [], 0.25)[0]
                if command := keyboard.read_command() if pressed else keyboard.due_command():
                    refusals = _obey_key(command, socket)
            call = Call(call.path, "status", _WATCH_TIMEOUT_S)


def _obey_key(command: str, socket: Path | None) -> list[str]:
    """Returns the reasons for a refusal."""
    try:
        calls = _call(command, socket, _WATCH_TIMEOUT_S)
    except NoDaemonError as error:
        return [str(error)]
    return [f"{command} refused: {reason}" for call in calls for reason in call.reply()["messages"]]


def _call(command: str, socket: Path | None, timeout_s: float) -> list[Call]:
    calls, errors = [], []
    for path in [socket] if socket else _candidates(command):
        try:
            calls.append(Call(path, command, timeout_s))
        except NoDaemonError as error:
            errors.append(str(error))
        if calls and command not in _FOR_ALL:
            break
    if not calls:
        raise NoDaemonError("\n".join(errors) or "no daemon was called; name its socket with --socket")
    return calls


def _candidates(command: str) -> list[Path]:
    if command in _FOR_ONE and len(running := list(filter(is_listening, all_sockets(other_users=False)))) > 1:
        choices = "".join(f"\n  quadgame {command} --socket {path}" for path in running)
        raise NoDaemonError(f"{len(running)} daemons are running; say which one you mean:{choices}")
    return (command in _FOR_ALL and all_sockets(other_users=True)) or default_sockets()
