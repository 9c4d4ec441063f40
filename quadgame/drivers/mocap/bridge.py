"""Keeps a source's reader alive. Vendors' clients hang and spin, so the reader is a process of its own.

The reader's one output pipe carries its signs of life and its diagnostics, a line each.
"""

import contextlib
import math
import os
import queue
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import IO, Any, Self

from quadgame.drivers.mocap.api import SILENCE_S, MocapSettings
from quadgame.drivers.mocap.registry import find_source
from quadgame.settings import Settings

STREAMING, WAITING, NEWS = ".", "?", "!"  # two signs of life, and what starts a line that is no repeat
BEAT_S = 0.1  # between signs of life, at least
PATIENCE_S = {STREAMING: SILENCE_S + 3 * BEAT_S, WAITING: 5.0}  # after each
START_S = 60.0  # for imports and for reading a recording
RETRY_S = 0.25
REPEAT_S = 30.0  # before the same complaint is passed on again
FINISHED, REFUSED = 0, 2  # the reader's exit statuses that a restart would not change


class Job(Settings):
    """All that a bridge is told."""

    source: dict[str, Any]
    bind: str
    key: Path | None = None  # a file with the secret CURVE key
    report_gaps: bool = False

    @classmethod
    def of(cls, source: MocapSettings, bind: str, **options: Any) -> Self:
        return cls(source=source.model_dump(mode="json"), bind=bind, **options)

    def settings(self) -> MocapSettings:
        return find_source(self.source["driver"]).model_validate(self.source)


class Bridge:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._lines: queue.Queue[str] = queue.Queue(10_000)
        self._complaints: dict[str, float] = {}  # when each was last passed on
        self._deadline = 0.0

    def run(self, stop: threading.Event) -> int:
        """Until `stop` is set, a recording ends or the settings prove unusable. Returns the exit status."""
        while not stop.is_set():
            status = self._run_reader(stop)
            if status in (FINISHED, REFUSED):
                return status
            if status is not None:
                self._say(
                    f"the {self._job.source['driver']} reader ended with status {status}; restarting it"
                )
                stop.wait(RETRY_S)
        return FINISHED

    def _run_reader(self, stop: threading.Event) -> int | None:
        """Its exit status, or None if it had to be killed."""
        self._deadline = time.monotonic() + START_S
        reader = subprocess.Popen(
            [sys.executable, "-P", "-m", "quadgame.drivers.mocap.reader", self._job.model_dump_json()],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            env=os.environ | {"PYTHONIOENCODING": "utf-8", "OPENBLAS_NUM_THREADS": "1"},
        )
        listener = threading.Thread(target=self._listen, args=(reader.stdout,), daemon=True)
        listener.start()
        with reader:
            try:
                while reader.poll() is None and not stop.wait(BEAT_S):
                    self._pass_on()
                    # Looks twice: if it was this process that stood still, a sign of life is waiting.
                    if self._overdue() and not stop.wait(BEAT_S) and self._overdue():
                        self._say(f"no frame from {self._job.source['driver']} for a second; reconnecting")
                        break
                return reader.poll()
            finally:
                reader.kill()
                listener.join()
                self._pass_on()

    def _overdue(self) -> bool:
        return time.monotonic() > self._deadline

    def _listen(self, output: IO[str]) -> None:
        """Never blocks on our own stderr, so a paused terminal cannot stop the poses."""
        for line in map(str.strip, output):
            if line in PATIENCE_S:
                self._deadline = time.monotonic() + PATIENCE_S[line]
            elif line and not self._lines.full():
                self._lines.put(line)

    def _pass_on(self) -> None:
        while not self._lines.empty():
            self._say(self._lines.get())

    def _say(self, line: str) -> None:
        now = time.monotonic()
        if not line.startswith(NEWS):
            if now - self._complaints.get(line, -math.inf) < REPEAT_S:
                return
            self._complaints = {
                text: said for text, said in self._complaints.items() if now - said < REPEAT_S
            }
            self._complaints[line] = now
        try:
            print(line.removeprefix(NEWS), file=sys.stderr, flush=True)
        except OSError:  # nobody reads any more, but the poses are still needed
            return


def serve_daemon(job: Job) -> int:
    """Run until stdin closes. A landing needs poses after the whole unit has been signalled."""
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGABRT):
        signal.signal(number, signal.SIG_IGN)  # the reader inherits this
    closed = threading.Event()

    def watch_stdin() -> None:
        with contextlib.suppress(OSError):
            while os.read(sys.stdin.fileno(), 1024):
                pass
        closed.set()

    threading.Thread(target=watch_stdin, daemon=True).start()
    status = Bridge(job).run(closed)
    if status == FINISHED:
        closed.wait()  # or the daemon would start the recording again
    return status


if __name__ == "__main__":
    sys.exit(serve_daemon(Job.model_validate_json(sys.argv[1])))
