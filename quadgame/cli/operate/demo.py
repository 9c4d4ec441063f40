"""`quadgame demo`: one emulated game, told in plain words."""

import argparse
import contextlib
import json
import signal
import subprocess
import sys
import tempfile
import time
from datetime import datetime
from pathlib import Path
from typing import Any

from quadgame.child_process import python_module
from quadgame.cli.arguments import add_json, positive_number
from quadgame.daemon.operator.client import Call, NoDaemonError
from quadgame.errors import InputError
from quadgame.files import check_output, socket_folder, unused

_FACING = "emulator.starts={blue: [-1, 1, -0.785], red: [1, -1, 2.356]}"  # x, y and yaw: mirror images
_GAME = ("quad-chase", "--blue", "mppi", "--set", _FACING)  # the arguments of `quadgame run`

_OPENING = """\
Two emulated drones start face to face, and each tries to get behind the other.
Red turns half as fast as blue, since equal drones seldom get there.
Loading. A first start compiles for about a minute."""
_STEPS = {
    "starting": "Taking off.",
    "playing": "Playing for {seconds:g} s. Ctrl-C lands early.",
    "holding": "Holding.",
    "landing": "Landing.",
}
_MEANING = """\
Mean cost is the game's score, and lower is better. A drone pays for having the other on its tail and for
being too near or too far, and it earns a negative cost while it is on the other's tail."""
_SCORE_EVERY_S = 5.0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--seconds", type=positive_number, default=30.0, metavar="S", help="of play (default: 30)"
    )
    add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    from quadgame.config.loading import Overrides
    from quadgame.lab.viewer.recorded import Recorded
    from quadgame.lab.viewer.report import write_report

    log = unused(Path(f"logs/demo-{datetime.now():%Y%m%d-%H%M%S}.qglog"))
    check_output(report := log.with_suffix(".html"), force=False)
    with contextlib.redirect_stdout(sys.stderr if arguments.json else sys.stdout):
        print(_OPENING, flush=True)
        summary = _play(log, arguments.seconds)
        write_report(Recorded(log, Overrides()), report, force=False)
        print(
            f"\n{outcome(summary)}\n{_MEANING}\n\nWatch it again in a browser: {report.absolute().as_uri()}\n"
        )
        print(_next_steps(log))
    if arguments.json:
        print(json.dumps(summary | {"report": str(report)}))
    return 1 if summary["fault"] else 0


def outcome(summary: dict[str, Any]) -> str:
    if summary["fault"]:
        return f"The game ended in a fault: {summary['fault']}."
    players = sorted(summary["players"].items(), key=lambda entry: entry[1]["mean_cost"])
    if not any(player["decisions"] for _, player in players):
        return "The game was stopped before play began."
    (best, low), (worst, high) = (
        (f"{side} ({each['planner']})", f"{each['mean_cost']:z.2f}") for side, each in players
    )
    if low == high:
        return f"A draw: {best} and {worst} both have a mean cost of {low}."
    return f"The winner is {best}, with a mean cost of {low} against {high} for {worst}."


def _next_steps(log: Path) -> str:
    steps = {
        "quadgame run hockey --play": "play air hockey against the robot",
        f"quadgame view {log} --blue greedy": "see what a simpler planner would have done",
        f"quadgame export {log} --out game.mp4": "make a video",
        "quadgame init quad game.yaml": "start a configuration of your own",
    }
    activate = f", after `. {Path(sys.prefix, 'bin/activate')}`" * (sys.prefix != sys.base_prefix)
    return "\n".join([f"Try next{activate}:", *(f"  {line}\n      {why}" for line, why in steps.items())])


def _play(log: Path, seconds: float) -> dict[str, Any]:
    """Runs a daemon, whose own messages are shown only if it fails. Returns its last status."""
    from quadgame.lab.pages import has_desktop
    from quadgame.lab.viewer.process import viewer_for

    with contextlib.ExitStack() as stack:
        socket = Path(stack.enter_context(socket_folder()), "control.sock")
        output, messages = (stack.enter_context(tempfile.TemporaryFile("w+")) for _ in range(2))
        if has_desktop():
            stack.enter_context(viewer_for(socket))
        argv = [*python_module("quadgame"), "run", *_GAME, "--mock", "--json"]
        argv += ["--duration", str(seconds), "--log", str(log), "--socket", str(socket)]
        with subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=output, stderr=messages) as daemon:
            for number in (signal.SIGINT, signal.SIGTERM):
                stack.callback(signal.signal, number, signal.signal(number, lambda *_: daemon.terminate()))
            _narrate(daemon, socket, seconds)
        output.seek(0)
        messages.seek(0)
        if not (summary := output.read()):
            raise InputError(f"{messages.read()}The game was not played.")
    return dict(json.loads(summary))


def _narrate(daemon: "subprocess.Popen[bytes]", socket: Path, seconds: float) -> None:
    state, scored_at = "", 0.0
    while daemon.poll() is None:
        time.sleep(0.25)
        with contextlib.suppress(NoDaemonError):
            status = Call(socket, "status", 2.0).reply()
            if status.get("state", state) != state:
                state, scored_at = status["state"], time.monotonic()
                if state in _STEPS:
                    print(_STEPS[state].format(seconds=seconds), flush=True)
            elif status.get("state") == "playing" and time.monotonic() - scored_at > _SCORE_EVERY_S:
                scored_at, players = time.monotonic(), status["players"].items()
                costs = (f"{side} ({each['planner']}) {each['mean_cost']:z.2f}" for side, each in players)
                print("  mean cost so far:", ", ".join(costs), flush=True)
