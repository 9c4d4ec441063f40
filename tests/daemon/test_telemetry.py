"""The battery's second connection, on real sockets."""

import asyncio
import struct

import pytest

from quadgame.drivers import telemetry
from quadgame.drivers.api import TelemetryPort
from quadgame.drivers.emulation.airframe import Airframe
from quadgame.drivers.qdrone.battery import PACKET, REQUEST
from quadgame.drivers.qdrone.driver import QDroneSettings
from quadgame.drivers.qdrone.emulator import EmulatedQDrone
from quadgame.drivers.telemetry import TelemetryWire


def settings(**changes):
    return QDroneSettings(
        **{"driver": "qdrone2", "listen": "192.0.2.10:18001", "peer": "192.0.2.11"} | changes
    )


@pytest.mark.parametrize(
    ("changes", "address"),
    [
        ({}, "192.0.2.11:18491"),
        ({"telemetry": "192.0.2.11:9"}, "192.0.2.11:9"),
        ({"telemetry": False}, None),
        ({"driver": "qdrone1"}, None),
    ],
)
def test_mock_mode_keeps_no_real_address(changes, address, tmp_path):
    real = settings(**changes)
    assert real.telemetry_address == address
    assert real.mocked(tmp_path, "blue").telemetry_address == (address and str(tmp_path / "blue-battery"))


async def volts_until(address, last):
    packets, seen = asyncio.Queue(), []
    task = asyncio.create_task(
        telemetry.follow(TelemetryPort(address, REQUEST, PACKET.size), packets.put_nowait)
    )
    while last not in seen:
        seen.append(round(PACKET.unpack(await asyncio.wait_for(packets.get(), 60))[0], 1))
    task.cancel()
    return seen


def test_torn_packets_and_a_server_that_hangs_up_are_survived(monkeypatch):
    monkeypatch.setattr(telemetry, "_REDIAL_S", 0.01)
    batches = iter([(16.0, 15.9), (15.0,)])

    async def serve(reader, writer):
        await reader.readexactly(8)
        writer.write(
            b"".join(struct.pack("<47d", *[1.0] * 44, volts, 0, 0) for volts in next(batches, ())) + b"torn"
        )
        writer.close()

    async def main():
        async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
            return await volts_until("{}:{}".format(*server.sockets[0].getsockname()), 15.0)

    assert asyncio.run(main()) == [15.9, 15.0]


def test_the_emulator_serves_it(tmp_path_factory):
    path = str(tmp_path_factory.mktemp("t") / "battery")
    wire = TelemetryWire(EmulatedQDrone("qdrone2", Airframe(0, 0, 0), path), path)

    async def main():
        reading = asyncio.create_task(volts_until(path, 16.7))
        while not reading.done():
            wire.exchange(asyncio.get_running_loop().time())
            await asyncio.sleep(0.01)
        return reading.result()

    assert asyncio.run(main()) == [16.7]
    wire.close()
