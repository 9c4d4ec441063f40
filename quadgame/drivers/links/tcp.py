"""A TCP server for one robot at one known address."""

import asyncio
import contextlib
import socket
from collections.abc import Sequence
from ipaddress import IPv4Address

import structlog

from quadgame.drivers.emulation.api import Device
from quadgame.drivers.links.api import Link, LinkListener
from quadgame.errors import InputError

_SEND_BUFFER_BYTES = 1 << 16  # about 150 packets: small, so that a stalled link queues few stale packets
_READ_EVERY_S = 0.025
_REDIAL_S = 0.2
_WHOLE = int(socket.MSG_EOR)  # keeps the kernel from topping up its last buffer with part of a packet

log = structlog.get_logger()


def split_address(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    try:
        if not 0 <= int(port) < 65536:
            raise ValueError
        return str(IPv4Address(host)), int(port)
    except ValueError:
        raise ValueError(
            f"should be an IPv4 address and a port, like 127.0.0.1:18001, not '{address}'"
        ) from None


class TcpLink(Link):
    """Replies are read on a timer: a thousand echoes a second need not each wake the loop."""

    def __init__(self, address: str, peer: str) -> None:
        self.address = address
        self._peer = peer
        self._server: socket.socket | None = None
        self._connection: socket.socket | None = None

    @property
    def descriptors(self) -> list[int]:
        return [each.fileno() for each in (self._server, self._connection) if each]

    def inherit(self, descriptors: Sequence[int]) -> None:
        self._server, self._connection, *_ = [socket.socket(fileno=each) for each in descriptors] + [None] * 2
        if self._connection:
            self._connection.setblocking(False)
            with contextlib.suppress(OSError):
                self._connection.recv(1 << 20)  # replies to the daemon

    def open(self, listener: LinkListener) -> None:
        self._listener = listener
        try:
            self._server = self._server or socket.create_server(split_address(self.address))
        except OSError as error:
            raise InputError(
                f"cannot listen on {self.address}: {error.strerror}. `listen` must be an address of this "
                "computer, and no other daemon or Mission Server may use the port"
            ) from None
        self._server.setblocking(False)
        self.address = "{}:{}".format(*self._server.getsockname())
        asyncio.get_running_loop().add_reader(self._server, self._accept, self._server)
        if self._connection:
            listener.opened()
        self._keep_reading()

    def send(self, data: bytes) -> None:
        """Sends it whole or not at all, since a torn packet would shift every later field."""
        try:
            if self._connection and self._connection.send(data, _WHOLE) < len(data):
                self._connection.shutdown(socket.SHUT_RDWR)
        except OSError:
            return  # if the buffer is full, the next packet replaces this one

    def close(self) -> None:
        if self._server:
            asyncio.get_running_loop().remove_reader(self._server)
            self._server.close()
            self._reader.cancel()
        if self._connection:
            self._connection.close()
            self._connection = None

    def wire(self, device: Device, address: str) -> "TcpWire":
        return TcpWire(device, address)

    def _accept(self, server: socket.socket) -> None:
        try:
            connection, (host, _) = server.accept()
        except OSError:
            return  # it has gone again
        self._read()  # the old connection may have ended just now
        if host != self._peer or (self._connection and self._listener.in_use()):
            why = "the robot is in use" if host == self._peer else f"`peer` is {self._peer}"
            log.warning("connection refused", port=self.address, source=host, reason=why)
            connection.close()
            return
        if self._connection:
            self._drop("replaced by a new connection")
        connection.setblocking(False)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SEND_BUFFER_BYTES)
        self._connection = connection
        self._listener.opened()

    def _keep_reading(self) -> None:
        self._reader = asyncio.get_running_loop().call_later(_READ_EVERY_S, self._keep_reading)
        self._read()

    def _read(self) -> None:
        if not self._connection:
            return
        try:
            data = self._connection.recv(65536)
        except BlockingIOError:
            return
        except OSError as error:
            self._drop(str(error.strerror))
            return
        if data:
            self._listener.received(data)
        else:
            self._drop("closed by the robot")

    def _drop(self, reason: str) -> None:
        assert self._connection
        self._connection.close()
        self._connection = None
        self._listener.closed(reason)


class TcpWire:
    def __init__(self, device: Device, address: str) -> None:
        self._device, self._address = device, split_address(address)
        self._socket: socket.socket | None = None
        self._dial_at = 0.0

    def exchange(self, now: float) -> None:
        try:
            if not self._device.plugged:
                raise ConnectionError
            if self._socket is None:
                if now < self._dial_at:
                    return
                self._dial_at = now + _REDIAL_S
                self._socket = socket.create_connection(self._address, timeout=0.1)
                self._socket.setblocking(False)
                self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self._device.opened(now)
            with contextlib.suppress(BlockingIOError):
                if not (data := self._socket.recv(1 << 16)):
                    raise ConnectionError
                self._device.receive(now, data)
            with contextlib.suppress(BlockingIOError):
                self._socket.send(self._device.transmit(now))
        except OSError:
            if self._socket:
                self._socket.close()
            self._socket = None
