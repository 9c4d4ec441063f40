"""A robot driver is an I/O-free codec, which a simulated clock can run, and a link that carries its bytes."""

import math
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Protocol, Self

from quadgame.games.api import Envelope, Mode, Phase, RobotPhase
from quadgame.settings import Settings


class Command(NamedTuple):
    """The core's orders for one robot. See `Setpoint` for the last five."""

    side: str
    frame: int  # the pose frame that it answers
    state: Phase
    source: str  # planner, fallback or safety
    mode: Mode
    target: tuple[float, ...]
    velocity: tuple[float, ...]
    pose: tuple[float, ...] | None
    shielded: bool


class RobotStatus(NamedTuple):
    phase: RobotPhase
    reason: str = ""  # what is wrong and what to do; constant while nothing changes, as each change is logged


class Codec(Protocol):
    """A device's protocol. It reads no clock; calls return the bytes to send, often none.

    LOST lasts until a command with the mode OFF, which says that the game is over. After an e-stop the mode
    stays ESTOP until the operator's `reset`.
    """

    status: RobotStatus
    wake_at: float  # when `poll` is next due; infinity if never

    def opened(self, now: float) -> None: ...

    def closed(self, now: float, reason: str) -> None: ...

    def receive(self, now: float, data: bytes) -> bytes: ...

    def command(self, now: float, command: Command) -> bytes:
        """Called on every tick, in every state: at least every 30 ms."""

    def poll(self, now: float) -> bytes: ...


class LinkListener(Protocol):
    def opened(self) -> None: ...

    def closed(self, reason: str) -> None:
        """The link broke, or could not be opened. It keeps trying by itself."""

    def received(self, data: bytes) -> None: ...

    def in_use(self) -> bool:
        """Whether the robot is armed, so that nothing may take its link over."""


class Link(Protocol):
    """A transport on the running asyncio loop. No call blocks."""

    address: str  # once open: where an emulator finds it

    @property
    def descriptor(self) -> int | None:
        """Of the present connection, for the guardian to hold. None if it must make its own."""

    def open(self, listener: LinkListener) -> None: ...

    def send(self, data: bytes) -> None: ...

    def close(self) -> None: ...


class RobotSettings(Settings):
    """The `robot:` entry of a configuration, and the factory of its driver."""

    driver: str

    games: ClassVar[tuple[str, ...]]
    self_flying: ClassVar[bool] = False  # it closes its own position loop
    longest_freeze_s: ClassVar[float] = math.inf  # of the daemon, after which the guardian can still save it

    def claims(self) -> dict[str, str]:
        """What it needs for itself, by key: {"listen": "TCP port 18001"}. No two robots may share one."""
        raise NotImplementedError

    def unsafe_settings(self, rules: Any, side: str) -> list[str]:
        """What in the rules its size and limits do not allow."""
        return []

    def mocked(self, folder: Path, side: str) -> Self:
        """The same robot at an address that no real device has: a free loopback port, or one in `folder`."""
        raise NotImplementedError

    def codec(self, envelope: Envelope) -> Codec:
        """Raises InputError where the machine cannot cover the envelope."""
        raise NotImplementedError

    def standby_codec(self, envelope: Envelope) -> Codec:
        """What the guardian speaks on the link of a robot that is armed already."""
        return self.codec(envelope)

    def link(self) -> Link:
        raise NotImplementedError
