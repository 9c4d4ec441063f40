"""Connects an emulated device to its real driver: over TCP, a pty or ZeroMQ. Nothing here blocks."""

import contextlib
import os
import socket
import tty
from pathlib import Path

import zmq

from quadgame.drivers.emulation.api import Device, ServesTelemetry
from quadgame.drivers.links.tcp import split_address

_REDIAL_S = 0.2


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


class TelemetryWire:
    """Serves one client at a time on a Unix socket."""

    def __init__(self, device: ServesTelemetry, path: str) -> None:
        self._device = device
        self._server = socket.create_server(path, family=socket.AF_UNIX)
        self._server.setblocking(False)
        self._client: socket.socket | None = None

    def exchange(self, now: float) -> None:
        if not (packet := self._device.telemetry(now)):
            return
        try:
            self._client = self._client or self._server.accept()[0]
            self._client.send(packet, socket.MSG_DONTWAIT)
            self._client.recv(4096, socket.MSG_DONTWAIT)
        except BlockingIOError:
            pass
        except OSError:
            self._hang_up()

    def close(self) -> None:
        self._hang_up()
        self._server.close()

    def _hang_up(self) -> None:
        if self._client:
            self._client.close()
        self._client = None


class PtyWire:
    def __init__(self, device: Device, address: str) -> None:
        self._device, self._link = device, Path(address)
        self._master: int | None = None
        self._open = False

    def exchange(self, now: float) -> None:
        if self._device.plugged != (self._master is not None):
            self._replug()
        if self._master is None:
            return
        try:
            data = os.read(self._master, 4096)
        except BlockingIOError:
            data = b""
        except OSError:  # a master reads EIO while no one has the port open
            self._open = False
            return
        if not self._open:
            self._open = True
            self._device.opened(now)
        if data:
            self._device.receive(now, data)
        if reply := self._device.transmit(now):
            with contextlib.suppress(OSError):
                os.write(self._master, reply)

    def _replug(self) -> None:
        self._link.unlink(missing_ok=True)
        self._open = False
        if self._master is not None:
            os.close(self._master)
            self._master = None
            return
        self._master, slave = os.openpty()
        os.set_blocking(self._master, False)
        tty.setraw(slave)
        name = os.ttyname(slave)
        os.close(slave)
        self._link.symlink_to(name)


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


WIRES: dict[str, type[TcpWire | PtyWire | ZmqWire]] = {"tcp": TcpWire, "pty": PtyWire, "zmq": ZmqWire}
