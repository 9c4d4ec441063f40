"""`quadgame` commands in the test's own process, which has the kernels loaded."""

import json
import sys
import warnings
from unittest import mock

from quadgame.cli.main import main


def run_here(capsys, *arguments, status=0):
    """Returns the command's JSON, or its complaint if it is meant to fail."""
    with mock.patch.object(sys, "argv", ["quadgame", *map(str, arguments)]), warnings.catch_warnings():
        assert main() == status
    printed = capsys.readouterr()
    return printed.err if status else json.loads(printed.out)
