"""The UDP and TCP links on real sockets, and the whole daemon over UDP and a serial port."""

import asyncio
import contextlib
import os
import socket
import time

import pytest

from quadgame.daemon.log_format import LogReader
from quadgame.drivers.mavlink.tcp_link import TcpClientLink
from quadgame.drivers.mavlink.udp_link import UdpLink, split_peer
from quadgame.errors import InputError
from tests.running import LENIENT, PATIENCE_S, is_running, wait_for


class Listener:
    def __init__(self):
        self.data, self.problem = b"", None

    def opened(self):
        self.problem = ""

    def closed(self, reason):
        self.problem = reason

    def received(self, data):
        self.data += data


async def until(condition):
    give_up_at = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < give_up_at
        await asyncio.sleep(0.005)


def bound(kind, host="127.0.0.1"):
    port = socket.socket(type=kind)
    port.bind((host, 0))
    port.settimeout(PATIENCE_S)
    return port


def handed_over(link, heir):
    """Closes `link`, as the daemon's death does, and opens `heir` on copies of its descriptors."""
    heir.inherit([os.dup(descriptor) for descriptor in link.descriptors])
    link.close()
    heir.open(listener := Listener())
    return listener


def test_udp_hears_only_its_peer_and_goes_on_under_the_guardian():
    async def scenario(drone, stranger):
        link, heir, listener = UdpLink("127.0.0.1:0", "127.0.0.1"), UdpLink("", "127.0.0.1"), Listener()
        link.open(listener)
        with pytest.raises(InputError, match="no ground station or other daemon may use the port"):
            UdpLink(link.address, "127.0.0.1").open(Listener())
        address = split_peer(link.address)
        drone.sendto(b"drone", address)
        stranger.sendto(b"stranger", address)
        await until(lambda: listener.data)
        link.send(b"reply")
        assert (listener.data, drone.recv(99)) == (b"drone", b"reply")

        drone.sendto(b"to the daemon", address)
        listener = handed_over(link, heir)
        drone.sendto(b"to the guardian", address)
        await until(lambda: listener.data)
        heir.send(b"land")
        assert (listener.data, drone.recv(99)) == (b"to the guardian", b"land")
        heir.close()

        link = UdpLink("127.0.0.1:0", "{}:{}".format(*drone.getsockname()))
        link.open(listener)
        link.send(b"first")
        assert drone.recv(99) == b"first"
        link.close()

    with bound(socket.SOCK_DGRAM) as drone, bound(socket.SOCK_DGRAM, "127.0.0.2") as stranger:
        asyncio.run(scenario(drone, stranger))


def test_tcp_connects_again_and_goes_on_under_the_guardian():
    async def scenario(server):
        address, listener = "{}:{}".format(*server.getsockname()), Listener()
        link, heir = TcpClientLink(address), TcpClientLink(address)
        link.open(listener)
        await until(lambda: "refused" in (listener.problem or ""))
        server.listen()
        await until(lambda: listener.problem == "")
        with server.accept()[0] as drone:
            drone.send(b"drone")
            await until(lambda: listener.data == b"drone")
            listener = handed_over(link, heir)
            heir.send(b"land")
            assert drone.recv(99) == b"land"
        await until(lambda: "closed by the robot" in (listener.problem or ""))
        await until(lambda: listener.problem == "")
        with server.accept()[0] as drone, contextlib.closing(heir):
            drone.send(b"again")
            await until(lambda: listener.data == b"again")

    with bound(socket.SOCK_STREAM) as server:
        asyncio.run(scenario(server))


def test_the_guardian_lands_one_drone_over_udp_and_one_over_a_serial_port(run_daemon, folder):
    serial = (
        "players.red.robot={driver: mavlink, port: /dev/absent, system_id: 2, size: [0.5, 0.5], cells: 4}"
    )
    planners = "--blue", "hover", "--red", "hover"
    daemon = run_daemon("lab-mavlink", "--mock", *planners, "--set", serial, "--log", "x.qglog", *LENIENT)
    # On a busy computer a late report may end the game first, but that too must end in two landings.
    status = daemon.until(lambda status: status["state"] in ("playing", "landing"))
    assert "ArduCopter" in str(status["players"]["blue"]) and "PX4" in str(status["players"]["red"])
    children = daemon.children()
    daemon.process.kill()
    wait_for(lambda: not any(map(is_running, children)))
    (path,) = folder.glob("*-guardian.qglog")
    reader = LogReader(path)
    assert sum(1 for _ in reader) > 0
    for endings in reader.summary["emulator"]["flights"].values():
        assert endings in (("landed",), ("link lost",))
