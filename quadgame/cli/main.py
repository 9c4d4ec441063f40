"""The `quadgame` command.

Only the chosen command's module is imported, and argparse does the parsing, so that `estop` is quick.
"""

import argparse
import contextlib
import errno
import importlib
import io
import os
import signal
import sys
from typing import TextIO

from quadgame import __version__
from quadgame.errors import InputError

# name: (module, help). A module has `add_arguments(parser)` and `run(arguments) -> exit status`.
COMMANDS = {
    "demo": ("operate.demo", "watch two emulated drones play, and learn who won"),
    "run": ("operate.run", "run the daemon"),
    "status": ("operate.control", "show what the daemon is doing"),
    "arm": ("operate.control", "start a game, if every check passes"),
    "pause": ("operate.control", "hold the robots where they are"),
    "resume": ("operate.control", "play on after a hold"),
    "stop": ("operate.control", "land or park; the daemon keeps running"),
    "estop": ("operate.control", "cut the motors at once, even in the air"),
    "reset": ("operate.control", "clear a latched fault; never arms"),
    "reload": ("operate.control", "read the configuration again and swap planners"),
    "score": ("operate.control", "correct the score"),
    "check": ("setup.check", "validate a configuration"),
    "init": ("setup.init", "copy a shipped configuration"),
    "install-service": (
        "setup.install_service",
        "install the systemd unit, its user and a first configuration",
    ),
    "replay": ("review.replay", "run a log through the core and planners again"),
    "view": ("review.view", "watch the running daemon, or a log, in a browser"),
    "report": ("review.report", "turn a log into one HTML file"),
    "export": ("review.export", "turn a log into CSV, MCAP or a video"),
    "bridge": ("setup.bridge", "publish a mocap source or a recording as pose messages"),
    "calibrate": ("setup.calibrate", "fit lag and physics to a log or a recording"),
    "calibrate-camera": ("setup.calibrate_camera", "show a camera its table, puck and mallets"),
    "match": ("simulate.match", "play simulated games, faster than real time"),
    "train": ("simulate.train", "learn a model"),
    "trials": ("operate.trials", "play a planned series of games, or go on with one"),
    "compare": ("review.compare", "statistics and figures over logged games"),
}


def main() -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a file's name need not be valid text
    try:
        status = _run_command()
    except InputError as error:
        status = _complain(str(error))
    except UnicodeEncodeError as error:
        near = error.object[max(error.start - 40, 0) : error.end + 40]
        status = _complain(f"{near!a} is not {error.encoding} text; rename that file, or retype that value")
    except KeyboardInterrupt:
        status = 128 + signal.SIGINT
    except BrokenPipeError:  # the reader, such as `head`, has closed the pipe
        status = 128 + signal.SIGPIPE
    except SystemExit:  # from argparse, whose help text is not flushed yet
        _flush(sys.stdout)
        raise
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        status = _complain(
            f"cannot write {error.filename or 'the output'}: {error.strerror}; free some space"
        )
    if (failure := _flush(sys.stdout)) and failure.errno not in (errno.EPIPE, errno.EIO):
        status = _complain(f"cannot write the output: {failure.strerror}; send it elsewhere")
    _flush(sys.stderr)
    return status


def _run_command() -> int:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # results and timing must not depend on a thread pool
    parser = argparse.ArgumentParser(prog="quadgame", description="Play games on real robots.")
    parser.add_argument("--version", action="version", version=f"quadgame {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (module_name, summary) in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if sys.argv[1:2] == [name]:
            if module_name != "operate.control":  # an e-stop must work from anywhere
                _require_working_directory()
            module = importlib.import_module(f"quadgame.cli.{module_name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    arguments = parser.parse_args(sys.argv[1:] or ["--help"])
    return int(arguments.run(arguments))


def _require_working_directory() -> None:
    try:
        os.getcwd()  # noqa: PTH109
    except FileNotFoundError:
        raise InputError("the working directory has been deleted; `cd` to one that exists") from None


def _complain(message: str) -> int:
    with contextlib.suppress(OSError):
        print(message, file=sys.stderr)
    return 2


def _flush(stream: TextIO | None) -> OSError | None:
    """Flushes a stream. On failure it drops the rest, or Python would print a traceback at exit."""
    if stream:
        try:
            stream.flush()
        except OSError as error:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
            return error
    return None
