import os
import tempfile
from pathlib import Path

import pytest

from tests.running import Daemon

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture
def folder(monkeypatch):
    """A working directory short enough for socket paths, from which no other daemon can be reached."""
    with tempfile.TemporaryDirectory(prefix="qgt-") as name:
        monkeypatch.setenv("QUADGAME_RUNTIME_DIR", name)
        monkeypatch.chdir(name)
        yield Path(name)


@pytest.fixture
def run_daemon(folder):
    """Starts `quadgame run ARGUMENTS...` in `folder`, and kills what is left of it afterwards."""
    daemons = []

    def start(*arguments, **options):
        daemons.append(Daemon(folder, *arguments, **options))
        return daemons[-1]

    yield start
    for daemon in daemons:
        daemon.clean_up()
