"""Receives pose messages on the asyncio loop. The newest wins."""

import asyncio
from collections.abc import Callable
from pathlib import Path

import zmq

from quadgame.drivers.mocap.api import MocapSettings
from quadgame.drivers.mocap.message import MAX_MESSAGE_BYTES
from quadgame.errors import InputError

_MAX_DRAIN = 256  # messages per wake-up
_RECONNECT_S = 2.0
_NOBLOCK = int(zmq.NOBLOCK)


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
        on_readable: Callable[[], None],
        connected: "zmq.Socket[bytes] | None" = None,
    ) -> None:
        """`on_readable` must call `newest`, and the caller must run it whenever `descriptor` is readable.

        `connected` is what an earlier call of `connect` returned.
        """
        self.received = self.skipped = 0
        self._socket, self._on_readable = connected or connect(settings, folder), on_readable
        self._endpoint = settings.endpoint(folder)
        self._loop = asyncio.get_running_loop()
        self._socket.subscribe(b"")
        self.descriptor = self._socket.fileno()
        self._polled = [(self._socket, int(zmq.POLLIN))]
        self._timer = self._loop.call_soon(self._reconnect_if_silent, -1)

    def close(self) -> None:
        self._timer.cancel()
        self._socket.close()

    def newest(self) -> bytes | None:
        """Takes all messages that wait, since ZeroMQ's descriptor fires on edges only. Returns the last."""
        if self._socket.closed:
            return None
        try:
            data, count = self._socket.recv(_NOBLOCK), 1
        except zmq.Again:
            return None  # it was woken for nothing
        while zmq.zmq_poll(self._polled, 0):  # half the cost of reading the option EVENTS
            if count == _MAX_DRAIN:
                self._loop.call_soon(self._on_readable)
                break
            data, count = self._socket.recv(_NOBLOCK), count + 1
        self.received += count
        self.skipped += count - 1
        return data

    def _reconnect_if_silent(self, received_before: int) -> None:
        """ZeroMQ notices no dead peer, and never reconnects to one that sent an oversized message."""
        if self.received == received_before:
            self._socket.disconnect(self._endpoint)
            self._socket.connect(self._endpoint)
        self._on_readable()
        self._timer = self._loop.call_later(_RECONNECT_S, self._reconnect_if_silent, self.received)
