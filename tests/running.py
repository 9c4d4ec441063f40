"""Real `quadgame` processes for tests. Waits are on conditions, with limits that only a hang reaches."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

from quadgame.daemon.operator.client import Call, NoDaemonError

PATIENCE_S = 200  # a first start compiles, beside other tests
# A busy machine must not look like a broken planner or a frozen daemon.
LENIENT = ("--set", "watchdog={starve_s: 100, hang_s: 20, frozen_s: 20}")
# Goes after LENIENT, in tests that the guardian has no part in. It takes a second to load.
UNGUARDED = ("--set", "watchdog.guardian=false")


def quadgame(*arguments, **options):
    command = [sys.executable, "-m", "quadgame", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL, **options)


def wait_for(condition):
    """Returns its first true value."""
    give_up_at = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        assert time.monotonic() < give_up_at, "waited in vain"
        time.sleep(0.03)
    return value


def children_of(pid):
    found = []
    for task in Path(f"/proc/{pid}/task").glob("*"):
        with contextlib.suppress(OSError):
            found += map(int, (task / "children").read_text().split())
    return found


def is_running(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    return False


class Daemon:
    def __init__(self, folder, *arguments, **options):
        self.socket = folder / "control.sock"
        if "--socket" in arguments:
            self.socket = Path(arguments[arguments.index("--socket") + 1])
        self._stderr = self.socket.with_suffix(".stderr")
        self._seen = set()
        with self._stderr.open("wb") as stderr:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "quadgame", "run", "--json", *map(str, arguments)],
                **{"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": stderr, **options},
            )

    @property
    def stderr(self):
        return self._stderr.read_text()

    def call(self, command):
        return Call(self.socket, command, PATIENCE_S).reply()

    def until(self, accept):
        """The first status that `accept` likes."""

        def accepted():
            assert self.process.poll() is None, self.stderr
            with contextlib.suppress(NoDaemonError):
                status = self.call("status")
                return status["ok"] and accept(status) and status

        return wait_for(accepted)

    def until_state(self, state):
        status = self.until(lambda status: status["state"] in (state, "fault"))
        assert status["state"] == state, status["fault"]
        return status

    def children(self, module=""):
        """The ids of its child processes whose command line holds `module`."""
        found = []
        for pid in children_of(self.process.pid):
            self._seen.add(pid)
            with contextlib.suppress(OSError):
                found += [pid] * (module in Path(f"/proc/{pid}/cmdline").read_text())
        return found

    def finish(self, number=signal.SIGTERM):
        """Signal it, unless `number` is None, and return its summary."""
        if number:
            self.process.send_signal(number)
        output, _ = self.process.communicate(timeout=PATIENCE_S)
        assert output, self.stderr
        return json.loads(output)

    def clean_up(self):
        self.children()
        for pid in filter(is_running, self._seen):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self.process.kill()
        self.process.communicate()
