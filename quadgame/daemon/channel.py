"""A child process's end of its socket to the daemon."""

import os
import signal
import socket
from collections.abc import Iterator
from typing import Any

import msgpack


class Channel:
    def __init__(self) -> None:
        # systemd signals the whole unit at once, but the daemon decides when its children are done.
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGABRT):
            signal.signal(number, signal.SIG_IGN)
        self.socket = socket.socket(fileno=os.dup(0))
        with open(os.devnull, "rb") as nothing:  # noqa: PTH123
            os.dup2(nothing.fileno(), 0)  # so that a stray input() cannot eat a message
        self._packer = msgpack.Packer()
        self.messages = self._receive()

    def send(self, *message: object) -> None:
        self.socket.sendall(self._packer.pack(message))

    def _receive(self) -> Iterator[Any]:
        unpacker = msgpack.Unpacker(strict_map_key=False)
        while data := self.socket.recv(1 << 16):
            unpacker.feed(data)
            yield from unpacker
