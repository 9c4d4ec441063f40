"""Who may connect to a drone's port."""

import asyncio
import socket

from quadgame.drivers.links.tcp import TcpLink, split_address


class Listener:
    def __init__(self):
        self.events, self.flying = [], False

    def opened(self):
        self.events.append("opened")

    def closed(self, reason):
        self.events.append(reason)

    def received(self, data):
        self.events.append(data)

    def in_use(self):
        return self.flying


def test_only_the_peer_connects_and_nothing_displaces_a_flying_drone():
    async def scenario():
        loop, listener, link = asyncio.get_running_loop(), Listener(), TcpLink("127.0.0.1:0", "127.0.0.2")
        link.open(listener)

        def dial(source):
            connection = socket.create_connection(split_address(link.address), source_address=(source, 0))
            connection.setblocking(False)
            return connection

        async def until(count):
            while len(listener.events) < count:
                await asyncio.sleep(0.001)

        assert await loop.sock_recv(dial("127.0.0.1"), 1) == b""
        stale = dial("127.0.0.2")
        await until(1)
        drone = dial("127.0.0.2")
        assert await loop.sock_recv(stale, 1) == b""
        listener.flying = True
        assert await loop.sock_recv(dial("127.0.0.2"), 1) == b""
        link.send(b"pose")
        assert await loop.sock_recv(drone, 9) == b"pose"
        assert listener.events == ["opened", "replaced by a new connection", "opened"]

        for number in range(20_000):  # far more than a drone that reads nothing can take
            link.send(bytes([number % 256]) * 128)
        stream = b""
        while not stream.endswith(b"end"):
            stream += await loop.sock_recv(drone, 1 << 20)
            link.send(b"." * 125 + b"end")
        packets = [stream[start : start + 128] for start in range(0, len(stream), 128)]
        assert len(packets) < 20_000
        assert all(len(set(packet)) == 1 or packet == b"." * 125 + b"end" for packet in packets)
        link.close()

    asyncio.run(scenario())


def test_a_drone_can_reconnect_to_an_inherited_link():
    async def scenario():
        loop, listener, link = asyncio.get_running_loop(), Listener(), TcpLink("127.0.0.1:0", "127.0.0.1")
        server = socket.create_server(("127.0.0.1", 0))
        address = server.getsockname()
        with socket.create_connection(address) as drone:
            drone.send(b"an echo for the daemon")
            connection = server.accept()[0]
            connection.recv(1, socket.MSG_PEEK)
            link.inherit([server.detach(), connection.detach()])
            link.open(listener)
            link.send(b"first")
            assert drone.recv(9) == b"first"
        with socket.create_connection(address) as drone:
            drone.setblocking(False)
            while len(listener.events) < 3:
                await asyncio.sleep(0.001)
            link.send(b"second")
            assert await loop.sock_recv(drone, 9) == b"second"
        link.close()
        assert listener.events[0::2] == ["opened", "opened"]

    asyncio.run(scenario())
