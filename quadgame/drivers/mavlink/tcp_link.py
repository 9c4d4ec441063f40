"""A TCP connection to an autopilot or its Wi-Fi bridge, made again whenever it is lost."""

import asyncio
import contextlib
import os
import socket
from collections.abc import Sequence

from quadgame.drivers.links.api import LinkListener, SocketLink
from quadgame.drivers.links.tcp import split_address

_REDIAL_S, _CONNECT_S = 0.2, 1.0
_GIVE_UP_MS = 1500  # on data that is not acknowledged. It is stale by then, and must not arrive later


class TcpClientLink(SocketLink):
    def __init__(self, address: str) -> None:
        self.address = address
        self._task: asyncio.Task[None] | None = None

    def inherit(self, descriptors: Sequence[int]) -> None:
        super().inherit(descriptors)
        if self._socket:
            with contextlib.suppress(OSError):
                self._socket.recv(1 << 20)  # replies to the daemon

    def open(self, listener: LinkListener) -> None:
        self._listener, self._loop = listener, asyncio.get_running_loop()
        self._task = self._loop.create_task(self._keep_open())

    def send(self, data: bytes) -> None:
        if self._socket:
            with contextlib.suppress(OSError):  # MAVLink skips a torn message, and reading finds a break
                self._socket.send(data)

    def close(self) -> None:
        if self._task:
            self._task.cancel()
        super().close()

    async def _keep_open(self) -> None:
        reported = ""
        while True:
            try:
                self._socket = connection = self._socket or await self._connect()
                reported = ""
                self._listener.opened()
                while data := await self._loop.sock_recv(connection, 1 << 12):
                    self._listener.received(data)
                    await asyncio.sleep(0)  # `sock_recv` does not yield while there is data
                problem = "closed by the robot"
            except OSError as error:
                problem = os.strerror(error.errno) if error.errno else "no answer"
            super().close()
            if problem != reported:
                self._listener.closed(f"TCP {self.address}: {problem}; check its power, and `connect`")
            reported = problem
            await asyncio.sleep(_REDIAL_S)

    async def _connect(self) -> socket.socket:
        with contextlib.ExitStack() as on_failure:
            connection = on_failure.enter_context(socket.socket())
            connection.setblocking(False)
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, _GIVE_UP_MS)
            async with asyncio.timeout(_CONNECT_S):
                await self._loop.sock_connect(connection, split_address(self.address))
            on_failure.pop_all()
        return connection
