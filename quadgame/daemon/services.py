"""The child processes that a landing depends on: the mocap bridge and, in mock mode, the emulator."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import Any

import structlog

from quadgame.daemon.children import Child, python_module
from quadgame.daemon.config import Config
from quadgame.drivers.mocap.bridge import REFUSED
from quadgame.errors import InputError

_RESTART_S = 0.5

log = structlog.get_logger()


class Services:
    def __init__(self, hold: Callable[[str, list[int]], None] = lambda name, descriptors: None) -> None:
        """`hold` is given our ends of each child's stdin and stdout. It lives as long as those are open."""
        self.emulator_report: dict[str, Any] | None = None  # once closed
        self._hold = hold
        self._children: dict[str, Child] = {}

    async def emulate(self, config: Config, folder: Path, addresses: dict[str, str]) -> None:
        """Runs until it is cancelled."""
        child = self._start("the emulator", python_module("quadgame.daemon.mock_main"))
        child.send((config.as_data(), str(folder), addresses))
        raise InputError(f"the emulator {await asyncio.shield(child.ended)}; its last words are logged above")

    async def bridge(self, argv: list[str]) -> None:
        """Runs until it is cancelled."""
        while True:
            ending = await asyncio.shield(self._start("the mocap bridge", argv).ended)
            if ending == f"exited with status {REFUSED}":
                raise InputError(
                    "the mocap bridge cannot work as `mocap` sets it up; its reason is logged above"
                )
            log.warning(f"the mocap bridge {ending}; restarting it")
            await asyncio.sleep(_RESTART_S)

    async def close(self) -> None:
        for child in self._children.values():
            child.dismiss(2.0)
        await asyncio.gather(*(child.ended for child in self._children.values()))

    def _start(self, name: str, argv: list[str]) -> Child:
        self._children[name] = Child(name, argv, self._on_report, lambda *ends: self._hold(name, list(ends)))
        return self._children[name]

    def _on_report(self, message: tuple[dict[str, Any]]) -> None:
        (self.emulator_report,) = message
