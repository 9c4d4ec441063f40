"""A ZeroMQ PUB socket, for robots that only listen."""

import asyncio
import contextlib
from collections.abc import Sequence

import structlog
import zmq

from quadgame.drivers.emulation.api import Device
from quadgame.drivers.links.api import Link, LinkListener
from quadgame.errors import InputError

_REBIND_S = 0.02

log = structlog.get_logger()


class PublisherLink(Link):
    def __init__(self, address: str) -> None:
        self.address, self._inherited = address, False

    def inherit(self, descriptors: Sequence[int]) -> None:
        self._inherited = True  # ZeroMQ's sockets cannot be passed on, so the guardian binds its own

    def open(self, listener: LinkListener) -> None:
        self._socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.PUB)
        self._socket.setsockopt(zmq.LINGER, 100)
        self._socket.setsockopt(zmq.SNDHWM, 64)  # a stalled subscriber must not collect old commands
        self._bind(listener)

    def send(self, data: bytes) -> None:
        # A PUB socket drops rather than blocks. The backend's method skips a slow wrapper in Python.
        zmq.backend.Socket.send(self._socket, data)

    def close(self) -> None:
        self._socket.close()

    def wire(self, device: Device, address: str) -> "ZmqWire":
        return ZmqWire(device, address)

    def _bind(self, listener: LinkListener) -> None:
        try:
            self._socket.bind(self.address)
        except zmq.ZMQError as error:
            problem = f"cannot bind {self.address}: {error.strerror}"
            if not self._inherited:
                raise InputError(
                    f"{problem}. It must be an address of this computer that no other program uses"
                ) from None
            if not self._socket.closed:  # the dying daemon may keep the port a moment longer
                log.error(problem)
                asyncio.get_running_loop().call_later(_REBIND_S, self._bind, listener)
        else:
            self.address = self._socket.getsockopt_string(zmq.LAST_ENDPOINT)
            listener.opened()


class ZmqWire:
    def __init__(self, device: Device, address: str) -> None:
        self._device = device
        self._socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.SUB)
        self._socket.setsockopt(zmq.LINGER, 0)
        self._socket.subscribe(b"")
        self._socket.connect(address)
        device.opened(0.0)

    def exchange(self, now: float) -> None:
        with contextlib.suppress(zmq.Again):
            while True:
                data = self._socket.recv(zmq.NOBLOCK)
                if self._device.plugged:
                    self._device.receive(now, data)
