"""The child processes that a landing depends on: the mocap bridge and, in mock mode, the emulator."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import Any

import structlog

from quadgame.child_process import python_module
from quadgame.config.schema import Config
from quadgame.daemon.processes.children import Child
from quadgame.drivers.mocap.bridge.supervisor import REFUSED, end_groups
from quadgame.errors import InputError

_RESTART_S = 0.5
_BRIDGE_PATIENCE_S = 3.0  # no hurry: the poses do not pass through it

log = structlog.get_logger()


class Services:
    def __init__(self, hold: Callable[[str, list[int]], None] = lambda name, descriptors: None) -> None:
        """`hold` is given our ends of each child's stdin and stdout. A child lives while those are open."""
        self.emulator_report: dict[str, Any] | None = None  # once closed
        self._hold = hold
        self._children: dict[str, Child] = {}
        self._bridge: Child | None = None
        self._orphaned_groups: list[int] = []  # of the readers that dead bridges have left running

    async def emulate(self, config: Config, folder: Path, addresses: dict[str, str]) -> None:
        """Runs the emulator until it is cancelled. Raises InputError if the emulator ends."""
        child = self._start("the emulator", python_module("quadgame.sim.mock_main"), self._on_report)
        child.send((config.as_data(), str(folder), addresses))
        raise InputError(f"the emulator {await asyncio.shield(child.ended)}; its last output is logged above")

    async def bridge(self, argv: list[str]) -> None:
        """Keeps a bridge running until cancelled. A dead bridge's reader publishes until the next ends it."""
        while True:
            arguments = [*argv, *map(str, self._orphaned_groups)]
            self._bridge = bridge = self._start("the mocap bridge", arguments, self._on_bridge_alive, True)
            ending = await bridge.supervise(_BRIDGE_PATIENCE_S)
            if bridge.exit_code == REFUSED:
                raise InputError(
                    "the mocap bridge cannot work as `mocap` sets it up; its reason is logged above"
                )
            log.warning(f"the mocap bridge {ending}; restarting it")
            self._note_orphans()
            await asyncio.sleep(_RESTART_S)

    async def close(self) -> None:
        for child in self._children.values():
            child.dismiss(2.0)
        await asyncio.gather(*(child.ended for child in self._children.values()))
        self._note_orphans()
        end_groups(self._orphaned_groups)

    def _start(
        self, name: str, argv: list[str], on_message: Callable[[Any], None], leaves_children: bool = False
    ) -> Child:
        self._children[name] = Child(
            name, argv, on_message, lambda *ends: self._hold(name, list(ends)), (), leaves_children
        )
        return self._children[name]

    def _note_orphans(self) -> None:
        if self._bridge and self._bridge.group:
            self._orphaned_groups.append(self._bridge.group)
        self._bridge = None

    def _on_bridge_alive(self, _: object) -> None:
        self._orphaned_groups.clear()  # a bridge first speaks when it has ended them

    def _on_report(self, message: tuple[dict[str, Any]]) -> None:
        (self.emulator_report,) = message
