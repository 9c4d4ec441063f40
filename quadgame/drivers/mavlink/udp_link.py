"""A UDP port that hears one host, and answers to the port from which that host last sent."""

import asyncio
import contextlib
import socket

from quadgame.drivers.emulation.api import Device
from quadgame.drivers.links.api import LinkListener, SocketLink
from quadgame.drivers.links.tcp import split_address
from quadgame.errors import InputError

_DATAGRAM_BYTES = 1 << 16
_MOST_AT_ONCE = 16  # datagrams, so that a flood cannot hold up the loop
_MOST_DISCARDS = 4096  # reads, as the link opens


def split_peer(peer: str) -> tuple[str, int]:
    """The port is 0 if there is none."""
    try:
        return split_address(peer if ":" in peer else f"{peer}:0")
    except ValueError:
        raise ValueError(f"should be an IPv4 address, with or without a port, not '{peer}'") from None


class UdpLink(SocketLink):
    def __init__(self, address: str, peer: str) -> None:
        self.address, self._peer = address, split_peer(peer)

    def open(self, listener: LinkListener) -> None:
        self._listener = listener
        self._socket = port = self._socket or self._bind()
        self.address = "{}:{}".format(*port.getsockname())
        for _ in range(_MOST_DISCARDS):  # replies to the daemon are dropped, but they show the peer's port
            if not self._receive(port):
                break
        asyncio.get_running_loop().add_reader(port, self._read, port)
        listener.opened()

    def send(self, data: bytes) -> None:
        if self._socket and self._peer[1]:
            with contextlib.suppress(OSError):  # it is a lost datagram, and the codec notices a silence
                self._socket.sendto(data, self._peer)

    def wire(self, device: Device, address: str) -> "UdpWire":
        return UdpWire(device, address)

    def _bind(self) -> socket.socket:
        port = socket.socket(socket.AF_INET, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
        try:
            port.bind(split_address(self.address))
        except OSError as error:
            port.close()
            raise InputError(
                f"cannot listen on UDP {self.address}: {error.strerror}. `listen` must be an address of this "
                "computer, and no ground station or other daemon may use the port"
            ) from None
        return port

    def _receive(self, port: socket.socket) -> list[bytes]:
        """The peer's datagrams that are waiting."""
        datagrams = []
        with contextlib.suppress(OSError):
            for _ in range(_MOST_AT_ONCE):
                data, sender = port.recvfrom(_DATAGRAM_BYTES)
                if sender[0] == self._peer[0]:
                    self._peer = sender
                    datagrams.append(data)
        return datagrams

    def _read(self, port: socket.socket) -> None:
        if datagrams := self._receive(port):
            self._listener.received(b"".join(datagrams))


class UdpWire:
    def __init__(self, device: Device, address: str) -> None:
        self._device, self._address = device, split_address(address)
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.bind((self._address[0], 0))
        self._socket.setblocking(False)

    def exchange(self, now: float) -> None:
        device = self._device
        with contextlib.suppress(OSError):
            while data := self._socket.recv(_DATAGRAM_BYTES):
                if device.plugged:
                    device.receive(now, data)
        if (data := device.transmit(now)) and device.plugged:
            with contextlib.suppress(OSError):
                self._socket.sendto(data, self._address)
