"""A serial port that the guardian has inherited, open already."""

import asyncio
import contextlib
import os

from quadgame.drivers.api import LinkListener


class HeldLink:
    address = "inherited"

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor

    def open(self, listener: LinkListener) -> None:
        self._listener = listener
        with contextlib.suppress(OSError):
            os.read(self.descriptor, 1 << 20)  # replies to the daemon
        asyncio.get_running_loop().add_reader(self.descriptor, self._read)
        listener.opened()

    def send(self, data: bytes) -> None:
        with contextlib.suppress(OSError):  # reading tells of a broken link
            os.write(self.descriptor, data)

    def close(self) -> None:
        asyncio.get_running_loop().remove_reader(self.descriptor)

    def _read(self) -> None:
        try:
            data = os.read(self.descriptor, 1 << 16)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        if data:
            self._listener.received(data)
        else:
            self.close()
            self._listener.closed("closed by the robot")
