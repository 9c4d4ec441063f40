"""structlog's output and the status line. A thread does the writing, since a terminal or pipe may block."""

import contextlib
import os
import queue
import sys
import threading
import time
from collections import Counter
from typing import Any, NoReturn

import structlog
from structlog.typing import EventDict

_MAX_QUEUED = 1000
_REPEATS_SHOWN = 3  # of one warning ...
_SUMMARY_EVERY_S = 10.0  # ... in this time; the rest are counted


class Console:
    def __init__(self) -> None:
        self.status_line = ""
        self.is_terminal = sys.stderr.isatty()
        self._queue: queue.SimpleQueue[EventDict | None] = queue.SimpleQueue()
        self._repeats: Counter[str] = Counter()
        self._render: Any = (
            structlog.processors.JSONRenderer()
            if "JOURNAL_STREAM" in os.environ and not self.is_terminal
            else structlog.dev.ConsoleRenderer(
                colors=self.is_terminal, exception_formatter=structlog.dev.plain_traceback
            )
        )
        structlog.configure(
            processors=[structlog.processors.add_log_level, self._enqueue], cache_logger_on_first_use=False
        )
        self._thread = threading.Thread(target=self._write_all, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self.status_line = ""
        self._queue.put(None)
        self._thread.join(2.0)

    def _enqueue(self, _logger: object, _method: str, entry: EventDict) -> NoReturn:
        if self._queue.qsize() < _MAX_QUEUED:
            self._queue.put(entry)
        raise structlog.DropEvent

    def _write_all(self) -> None:
        summary_at = time.monotonic() + _SUMMARY_EVERY_S
        while True:
            try:
                entry = self._queue.get(timeout=0.25)
            except queue.Empty:
                entry = {}
            text = self._line(entry) if entry and not self._is_repeat(entry) else ""
            if entry is None or time.monotonic() > summary_at:
                summary_at = time.monotonic() + _SUMMARY_EVERY_S
                text += self._summary()
            with contextlib.suppress(OSError):  # a closed terminal must not stop a landing
                if self.is_terminal:
                    text = f"\r\x1b[K{text}{self.status_line[: (os.get_terminal_size(2).columns or 80) - 1]}"
                if text:
                    os.write(2, text.encode(errors="replace"))
            if entry is None:
                return

    def _is_repeat(self, entry: EventDict) -> bool:
        if entry["level"] == "info":
            return False
        self._repeats[entry["event"]] += 1
        return self._repeats[entry["event"]] > _REPEATS_SHOWN

    def _summary(self) -> str:
        repeats, self._repeats = self._repeats, Counter()
        return "".join(
            self._line({"event": event, "level": "warning", "repeated": count - _REPEATS_SHOWN})
            for event, count in repeats.items()
            if count > _REPEATS_SHOWN
        )

    def _line(self, entry: EventDict) -> str:
        entry = structlog.processors.format_exc_info(
            None, "", {**entry, "timestamp": time.strftime("%H:%M:%S")}
        )
        return f"{self._render(None, '', entry)}\n"
