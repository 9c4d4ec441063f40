"""Writes the session log from threads of its own, so that the loop never waits for a disk."""

import contextlib
import functools
import importlib.metadata
import os
import platform
import threading
import time
from collections import deque
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import structlog

from quadgame import __version__
from quadgame.config.schema import Config
from quadgame.daemon.log_format import SIGNATURE, pack_mark, sealed
from quadgame.errors import InputError
from quadgame.files import unused

_WRITE_EVERY_S = 0.1
_SYNC_EVERY_S = 1.0
_MAX_QUEUED_BYTES = 32 << 20
_CLOSE_TIMEOUT_S = 10.0

log = structlog.get_logger()


@functools.cache
def build_info() -> dict[str, str]:
    """The versions on which an exact replay depends."""
    versions = {name: importlib.metadata.version(name) for name in ("numpy", "numba", "scipy")}
    return (
        {"quadgame": __version__}
        | versions
        | {"python": platform.python_version(), "machine": platform.machine()}
    )


class LogWriter:
    def __init__(self, path: Path, config: Config) -> None:
        self.path = path.absolute()
        self._errors = dict.fromkeys(("write", "restore", "sync"), "")
        self._restore_at = 0.0
        self.dropped = 0
        try:
            with contextlib.suppress(FileExistsError):  # then opening says what is in the way
                self.path.parent.mkdir(parents=True, exist_ok=True)
            self._file = self.path.open("xb+", buffering=0)
        except FileExistsError:
            raise InputError(f"{path} exists, and a log is never overwritten; choose another name") from None
        except OSError as error:
            raise InputError(
                f"cannot create the log {path}: {error.strerror}; choose another folder"
            ) from None
        self._queue: deque[bytes] = deque()
        self._queued = self._taken = 0  # bytes; each is written by one thread only
        self._dropped_and_marked = 0
        self._unwritten = SIGNATURE
        self._closing = threading.Event()
        start = {"config": config.as_data(), "build": build_info(), "clock": time.monotonic()}
        self.append(pack_mark("start", start | {"date": datetime.now(UTC).isoformat()}))
        # A sync can take seconds, and must not hold up the writes that make a kill harmless.
        self._threads = [threading.Thread(target=job, daemon=True) for job in (self._write, self._sync)]
        for thread in self._threads:
            thread.start()

    @property
    def error(self) -> str:
        """Why records do not reach the disk at present, or may not have."""
        return next(filter(None, self._errors.values()), "")

    def append(self, payload: bytes) -> None:
        if self._queued - self._taken > _MAX_QUEUED_BYTES:
            self.dropped += 1
        else:
            self._enqueue(payload)

    def close(self, summary: dict[str, Any]) -> str:
        """Blocks until all is on disk. Returns why the log is not whole, or nothing if it is."""
        self._enqueue(pack_mark("end", summary))
        self._closing.set()
        for thread in self._threads:
            thread.join(_CLOSE_TIMEOUT_S)
        if any(thread.is_alive() for thread in self._threads):
            return self.error or "the log may lack its end: the disk does not answer"
        return self.error or f"the log lacks {self.dropped} records: the disk took none" * bool(self.dropped)

    def discard(self) -> None:
        """Deletes the log of a daemon that never got ready, so that the same command can be tried again."""
        self.close({})
        self.path.unlink(missing_ok=True)

    def _enqueue(self, payload: bytes) -> None:
        if missing := self.dropped - self._dropped_and_marked:
            self._dropped_and_marked = self.dropped
            self._enqueue(pack_mark("dropped", missing))
        self._queue.append(payload)
        self._queued += len(payload)

    def _write(self) -> None:
        while not self._closing.wait(_WRITE_EVERY_S):
            self._flush()
            if time.monotonic() >= self._restore_at:
                self._follow_file()
        self._follow_file()
        self._flush()

    def _follow_file(self) -> None:
        """Notes the new name of a log that was moved, and writes a deleted one again from its descriptor."""
        self._restore_at = time.monotonic() + _SYNC_EVERY_S
        descriptor = self._file.fileno()
        try:
            if os.fstat(descriptor).st_nlink:
                if not self.path.exists():
                    self.path = Path(f"/proc/self/fd/{descriptor}").readlink()
                return
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self.path = _copy_and_switch(descriptor, unused(self.path))
        except OSError as error:
            self._complain("restore", f"the log was deleted, and cannot be written again: {error.strerror}")
        else:
            self._errors["restore"] = ""
            log.warning("the log was deleted while in use, and has been written again", path=str(self.path))

    def _flush(self) -> None:
        """Writes the queue. Bytes that a full disk refuses are tried again, so no record is torn."""
        try:
            while self._unwritten or self._queue:
                if not self._unwritten:
                    payloads = [self._queue.popleft() for _ in range(len(self._queue))]
                    self._taken += sum(map(len, payloads))
                    self._unwritten = b"".join(map(sealed, payloads))
                self._unwritten = self._unwritten[self._file.write(self._unwritten) :]
            self._errors["write"] = ""
        except OSError as error:
            self._complain("write", f"the log cannot be written: {error.strerror}")

    def _sync(self) -> None:
        writer = self._threads[0]
        writing = True
        while writing:
            writer.join(_SYNC_EVERY_S)
            writing = writer.is_alive()
            try:
                os.fdatasync(self._file.fileno())
            except OSError as error:  # never cleared: the kernel may have given up on those pages
                self._complain("sync", f"the log may have gaps: {error.strerror}")
        self._file.close()

    def _complain(self, step: str, error: str) -> None:
        if self._errors[step] != error:
            log.error(f"{error}. The game goes on; check the disk, and free some space", path=str(self.path))
        self._errors[step] = error


def _copy_and_switch(descriptor: int, path: Path) -> Path:
    """Copies an open file to `path`, and makes `descriptor` stand for the copy."""
    with path.open("xb+") as copy:
        try:
            while chunk := os.pread(descriptor, 1 << 20, copy.tell()):
                copy.write(chunk)
            copy.flush()
        except OSError:
            path.unlink()
            raise
        os.dup2(copy.fileno(), descriptor, inheritable=False)
    return path
