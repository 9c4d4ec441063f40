"""A second connection, on which a robot streams packets about itself. A flight never depends on it."""

import asyncio
import contextlib
import socket
import time
from collections.abc import Callable

from quadgame.drivers.api import Codec, TelemetryPort
from quadgame.drivers.emulation.api import Device
from quadgame.drivers.links.tcp import split_address

_READ_EVERY_S = 0.1
_TIMEOUT_S = 2.0
_REDIAL_S = 1.0


class TelemetryReader:
    """Reads a codec's telemetry port, if it has one, while the robot's own link is up."""

    def __init__(self, codec: Codec) -> None:
        self._codec = codec
        self._task: asyncio.Task[None] | None = None

    def follow(self, connected: bool) -> None:
        codec = self._codec
        if self._task:
            self._task.cancel()
        if connected and codec.telemetry_port:
            self._task = asyncio.create_task(
                follow(codec.telemetry_port, lambda packet: codec.receive_telemetry(time.monotonic(), packet))
            )


async def follow(port: TelemetryPort, on_packet: Callable[[bytes], None]) -> None:
    """Hands on the newest packet ten times a second, until it is cancelled. It redials for ever."""
    while True:
        with contextlib.suppress(OSError):  # which includes a timeout
            await _read(port, on_packet)
        await asyncio.sleep(_REDIAL_S)


async def _read(port: TelemetryPort, on_packet: Callable[[bytes], None]) -> None:
    async with asyncio.timeout(_TIMEOUT_S):
        if port.address.startswith("/"):
            reader, writer = await asyncio.open_unix_connection(port.address)
        else:
            reader, writer = await asyncio.open_connection(*split_address(port.address))
    with contextlib.closing(writer):
        data = b""
        while not reader.at_eof():
            writer.write(port.request)
            async with asyncio.timeout(_TIMEOUT_S):
                data += await reader.read(1 << 20)
            if whole := len(data) - len(data) % port.packet_size:
                on_packet(data[whole - port.packet_size : whole])
                data = data[whole:]
            # A robot may send hundreds of packets a second, and they need not each wake the control loop.
            transport = writer.transport
            assert isinstance(transport, asyncio.ReadTransport)
            transport.pause_reading()
            await asyncio.sleep(_READ_EVERY_S)
            transport.resume_reading()


class TelemetryWire:
    """Serves one client at a time on a Unix socket."""

    def __init__(self, device: Device, path: str) -> None:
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
