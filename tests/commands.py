"""`quadgame` commands in the test's own process, which has the kernels loaded."""

import contextlib
import io
import json
import subprocess
import sys
import warnings
from unittest import mock

from quadgame.cli.main import main


def quadgame_here(*arguments):
    """Like `running.quadgame`, without the second that a new process takes to load."""
    argv = ["quadgame", *map(str, arguments)]
    with (
        mock.patch.object(sys, "argv", argv),
        warnings.catch_warnings(),
        contextlib.redirect_stdout(io.StringIO()) as stdout,
        contextlib.redirect_stderr(io.StringIO()) as stderr,
    ):
        status = main()
    return subprocess.CompletedProcess(argv, status, stdout.getvalue(), stderr.getvalue())


def replayed(log):
    """What `quadgame replay --json` says of a log."""
    return json.loads(quadgame_here("replay", log, "--json").stdout)


def run_here(capsys, *arguments, status=0):
    """Returns the command's JSON, or its complaint if it is meant to fail."""
    with mock.patch.object(sys, "argv", ["quadgame", *map(str, arguments)]), warnings.catch_warnings():
        assert main() == status
    printed = capsys.readouterr()
    return printed.err if status else json.loads(printed.out)
