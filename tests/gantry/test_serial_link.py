"""The serial link on real ptys."""

import asyncio
import os
import tempfile
from pathlib import Path

import pytest

from quadgame.drivers.links.serial_port import SerialLink

NOBODY = 65534


class Listener:
    def __init__(self, port):
        self.opens, self.reasons, self.data = 0, [], b""
        self.link = SerialLink(str(port), 115200)
        self.link.open(self)

    def opened(self):
        self.opens += 1

    def closed(self, reason):
        self.reasons.append(reason)

    def received(self, data):
        self.data += data


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.01)


def plug_in(port):
    master, slave = os.openpty()
    port.symlink_to(os.ttyname(slave))
    os.close(slave)
    return master


@pytest.fixture
def port():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        yield Path(folder, "port")


def test_it_waits_for_a_missing_port_and_for_one_that_is_unplugged(port):
    async def scenario():
        listener = Listener(port)
        await until(lambda: listener.reasons)
        assert "does not exist" in listener.reasons[0]
        listener.link.send(b"lost")
        for opens in (1, 2):
            master = plug_in(port)
            await until(lambda: listener.opens == opens)  # noqa: B023
            listener.link.send(b"\x18\x85?\n")
            assert os.read(master, 100) == b"\x18\x85?\n"
            os.write(master, b"ok\r\n")
            await until(lambda: listener.data == b"ok\r\n" * opens)  # noqa: B023
            listener.reasons.clear()
            port.unlink()
            os.close(master)
            await until(lambda: listener.reasons)
            assert "was unplugged" in listener.reasons[0]
        listener.link.close()

    asyncio.run(scenario())


def test_a_busy_port_is_named_and_taken_once_it_is_free(port):
    async def scenario():
        master, first = plug_in(port), Listener(port)
        await until(lambda: first.opens)
        second = Listener(port)
        await until(lambda: second.reasons)
        assert "is in use" in second.reasons[0]
        first.link.close()
        await until(lambda: second.opens)
        second.link.close()
        os.close(master)

    asyncio.run(scenario())


def test_a_forbidden_port_gets_its_remedy(port):
    async def scenario():
        await asyncio.to_thread(port.chmod, 0)
        user = os.geteuid()
        os.seteuid(user or NOBODY)  # root may open anything
        try:
            listener = Listener(port)
            await until(lambda: listener.reasons)
            listener.link.close()
        finally:
            os.seteuid(user)
        assert "usermod -aG dialout" in listener.reasons[0]

    master = plug_in(port)
    asyncio.run(scenario())
    os.close(master)


def test_a_file_that_is_no_port_is_refused(port):
    async def scenario():
        listener = Listener(port)
        await until(lambda: listener.reasons)
        assert "check `port`" in listener.reasons[0]
        listener.link.close()

    port.write_text("mine")
    asyncio.run(scenario())
    assert port.read_text() == "mine"


def test_a_full_buffer_breaks_the_link_and_never_blocks(port):
    async def scenario():
        master, listener = plug_in(port), Listener(port)
        await until(lambda: listener.opens)
        for _ in range(1000):
            listener.link.send(b"x" * 1000)
        await until(lambda: listener.reasons)
        assert "buffer is full" in listener.reasons[0]
        listener.link.close()
        os.close(master)

    asyncio.run(scenario())
