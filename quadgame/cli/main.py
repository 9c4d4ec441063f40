"""The `quadgame` command.

Only the chosen command's module is imported, and argparse does the parsing, so that `estop` is quick.
"""

import argparse
import importlib
import os
import sys

from quadgame.errors import InputError

# name: (module, help). A module has `add_arguments(parser)` and `run(arguments) -> exit status`.
COMMANDS = {
    "run": ("run", "run the daemon"),
    "status": ("control", "show what the daemon is doing"),
    "arm": ("control", "start a game, if every check passes"),
    "pause": ("control", "hold the robots where they are"),
    "resume": ("control", "play on after a hold"),
    "stop": ("control", "land or park; the daemon keeps running"),
    "estop": ("control", "cut the motors at once, even in the air"),
    "reset": ("control", "clear a latched fault; never arms"),
    "reload": ("control", "read the configuration again and swap planners"),
    "score": ("control", "correct the score"),
    "check": ("check", "validate a configuration"),
    "init": ("init", "copy a shipped configuration"),
    "install-service": ("install_service", "install the systemd unit, its user and a first configuration"),
    "replay": ("replay", "run a log through the core and planners again"),
    "view": ("view", "watch the running daemon, or a log, in a browser"),
    "report": ("report", "turn a log into one HTML file"),
    "export": ("export", "turn a log into CSV or MCAP"),
    "bridge": ("bridge", "publish a mocap source or a recording as pose messages"),
    "calibrate": ("calibrate", "fit lag and physics to a log or a recording"),
    "match": ("match", "play simulated games, faster than real time"),
    "train": ("train", "learn a model"),
    "trials": ("trials", "play a planned series of games, or go on with one"),
    "compare": ("compare", "statistics and figures over logged games"),
}


def main() -> int:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # results and timing must not depend on a thread pool
    parser = argparse.ArgumentParser(prog="quadgame", description="Play games on real robots.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (module_name, summary) in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if sys.argv[1:2] == [name]:
            module = importlib.import_module(f"quadgame.cli.{module_name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    arguments = parser.parse_args()
    try:
        return int(arguments.run(arguments))
    except InputError as error:
        print(error, file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
