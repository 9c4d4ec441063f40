"""A serial port on the asyncio loop: pyserial opens it in a thread, then its descriptor is used directly."""

import asyncio
import contextlib
import errno
import os
import termios

import serial

from quadgame.drivers.api import LinkListener

RETRY_S = 0.25
READ_BYTES = 4096

_BUSY = "is in use: close the G-code sender, serial monitor or other quadgame that has it"
_REMEDIES = {
    errno.ENOENT: "does not exist: plug the cable in, or set `port` to a name under /dev/serial/by-id",
    errno.EACCES: "is not permitted: add this user to the port's group, usually with "
    "`sudo usermod -aG dialout USER`, then log in again",
    errno.EAGAIN: _BUSY,
    errno.EBUSY: _BUSY,
}


class SerialLink:
    """Keeps the port open, and opens it again whenever it is lost."""

    def __init__(self, port: str, baud: int) -> None:
        self.address, self._baud = port, baud
        self.descriptor: int | None = None
        self._task: asyncio.Task[None] | None = None

    def open(self, listener: LinkListener) -> None:
        self._listener = listener
        self._loop = asyncio.get_running_loop()
        self._task = self._loop.create_task(self._keep_open())

    def send(self, data: bytes) -> None:
        if self.descriptor is None:
            return
        try:
            written = os.write(self.descriptor, data)
        except BlockingIOError:
            written = 0
        except OSError as error:
            self._unplugged(error.strerror)
            return
        if written < len(data):  # queueing the rest would only move the robot late
            self._break("takes no more data, its buffer is full: check the adapter and the cable")

    def close(self) -> None:
        self._release()
        if self._task:
            self._task.cancel()

    async def _keep_open(self) -> None:
        reported = ""
        while True:
            try:
                port = await asyncio.to_thread(_open_port, self.address, self._baud)
            except (OSError, ValueError, termios.error) as error:
                remedy = _REMEDIES.get(getattr(error, "errno", None) or 0)
                problem = remedy or f"cannot be used ({error}): check `port` and `baud`"
                if problem != reported:
                    self._listener.closed(f"serial port {self.address} {problem}")
                reported = problem
            else:
                reported = ""
                await self._serve(port)
            await asyncio.sleep(RETRY_S)

    async def _serve(self, port: serial.Serial) -> None:
        self._broken: asyncio.Future[str] = self._loop.create_future()
        self.descriptor = descriptor = port.fileno()
        try:
            self._loop.add_reader(descriptor, self._read, descriptor)
            self._listener.opened()
            self._listener.closed(f"serial port {self.address} {await self._broken}")
            with contextlib.suppress(termios.error):  # unsent moves are stale by now
                await asyncio.to_thread(port.reset_output_buffer)
        finally:
            self._release()
            await asyncio.to_thread(port.close)  # the kernel waits for unsent bytes

    def _read(self, descriptor: int) -> None:
        try:
            data = os.read(descriptor, READ_BYTES)
        except BlockingIOError:
            return
        except OSError as error:
            self._unplugged(error.strerror)
            return
        if data:
            self._listener.received(data)
        else:
            self._unplugged("hung up")

    def _unplugged(self, detail: str | None) -> None:
        self._break(f"was unplugged ({detail}): check the cable and the board's power")

    def _break(self, problem: str) -> None:
        """The listener hears of it from the task, so never from inside its own call to `send`."""
        self._release()
        self._broken.set_result(problem)

    def _release(self) -> None:
        if self.descriptor is not None:
            self._loop.remove_reader(self.descriptor)
            self.descriptor = None


def _open_port(address: str, baud: int) -> serial.Serial:
    port = serial.Serial(address, baud, timeout=0, exclusive=True)
    with contextlib.suppress(ValueError):  # only some adapters batch their input, and have the switch
        port.set_low_latency_mode(True)
    return port
