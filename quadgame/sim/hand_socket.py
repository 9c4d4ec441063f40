"""The socket through which the viewer moves a person's mallet in the emulated lab."""

import contextlib
import math
import socket
import struct
from collections.abc import Callable
from pathlib import Path

POINT = struct.Struct("<2d")  # x and y, in metres


class HandSocket:
    def __init__(self, path: Path, move: Callable[[float, float], None]) -> None:
        self._path, self._move = path, move
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
        if path.is_socket():  # left by an emulator that was killed
            path.unlink()
        self._socket.bind(str(path))
        path.chmod(0o660)

    def exchange(self, now: float) -> None:
        with contextlib.suppress(BlockingIOError, struct.error):
            x, y = POINT.unpack(self._socket.recv(POINT.size))
            if math.isfinite(x + y):
                self._move(x, y)

    def close(self) -> None:
        self._socket.close()
        self._path.unlink(missing_ok=True)
