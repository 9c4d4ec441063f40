"""Keeps a source's reader alive. Vendors' clients hang and spin, so the reader is a process of its own.

A spare reader waits with its client loaded, as starting one takes longer than a drone flies without poses.
A reader's one output pipe carries its heartbeats and its diagnostics, a line each.
"""

import contextlib
import math
import os
import queue
import select
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Collection
from pathlib import Path

from quadgame.child_process import ignore_exit_signals, python_module
from quadgame.drivers.mocap.api import SILENCE_S, Job
from quadgame.linux import kill_process, open_process, process_state

LOADED, STREAMING, WAITING = "+", ".", "?"  # the kinds of heartbeat
NEWS = "!"  # starts a line that is shown even if it repeats
BEAT_S = 0.03  # between heartbeats, at least
START_S = 60.0  # for imports and for reading a recording
TIMEOUT_S = {LOADED: START_S, STREAMING: SILENCE_S + 0.3, WAITING: 5.0}  # after each kind
POLL_S = 0.01
RETRY_S = 0.25
REPEAT_S = 30.0  # before the same complaint is passed on again
FINISHED, REFUSED = 0, 2  # the reader's exit statuses that a restart would not change


class Reader:
    """A reader process. It loads its client, and then waits for `activate`."""

    def __init__(self, job: Job, lines: "queue.Queue[str]") -> None:
        self.loaded = False
        self._lines = lines
        self._heard_at, self._timeout_s = time.monotonic(), START_S
        self.process = subprocess.Popen(
            [*python_module("quadgame.drivers.mocap.bridge.reader"), job.model_dump_json()],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            env=os.environ | {"PYTHONIOENCODING": "utf-8", "OPENBLAS_NUM_THREADS": "1"},
        )
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def activate(self) -> None:
        assert self.process.stdin
        self._heard_at = time.monotonic()
        with contextlib.suppress(OSError):  # it has died, which `poll` will show
            os.write(self.process.stdin.fileno(), b"\n")

    def is_overdue(self) -> bool:
        return time.monotonic() - self._heard_at > self._timeout_s

    def is_frozen(self) -> bool:
        """Whether Linux shows it stopped, or stuck on a disk in mid-stream.

        Silence alone is not enough, as a vendor's client also blocks while its source is silent.
        """
        if time.monotonic() - self._heard_at < 2 * BEAT_S:
            return False
        return process_state(self.process.pid) in ("TtD" if self._timeout_s == TIMEOUT_S[STREAMING] else "Tt")

    def close(self) -> None:
        with self.process:
            self.process.kill()
            self._listener.join()

    def _listen(self) -> None:
        """Never blocks on our own stderr, so a paused terminal cannot stop the poses."""
        assert self.process.stdout
        for line in map(str.strip, self.process.stdout):
            if line in TIMEOUT_S:
                self._heard_at, self._timeout_s, self.loaded = time.monotonic(), TIMEOUT_S[line], True
            elif line and not self._lines.full():
                self._lines.put(line)


class Bridge:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._lines: queue.Queue[str] = queue.Queue(10_000)
        self._complaints: dict[str, float] = {}  # when each was last passed on
        self._spare: Reader | None = None

    def run(self, stop: threading.Event, before_reading: Callable[[], None] = lambda: None) -> int:
        """Until `stop` is set, a recording ends or the settings prove unusable. Returns the exit status.

        `before_reading` is called once, when the first reader has loaded and has yet to open anything.
        """
        reader = Reader(self._job, self._lines)
        try:
            while not (reader.loaded or self._failure(reader) or stop.wait(POLL_S)):
                pass
            before_reading()
            reader.activate()
            while not stop.wait(POLL_S):
                self._pass_on()
                # Checks twice: if it was this process that stalled, a heartbeat is waiting.
                if self._failure(reader) and not stop.wait(POLL_S) and (why := self._failure(reader)):
                    if reader.process.returncode in (FINISHED, REFUSED):
                        return int(reader.process.returncode)
                    reader.close()
                    reader, self._spare = self._spare or Reader(self._job, self._lines), None
                    reader.activate()
                    self._print(why)
                    stop.wait(RETRY_S)  # loading the next spare would slow this one's first frames
                elif reader.loaded:
                    self._keep_spare()
            return FINISHED
        finally:
            for each in filter(None, (reader, self._spare)):
                each.close()
            self._pass_on()

    def _failure(self, reader: Reader) -> str:
        """Why it must be replaced, or an empty string."""
        driver = self._job.source["driver"]
        if (status := reader.process.poll()) is not None:
            return f"the {driver} reader ended with status {status}; replacing it"
        if reader.is_frozen():
            return f"the {driver} reader froze; replacing it"
        return f"no frame from {driver} for a second; reconnecting" if reader.is_overdue() else ""

    def _keep_spare(self) -> None:
        if self._spare and (self._spare.process.poll() is not None or self._spare.is_frozen()):
            self._spare.close()
            self._spare = None
        self._spare = self._spare or Reader(self._job, self._lines)

    def _pass_on(self) -> None:
        while not self._lines.empty():
            self._print(self._lines.get())

    def _print(self, line: str) -> None:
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


def end_groups(groups: Collection[int]) -> None:
    """Kills the processes of these groups, and waits until they have let go of their ports. Linux only."""
    members = []
    for entry in Path("/proc").glob("[0-9]*") if groups else ():
        with contextlib.suppress(OSError):
            if os.getpgid(int(entry.name)) in groups:
                members.append(open_process(int(entry.name)))
    for member in members:
        with contextlib.suppress(OSError):
            kill_process(member)
    for member in members:
        select.select([member], [], [], SILENCE_S)
        os.close(member)


def serve_daemon(job: Job, orphaned_groups: Collection[int]) -> int:
    """Runs until stdin closes, and takes over from the readers that dead bridges have left running."""
    ignore_exit_signals()  # the readers inherit this
    closed = threading.Event()

    def heartbeat() -> None:
        with contextlib.suppress(OSError):
            os.write(sys.stdin.fileno(), b"\0")  # the daemon's stdin is a socket, and this is a msgpack 0

    def answer_pings() -> None:
        with contextlib.suppress(OSError):
            while os.read(sys.stdin.fileno(), 1024):
                heartbeat()
        closed.set()

    def take_over() -> None:
        end_groups(orphaned_groups)
        heartbeat()

    threading.Thread(target=answer_pings, daemon=True).start()
    status = Bridge(job).run(closed, take_over)
    if status == FINISHED:
        closed.wait()  # or the daemon would start the recording again
    return status


if __name__ == "__main__":
    sys.exit(serve_daemon(Job.model_validate_json(sys.argv[1]), list(map(int, sys.argv[2:]))))
