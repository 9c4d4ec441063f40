"""A codec joined to its link on the asyncio loop."""

import asyncio
import math
import time
from collections.abc import Callable

from quadgame.drivers.api import Codec, Command, Link, RobotStatus
from quadgame.drivers.telemetry import ReadsTelemetry, follow
from quadgame.games.api import RobotPhase


class Robot:
    def __init__(
        self,
        codec: Codec,
        link: Link,
        on_status: Callable[[RobotStatus], None],
        on_descriptor: Callable[[int | None], None],
    ) -> None:
        self.codec = codec
        self.link = link
        self._on_status, self._on_descriptor = on_status, on_descriptor
        self._loop = asyncio.get_running_loop()
        self._reported: RobotStatus | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._timer_at = math.inf
        self._telemetry: asyncio.Task[None] | None = None

    def open(self) -> None:
        self.link.open(self)
        self._follow_up()

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._follow_telemetry(False)
        self.link.close()

    def command(self, now: float, command: Command) -> None:
        self._send(self.codec.command(now, command))

    def opened(self) -> None:
        self._on_descriptor(self.link.descriptor)
        self.codec.opened(time.monotonic())
        self._follow_telemetry(True)
        self._follow_up()

    def closed(self, reason: str) -> None:
        self._on_descriptor(None)
        self.codec.closed(time.monotonic(), reason)
        self._follow_telemetry(False)
        self._follow_up()

    def received(self, data: bytes) -> None:
        self._send(self.codec.receive(time.monotonic(), data))

    def in_use(self) -> bool:
        return self.codec.status.phase not in (RobotPhase.NOT_READY, RobotPhase.READY)

    def _follow_telemetry(self, connected: bool) -> None:
        """A robot is dialled only while its own link is up."""
        codec = self.codec
        if self._telemetry:
            self._telemetry.cancel()
        if connected and isinstance(codec, ReadsTelemetry) and codec.telemetry_port:
            reading = follow(
                codec.telemetry_port, lambda packet: codec.receive_telemetry(time.monotonic(), packet)
            )
            self._telemetry = self._loop.create_task(reading)

    def _poll(self) -> None:
        self._timer, self._timer_at = None, math.inf
        self._send(self.codec.poll(time.monotonic()))

    def _send(self, data: bytes) -> None:
        if data:
            self.link.send(data)
        self._follow_up()

    def _follow_up(self) -> None:
        if self.codec.status != self._reported:
            self._reported = self.codec.status
            self._loop.call_soon(self._on_status, self._reported)  # never from inside another event
        if self.codec.wake_at < self._timer_at:
            if self._timer:
                self._timer.cancel()
            self._timer_at = self.codec.wake_at
            self._timer = self._loop.call_at(self._timer_at, self._poll)
