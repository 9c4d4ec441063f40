"""A codec that only stops a machine, for the guardian: it knows nothing of what the daemon had under way."""

import math

from quadgame.drivers.robots.api import Command, RobotStatus
from quadgame.games.api import RobotPhase


class Halt:
    status = RobotStatus(RobotPhase.LOST, "the guardian has stopped it")
    wake_at = math.inf

    def __init__(self, stop: bytes) -> None:
        self._unsent = stop

    def opened(self, now: float) -> None: ...

    def closed(self, now: float, reason: str) -> None: ...

    def receive(self, now: float, data: bytes) -> bytes:
        return b""

    def command(self, now: float, command: Command) -> bytes:
        return self.poll(now)

    def poll(self, now: float) -> bytes:
        stop, self._unsent = self._unsent, b""
        return stop
