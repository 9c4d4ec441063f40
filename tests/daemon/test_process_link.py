"""Links that live in a process of their own, with real processes."""

import asyncio
import os
import queue
import signal
import socket
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from quadgame.drivers.links.process import ProcessLink
from quadgame.linux import open_process

TRANSPORT = "tests.daemon.test_process_link:Echo"


class Echo:
    """Stands for a vendor's library. It answers each packet with the id of its process."""

    def __init__(self, address):
        if address == "absent":
            raise OSError("no radio is plugged in")
        self._replies = queue.SimpleQueue()

    def send(self, packet):
        if packet == b"hang":
            threading.Event().wait()
        if packet == b"break":
            raise OSError("out of range")
        self._replies.put(b"%d %s" % (os.getpid(), packet))

    def receive(self, timeout_s):
        try:
            return self._replies.get(timeout=timeout_s)
        except queue.Empty:
            return b""

    def close(self): ...


class Listener:
    def __init__(self, address, key, inherited=()):
        self.events, self.link = asyncio.Queue(), ProcessLink(TRANSPORT, address, key)
        self.received = self.closed = self.events.put_nowait
        self.link.inherit(inherited)
        self.link.open(self)

    def opened(self):
        self.events.put_nowait("opened")

    async def next(self):
        return await asyncio.wait_for(self.events.get(), 60)

    async def process_id(self, retry=False):
        self.link.send(b"ping")
        while retry and self.events.empty():  # a packet is dropped while the transport is being opened
            await asyncio.sleep(0.05)
            if self.events.empty():
                self.link.send(b"ping")
        pid, packet = (await self.next()).split()
        assert packet == b"ping"
        return int(pid)


@pytest.fixture(autouse=True)
def importable(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))


def test_robots_on_one_key_share_a_process_that_recovers_from_each_failure():
    async def scenario():
        blue, red, absent = (Listener(address, "radio") for address in ("blue", "red", "absent"))
        assert [await each.next() for each in (blue, red, absent)] == ["opened"] * 2 + [
            "no radio is plugged in"
        ]
        first = await red.process_id()
        assert await blue.process_id() == first != os.getpid()

        red.link.send(b"hang")
        for _ in range(1000):
            red.link.send(b"dropped, and never waited for")
        blue.link.send(b"break")
        assert [await blue.next(), await blue.next()] == ["out of range", "opened"]
        os.kill(first, signal.SIGTERM)
        assert await blue.process_id() == first

        for number in (signal.SIGKILL, signal.SIGSTOP):  # the spare replaces it, and no link closes
            os.kill(first, number)
            while (first_again := await blue.process_id(retry=True)) == first:
                pass
            first = first_again

        os.killpg(os.getpgid(first), signal.SIGKILL)
        for each in (blue, red):
            while isinstance(event := await each.next(), bytes):
                pass
            assert "ended" in event
            assert await each.next() == "opened"
        assert await blue.process_id() == await red.process_id() != first
        for each in (blue, red, absent):
            each.link.close()

    asyncio.run(scenario())


async def daemon():
    """Opens a link, and hands its descriptors to the test, as to the guardian."""
    blue = Listener("blue", "radio")
    await blue.next()
    pid = await blue.process_id()
    socket.send_fds(socket.socket(fileno=0), [b"%d" % pid], blue.link.descriptors)
    os.kill(os.getpid(), signal.SIGKILL)


def test_the_guardian_goes_on_with_the_process_of_a_killed_daemon_which_then_ends():
    ours, theirs = socket.socketpair()
    with ours, theirs:
        script = "import asyncio, tests.daemon.test_process_link as test; asyncio.run(test.daemon())"
        assert subprocess.run([sys.executable, "-c", script], stdin=theirs).returncode == -signal.SIGKILL
        pid, descriptors, *_ = socket.recv_fds(ours, 64, 4)

    async def guardian():
        ended, exit_fd = asyncio.Event(), open_process(int(pid))
        asyncio.get_running_loop().add_reader(exit_fd, ended.set)
        blue = Listener("blue", "radio", descriptors)
        assert blue.events.get_nowait() == "opened"
        assert await blue.process_id() == int(pid)
        blue.link.send(b"hang")
        blue.link.close()
        await asyncio.wait_for(ended.wait(), 60)
        os.close(exit_fd)

    asyncio.run(guardian())
