"""A child process's end of its socket to the daemon."""

import os
import select
import socket
import time
from collections.abc import Iterator
from typing import Any

import msgpack

from quadgame.child_process import ignore_exit_signals


class Channel:
    def __init__(self) -> None:
        ignore_exit_signals()
        self.socket = socket.socket(fileno=os.dup(0))
        with open(os.devnull, "rb") as nothing:  # noqa: PTH123
            os.dup2(nothing.fileno(), 0)  # so that a stray input() cannot eat a message
        self._packer, self._poller = msgpack.Packer(), select.poll()
        self._poller.register(self.socket, select.POLLIN)
        self._unpacker, self._received = msgpack.Unpacker(strict_map_key=False), 0  # bytes
        self.messages = self._receive()

    def send(self, *message: object) -> None:
        self.socket.sendall(self._packer.pack(message))

    def busy_wait(self, seconds: float) -> None:
        """Polls for the next message for up to this long, since a sleeping CPU core is slow to wake."""
        until = time.monotonic() + seconds
        while (
            self._unpacker.tell() == self._received and not self._poller.poll(0) and time.monotonic() < until
        ):
            pass

    def _receive(self) -> Iterator[Any]:
        while data := self.socket.recv(1 << 16):
            self._unpacker.feed(data)
            self._received += len(data)
            yield from self._unpacker
