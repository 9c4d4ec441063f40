"""An emulated lab is I/O-free, so the mock process and the tests' simulated clock run the same one."""

from collections.abc import Mapping
from typing import Any, Literal, Protocol, runtime_checkable

from quadgame.drivers.api import RobotSettings
from quadgame.games.api import Pose
from quadgame.settings import Settings


class Device(Protocol):
    """The firmware at the far end of a robot's link."""

    wire: Literal["tcp", "pty", "zmq"]  # the mock process connects it to the driver this way
    plugged: bool  # while False, the mock process keeps the link broken

    def opened(self, now: float) -> None:
        """The connection came up; for a pty, the driver opened the port."""

    def receive(self, now: float, data: bytes) -> None: ...

    def transmit(self, now: float) -> bytes:
        """What it has sent since the last call."""


@runtime_checkable
class ServesTelemetry(Protocol):
    """A device that may stream packets about itself on a second connection."""

    telemetry_path: str | None  # of the Unix socket that the mock process serves them on

    def telemetry(self, now: float) -> bytes:
        """The next packet, if one is due."""


class World(Protocol):
    """The robots, and all else that the mocap sees."""

    @property
    def devices(self) -> Mapping[str, Device]:
        """By side."""

    def advance(self, now: float) -> None:
        """Run up to `now`: seconds from 0, in steps of about a millisecond."""

    def poses(self) -> dict[str, Pose]:
        """One noisy frame, by role. What is hidden is left out."""

    def report(self) -> dict[str, Any]:
        """The truth about the session so far, fit for JSON."""


class WorldSettings(Settings):
    """The `emulator:` entry of a configuration: what the plant does that the planners are not told."""

    seed: int = 0
    rate_hz: float  # of the mocap

    def world(self, rules: Any, robots: Mapping[str, RobotSettings | None]) -> World:
        """`robots` has every side that is in the game; None where it is only tracked."""
        raise NotImplementedError
