"""A serial port on the asyncio loop: pyserial opens it in a thread, then its descriptor is used directly."""

import asyncio
import contextlib
import errno
import os
import termios
import tty
from collections.abc import Sequence
from pathlib import Path

import serial

from quadgame.drivers.emulation.api import Device
from quadgame.drivers.links.api import Link, LinkListener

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


class SerialLink(Link):
    """Keeps the port open, and opens it again whenever it is lost."""

    def __init__(self, port: str, baud: int) -> None:
        self.address, self._baud = port, baud
        self._descriptor: int | None = None
        self._task: asyncio.Task[None] | None = None

    @property
    def descriptors(self) -> list[int]:
        return [] if self._descriptor is None else [self._descriptor]

    def inherit(self, descriptors: Sequence[int]) -> None:
        self._descriptor = next(iter(descriptors), None)

    def open(self, listener: LinkListener) -> None:
        self._listener = listener
        self._loop = asyncio.get_running_loop()
        if self._descriptor is None:
            self._task = self._loop.create_task(self._keep_open())
        else:  # inherited. It is never opened anew, since that would restart the board
            with contextlib.suppress(OSError):
                os.read(self._descriptor, 1 << 20)  # replies to the daemon
            self._start_reading(self._descriptor)

    def send(self, data: bytes) -> None:
        if self._descriptor is None:
            return
        try:
            written = os.write(self._descriptor, data)
        except BlockingIOError:
            written = 0
        except OSError as error:
            self._unplugged(error.strerror)
            return
        # Queueing the rest would only move the robot late. An inherited port stays, as it cannot be reopened.
        if written < len(data) and self._task:
            self._break("takes no more data, its buffer is full: check the adapter and the cable")

    def close(self) -> None:
        self._release()
        if self._task:
            self._task.cancel()

    def wire(self, device: Device, address: str) -> "PtyWire":
        return PtyWire(device, address)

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
        try:
            self._start_reading(port.fileno())
            await self._broken.wait()
            with contextlib.suppress(termios.error):  # unsent moves are stale by now
                await asyncio.to_thread(port.reset_output_buffer)
        finally:
            self._release()
            await asyncio.to_thread(port.close)  # the kernel waits for unsent bytes

    def _start_reading(self, descriptor: int) -> None:
        self._descriptor, self._broken = descriptor, asyncio.Event()
        self._loop.add_reader(descriptor, self._read, descriptor)
        self._listener.opened()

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
        """Tells the listener later, so that it never hears of it from inside its own call to `send`."""
        self._release()
        self._loop.call_soon(self._listener.closed, f"serial port {self.address} {problem}")
        self._broken.set()

    def _release(self) -> None:
        if self._descriptor is not None:
            self._loop.remove_reader(self._descriptor)
            self._descriptor = None


def _open_port(address: str, baud: int) -> serial.Serial:
    port = serial.Serial(address, baud, timeout=0, exclusive=True)
    with contextlib.suppress(ValueError):  # only some adapters batch their input, and have the switch
        port.set_low_latency_mode(True)
    return port


class PtyWire:
    def __init__(self, device: Device, address: str) -> None:
        self._device, self._link = device, Path(address)
        self._master: int | None = None
        self._open = False

    def exchange(self, now: float) -> None:
        if self._device.plugged != (self._master is not None):
            self._replug()
        if self._master is None:
            return
        try:
            data = os.read(self._master, 4096)
        except BlockingIOError:
            data = b""
        except OSError:  # a master reads EIO while no one has the port open
            self._open = False
            return
        if not self._open:
            self._open = True
            self._device.opened(now)
        if data:
            self._device.receive(now, data)
        if reply := self._device.transmit(now):
            with contextlib.suppress(OSError):
                os.write(self._master, reply)

    def _replug(self) -> None:
        self._link.unlink(missing_ok=True)
        self._open = False
        if self._master is not None:
            os.close(self._master)
            self._master = None
            return
        self._master, slave = os.openpty()
        os.set_blocking(self._master, False)
        tty.setraw(slave)
        name = os.ttyname(slave)
        os.close(slave)
        self._link.symlink_to(name)
