"""A link carries a robot's bytes. A wire is its far end in mock mode, where an emulated device listens."""

import asyncio
import socket
from collections.abc import Sequence
from typing import Protocol

from quadgame.drivers.emulation.api import Device


class LinkListener(Protocol):
    def opened(self) -> None: ...

    def closed(self, reason: str) -> None:
        """The link broke, or could not be opened. It keeps trying by itself."""

    def received(self, data: bytes) -> None: ...

    def in_use(self) -> bool:
        """Whether the robot is armed, so that nothing may take its link over."""


class Wire(Protocol):
    def exchange(self, now: float) -> None:
        """Passes on what is waiting in each direction, without blocking."""


class Failsafe(Protocol):
    """Commands a robot from the link's process when daemon and guardian are both silent. It does no I/O."""

    @property
    def busy(self) -> bool:
        """Whether the robot may still need it. The process does not end meanwhile."""

    def heard(self, now: float, data: bytes) -> None:
        """Sees all that a codec sends."""

    def poll(self, now: float) -> bytes:
        """What to send now. It is called at least every 20 ms."""


class Link:
    """A transport on the running asyncio loop. No call blocks, and nothing is opened before `open`."""

    address: str  # once open: where an emulator finds it
    failsafe = ""  # `module:Class` of its `Failsafe`, if it has one

    @property
    def descriptors(self) -> Sequence[int]:
        """What the guardian must hold so that the link outlasts the daemon.

        They are read after `open`, and whenever the listener hears `opened` or `closed`.
        """
        return ()

    def inherit(self, descriptors: Sequence[int]) -> None:
        """The guardian calls this before `open`, with its copies of the daemon's `descriptors`.

        If they include a connection, `open` must discard the replies to the daemon and report `opened`.
        """

    def open(self, listener: LinkListener) -> None:
        """Raises InputError if the address cannot be used at all."""
        raise NotImplementedError

    def send(self, data: bytes) -> None:
        raise NotImplementedError

    def close(self) -> None:
        raise NotImplementedError

    def wire(self, device: Device, address: str) -> Wire:
        """Connects an emulated device to the link that the daemon has opened at `address`."""
        raise NotImplementedError


class SocketLink(Link):
    """A link on one non-blocking socket, which the guardian inherits."""

    _socket: socket.socket | None = None

    @property
    def descriptors(self) -> list[int]:
        return [self._socket.fileno()] if self._socket else []

    def inherit(self, descriptors: Sequence[int]) -> None:
        if descriptors:
            self._socket = socket.socket(fileno=descriptors[0])
            self._socket.setblocking(False)

    def close(self) -> None:
        if self._socket:
            asyncio.get_running_loop().remove_reader(self._socket)
            self._socket.close()
            self._socket = None
