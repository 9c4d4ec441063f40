"""A second connection, on which a robot streams packets about itself. A flight never depends on it."""

import asyncio
import contextlib
from collections.abc import Callable
from typing import NamedTuple, Protocol, runtime_checkable

from quadgame.drivers.links.tcp import split_address

_READ_EVERY_S = 0.1
_TIMEOUT_S = 2.0
_REDIAL_S = 1.0


class TelemetryPort(NamedTuple):
    address: str  # host:port, or the path of a Unix socket
    request: bytes
    packet_size: int


@runtime_checkable
class ReadsTelemetry(Protocol):
    """A codec whose robot may serve telemetry."""

    telemetry_port: TelemetryPort | None

    def receive_telemetry(self, now: float, packet: bytes) -> None: ...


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
