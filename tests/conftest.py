import gc
import itertools
import os
import signal
import tempfile
from pathlib import Path

import pytest

from tests.running import Daemon

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

# `nohup` and a shell's `&` ignore these, and daemons would inherit that. A handler is not inherited.
for number in (signal.SIGHUP, signal.SIGINT):
    if signal.getsignal(number) is signal.SIG_IGN:
        signal.signal(number, lambda *_: None)


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Keeps the garbage collector off the imported libraries, which would cost each worker seconds."""
    gc.disable()
    result = yield
    gc.freeze()
    gc.enable()
    return result


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """Begins each worker's share with the long tests, so that none of them is left to run alone."""
    if not (workers := int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", 0))):
        return
    slow = [item for item in items if "run_daemon" in item.fixturenames or item.get_closest_marker("slow")]
    rest, ordered = (item for item in items if item not in slow), []
    for worker in range(workers):
        first, size = slow[worker::workers], (len(items) + worker) // workers  # as `worksteal` deals them
        ordered += [*first, *itertools.islice(rest, max(size - len(first), 0))]
    items[:] = [*ordered, *rest]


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
