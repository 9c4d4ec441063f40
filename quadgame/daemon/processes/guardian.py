"""The daemon's side of the guardian: keeps one standing by, with all that it needs to land the robots."""

import asyncio
import math
import mmap
import os
import socket
import struct
from collections.abc import Sequence
from typing import Any

import msgpack
import structlog

from quadgame.child_process import python_module
from quadgame.daemon.core.events import HandoverState
from quadgame.daemon.processes.children import Child
from quadgame.linux import memory_file

HEARTBEAT = struct.Struct("d")  # in shared memory: the time of the last tick; infinity while nothing is armed
# The daemon's `HandoverState` follows it in the same file, as msgpack.

_RESTART_S = 0.2
_LEAST_PATIENCE_S = 0.5  # with a silent guardian: its successor takes a second or two to load

log = structlog.get_logger()


class Guardian:
    def __init__(self) -> None:
        self.ready = False
        self._child: Child | None = None
        self._shared_file = memory_file("heartbeat")
        os.ftruncate(self._shared_file, HEARTBEAT.size)
        self._heartbeat = mmap.mmap(self._shared_file, HEARTBEAT.size)
        self._held: dict[str, list[int]] = {}  # our own copies, for a successor
        self._outbox: socket.socket | None = None
        self.heartbeat(math.inf)

    def heartbeat(self, ticked_at: float, state: HandoverState | None = None) -> None:
        if state:  # one write within one page, which a kill cannot cut in half
            os.pwrite(self._shared_file, msgpack.packb(state), HEARTBEAT.size)
        HEARTBEAT.pack_into(self._heartbeat, 0, ticked_at)

    def hold(self, name: str, descriptors: Sequence[int]) -> None:
        """Has the guardian keep these open after the daemon's death. They replace those of the same name."""
        for descriptor in self._held.get(name, ()):
            os.close(descriptor)
        self._held[name] = [os.dup(descriptor) for descriptor in descriptors]
        self._send_descriptors(name)

    async def stand_by(self, setup: dict[str, Any], frozen_s: float) -> None:
        """Keeps a guardian running, until it is cancelled."""
        while True:
            self._outbox, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
            self._outbox.setblocking(False)
            with theirs:
                shared = (theirs.fileno(), self._shared_file)
                argv = python_module("quadgame.daemon.guardian_main")
                self._child = Child("the guardian", argv, self._on_ready, shared=shared)
                self._child.send((setup, os.getpid(), *shared))
                ending = await self._child.supervise(max(frozen_s, _LEAST_PATIENCE_S))
            self.ready = False
            self._outbox.close()
            log.error(f"the guardian {ending}; starting another")
            await asyncio.sleep(_RESTART_S)

    async def close(self) -> None:
        if self._child:
            self._child.kill()
            await self._child.ended

    def _on_ready(self, _: object) -> None:
        if not self.ready:  # later messages only answer pings
            self.ready = True
            for name in self._held:
                self._send_descriptors(name)

    def _send_descriptors(self, name: str) -> None:
        if self.ready and self._outbox and self._child:
            try:
                socket.send_fds(self._outbox, [name.encode()], self._held[name])
            except OSError:  # it is dead or frozen; its successor gets everything
                self._child.kill()
