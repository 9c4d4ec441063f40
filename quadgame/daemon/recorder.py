"""Where records go: to the session's log or the game's, and to anyone who watches live."""

import asyncio
import shutil
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any

from quadgame.config.schema import Config
from quadgame.daemon.idle import IdleFilter
from quadgame.daemon.live_stream import LiveStream
from quadgame.daemon.log_writer import LogWriter
from quadgame.files import nearest_existing, printable, unused
from quadgame.plugins import find_game

LEAST_FREE_BYTES = 200 << 20  # to arm; a 300 s flight takes 20 MB
_KEPT_FOR_GAMES_BYTES = 1 << 30  # with less free, even movement is not logged while disarmed


def log_folder(config: Config) -> Path:
    return (config.folder / config.log_folder if config.log_folder else Path("logs")).absolute()


def free_bytes(folder: Path) -> int:
    """The free space for `folder`, or 0 if the disk does not answer."""
    try:
        return shutil.disk_usage(nearest_existing(folder)).free
    except OSError:
        return 0


class Recorder:
    def __init__(self, config: Config, path: Path | None, live: LiveStream) -> None:
        self.in_use: Callable[[], bool] = lambda: True  # while True, no record is left out
        self.loss = ""  # why a log that has been closed is not whole
        self._newest: LogWriter | None = None
        self._filter: IdleFilter | None = None
        self._config, self._chosen_path, self._live = config, path, live
        self.folder = path.absolute().parent if path else log_folder(config)
        self._free_bytes = free_bytes(self.folder)
        self._writer: LogWriter | None = None

    @property
    def is_open(self) -> bool:
        return self._writer is not None

    def create_log(self) -> LogWriter:
        """Creates a log file, which blocks. Records go to it only after `use`."""
        name = f"{find_game(self._config.game).name}-{datetime.now():%Y%m%d-%H%M%S}.qglog"
        return LogWriter(self._chosen_path or unused(self.folder / name), self._config)

    def use(self, writer: LogWriter) -> None:
        self._writer = self._newest = writer
        self._filter = IdleFilter(writer.append, lambda: self.in_use(), self._config.mock)

    async def end_log(self, summary: dict[str, Any] | None) -> None:
        """Closes the log. With no summary nothing has happened, and it is deleted."""
        if self._filter:
            self._filter.mark_gap()
        writer, self._writer, self._filter = self._writer, None, None
        if writer and not summary:
            await asyncio.to_thread(writer.discard)
        elif writer and summary and (loss := await asyncio.to_thread(writer.close, summary)):
            self.loss = f"{loss} ({printable(writer.path.name)})"

    def append(self, payload: bytes) -> None:
        self._live.append(payload)
        if self._filter:
            self._filter.append(payload)

    async def watch_disk(self) -> None:
        while True:
            await asyncio.sleep(2.0)
            self._free_bytes = await asyncio.to_thread(free_bytes, self.folder)
            if self._filter:
                self._filter.keeps_movement = self._free_bytes > _KEPT_FOR_GAMES_BYTES

    def refusals(self) -> list[str]:
        if self._writer and self._writer.error:
            return [f"{self._writer.error}; free some space"]
        if self._free_bytes < LEAST_FREE_BYTES:
            return [
                f"{printable(self.folder)} has under {LEAST_FREE_BYTES >> 20} MB free for the log; "
                "move old logs away"
            ]
        return []

    def status(self) -> dict[str, Any]:
        return {
            "log": self._newest and printable(self._newest.path),
            "log_error": (self._writer.error if self._writer else "") or self.loss,
            "log_dropped": self._newest.dropped if self._newest else 0,
            **self._live.status(),
        }
