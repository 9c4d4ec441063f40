"""Receives pose messages on the asyncio loop. The newest wins."""

import asyncio
import time
from collections.abc import Callable
from pathlib import Path

import zmq

from quadgame.drivers.mocap.api import MocapSettings
from quadgame.drivers.mocap.message import MAX_MESSAGE_BYTES
from quadgame.errors import InputError

_MAX_DRAIN = 256  # messages per wake-up
_RECONNECT_S = 2.0
_EVENTS, _NOBLOCK = zmq.EVENTS, int(zmq.NOBLOCK)


def connect(settings: MocapSettings, folder: Path) -> "zmq.Socket[bytes]":
    """A socket that stays connected to the poses, but is sent none until it subscribes."""
    socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.SUB)
    socket.setsockopt(zmq.LINGER, 0)
    socket.setsockopt(zmq.RCVHWM, _MAX_DRAIN // 2)
    socket.setsockopt(zmq.MAXMSGSIZE, MAX_MESSAGE_BYTES)
    socket.setsockopt(zmq.RECONNECT_IVL, 10)
    # An idle connection would otherwise never notice that the publisher's computer has restarted.
    for option in (zmq.TCP_KEEPALIVE, zmq.TCP_KEEPALIVE_IDLE, zmq.TCP_KEEPALIVE_INTVL):
        socket.setsockopt(option, 1)
    try:
        settings.secure(socket)
        socket.connect(settings.endpoint(folder))
    except zmq.ZMQError as error:
        socket.close()
        raise InputError(
            f"cannot subscribe to {settings.endpoint(folder)}: {error.strerror}; check `mocap`"
        ) from None
    return socket


class Subscriber:
    def __init__(
        self,
        settings: MocapSettings,
        folder: Path,
        on_message: Callable[[float, bytes], None],
        connected: "zmq.Socket[bytes] | None" = None,
    ) -> None:
        """`connected` is what an earlier call of `connect` returned."""
        self.received = self.skipped = 0
        self._socket, self._on_message = connected or connect(settings, folder), on_message
        self._endpoint = settings.endpoint(folder)
        self._loop = asyncio.get_running_loop()
        self._socket.subscribe(b"")
        self._loop.add_reader(self._socket.fileno(), self._drain)
        self._timer = self._loop.call_soon(self._reconnect_if_silent, -1)

    def close(self) -> None:
        self._timer.cancel()
        self._loop.remove_reader(self._socket.fileno())
        self._socket.close()

    def _drain(self) -> None:
        """ZeroMQ's descriptor fires on edges only, so read until it says that nothing is left."""
        if self._socket.closed:
            return
        arrived, socket, count = time.monotonic(), self._socket, 0
        try:
            while True:
                data = socket.recv(_NOBLOCK)
                count += 1
                if not socket.get(_EVENTS):
                    break
                if count == _MAX_DRAIN:
                    self._loop.call_soon(self._drain)
                    break
        except zmq.Again:
            pass  # it was woken for nothing
        if count:
            self.received += count
            self.skipped += count - 1
            self._on_message(arrived, data)

    def _reconnect_if_silent(self, received_before: int) -> None:
        """ZeroMQ notices no dead peer, and never reconnects to one that sent an oversized message."""
        if self.received == received_before:
            self._socket.disconnect(self._endpoint)
            self._socket.connect(self._endpoint)
        self._drain()
        self._timer = self._loop.call_later(_RECONNECT_S, self._reconnect_if_silent, self.received)
