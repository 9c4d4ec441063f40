"""What a robot's driver provides: settings, a profile, an I/O-free codec, a link and an emulator."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Protocol, Self

from quadgame.drivers.emulation.api import Device, FaultEffect
from quadgame.drivers.links.api import Link
from quadgame.drivers.mount import Mount
from quadgame.errors import InputError
from quadgame.games.api import DroneSetpoint, Envelope, MalletSetpoint, Mode, Phase, Profile, RobotPhase
from quadgame.games.hockey.motion import Controller
from quadgame.settings import Settings


class Command(NamedTuple):
    """A setpoint as the log stores it, with its origin. A codec reads it as `drone` or as `mallet`."""

    side: str
    frame: int  # the pose frame that it answers
    state: Phase
    source: str  # planner, fallback or safety
    mode: Mode
    target: tuple[float, ...]
    velocity: tuple[float, ...]
    pose: tuple[float, ...] | None
    shielded: bool
    measured: bool = False

    @property
    def drone(self) -> DroneSetpoint:
        return tuple.__new__(DroneSetpoint, self[4:])  # much quicker than calling the class

    @property
    def mallet(self) -> MalletSetpoint:
        return MalletSetpoint(*self[4:-1])


class RobotStatus(NamedTuple):
    phase: RobotPhase
    reason: str = ""  # what is wrong and what to do; constant while nothing changes, as each change is logged


class TelemetryPort(NamedTuple):
    """A second connection, on which a robot streams packets about itself."""

    address: str  # host:port, or the path of a Unix socket
    request: bytes
    packet_size: int


class Codec(Protocol):
    """A device's protocol. It reads no clock, and its calls return the bytes to send, often none.

    LOST lasts until a command with the mode OFF, which says that the game is over. After an e-stop the mode
    stays ESTOP until the operator's `reset`. A subclass needs only `status` and `command`.
    """

    status: RobotStatus
    wake_at: float = math.inf  # when `poll` is next due
    telemetry: Mapping[str, float | str] = {}  # for `status` and the log, such as {"battery_v": 15.2}
    telemetry_port: TelemetryPort | None = None  # its packets go to `receive_telemetry`

    def opened(self, now: float) -> None:
        return

    def closed(self, now: float, reason: str) -> None:
        return

    def receive(self, now: float, data: bytes) -> bytes:
        return b""

    def receive_telemetry(self, now: float, packet: bytes) -> None:
        return

    def command(self, now: float, command: Command) -> bytes:
        """Called on every tick, in every state: at least every 30 ms."""

    def poll(self, now: float) -> bytes:
        return b""


class RobotSettings(Settings):
    """The `robot:` entry of a configuration, and the factory of its driver."""

    driver: str

    games: ClassVar[tuple[str, ...]]
    faults: ClassVar[Mapping[str, Mapping[str, FaultEffect]]] = {}  # of its emulator, by game and kind
    emulator_options: ClassVar[type[Settings]] = Settings  # the keys under `emulator.DRIVER`

    @property
    def profile(self) -> Profile:
        """A drone gives a `DroneProfile`."""
        return Profile(name=f"{self.driver} robot")

    def claims(self) -> dict[str, str]:
        """What no two robots may share, by the key that sets it: {"listen": "TCP port 18001"}."""
        raise NotImplementedError

    def unsafe_settings(self) -> list[str]:
        """Values of its own keys that would harm it, each as "key: why"."""
        return []

    def mount(self, envelope: Envelope) -> Mount | None:
        """How it stands on the table, if it has the keys `axes` and `origin_mm` for `calibrate` to fit."""
        return None

    def emulator(self, body: Any, options: Any) -> Device:
        """An `EmulatedDrone` if `body` is an `Airframe`, and an `EmulatedTableRobot` if it is a `Mallet`."""
        raise InputError(f"the driver '{self.driver}' has no emulator, so it cannot run in mock mode")

    def controller(self, envelope: Envelope, options: Any) -> Controller | None:
        """How a table robot's emulator moves, for `match` and training. None follows orders after the lag."""
        return None

    def mocked(self, folder: Path, side: str) -> Self:
        """The same robot at an address that no real device has: a free loopback port, or one in `folder`."""
        raise NotImplementedError

    def codec(self, envelope: Envelope) -> Codec:
        """Raises InputError where the machine cannot cover the envelope."""
        raise NotImplementedError

    def standby_codec(self, envelope: Envelope) -> Codec:
        """The guardian's codec, for a robot that is armed already."""
        return self.codec(envelope)

    def link(self) -> Link:
        raise NotImplementedError
