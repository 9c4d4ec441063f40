"""Reads the terminal's keys on the asyncio loop."""

import asyncio
from collections.abc import Callable

import structlog

from quadgame.daemon.operator.keys import HINT, Keyboard

log = structlog.get_logger()


class KeyReader(Keyboard):
    def __init__(self, on_command: Callable[[str], None]) -> None:
        super().__init__()
        self._on_command, self._reading = on_command, False

    def attach(self) -> None:
        """Starts reading if the terminal is ours, and obeys a key that has stood alone. Call it often."""
        was_reading, self._reading = self._reading, self.claim()
        if self._reading and not was_reading:
            asyncio.get_running_loop().add_reader(0, self._read)
            log.info(HINT)
        if self._reading and (command := self.due_command()):
            self._on_command(command)

    def _read(self) -> None:
        try:
            if command := self.read_command():
                self._on_command(command)
        except EOFError:
            self._reading = False
            asyncio.get_running_loop().remove_reader(0)
