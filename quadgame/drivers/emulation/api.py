"""The bases of a robot's emulator. Like a codec, an emulator reads no clock and opens nothing."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from quadgame.drivers.emulation.airframe import Airframe
from quadgame.games.api import Envelope

_DRAINING_S = 25.0  # of flight, left in a battery that a fault drains


class FaultEffect(NamedTuple):
    """What a kind of fault does to a robot, which tells the fault campaign what to expect."""

    ends_play: bool = False  # however short it is
    loses_position: bool = False  # the firmware no longer knows where the robot is
    silences: bool = False  # while it lasts, the robot hears no command
    ending: str = ""  # the `failure` with which it may end a drone's flight


DRONE_FAULTS = dict.fromkeys(("link_down", "link_stalled", "battery_low", "battery_draining"), FaultEffect())


class Device:
    """The firmware at the far end of a robot's link."""

    plugged = True  # while False, the link is kept broken
    telemetry_path: str | None = None  # a Unix socket that stands in for its `TelemetryPort`

    def opened(self, now: float) -> None:
        """The connection came up; for a pty, the driver opened the port."""

    def receive(self, now: float, data: bytes) -> None:
        raise NotImplementedError

    def transmit(self, now: float) -> bytes:
        """What it has sent since the last call."""
        return b""

    def telemetry(self, now: float) -> bytes:
        """The next packet for its telemetry port, if one is due."""
        return b""

    def advance(self, now: float, dt: float) -> None:
        """Run for the `dt` seconds that end at `now`."""


class EmulatedDrone(Device):
    """A subclass flies `airframe` in `advance`, and keeps `commanded_at` and `failure` for the referee."""

    commanded_at = math.inf  # when it last heard a command
    failure = ""  # why it left the daemon's control in this flight
    spent = False  # it must be restarted before it flies again, which the room does with `launch`
    stalled = False  # the link stays up, but nothing gets through
    battery_low = False  # its own check has tripped
    charge_s = math.inf  # of flight, until the battery is low

    def __init__(self, airframe: Airframe) -> None:
        self.airframe = airframe

    @property
    def flying(self) -> bool:
        """Whether it flies under its own control."""
        return not self.airframe.grounded and not self.failure

    @property
    def in_play(self) -> bool:
        """Whether it must stay out of the obstacle's keep-out box."""
        return self.flying

    def launch(self) -> None:
        """Start the firmware afresh."""

    def set_faults(self, faults: set[str]) -> None:
        """Take the kinds of fault that are active now. This handles `DRONE_FAULTS`."""
        self.plugged = "link_down" not in faults and not self.spent
        self.stalled = "link_stalled" in faults
        if "battery_draining" in faults:
            self.charge_s = min(self.charge_s, _DRAINING_S)
        self.battery_low |= "battery_low" in faults or self.charge_s < 0


class Mallet(NamedTuple):
    """The mallet that an emulated table robot moves."""

    envelope: Envelope
    start: tuple[float, float]
    follow: Callable[[Sequence[float], Sequence[float]], None]  # a target and speed limits, as the rules say
    stop: Callable[[], None]  # at once


class EmulatedTableRobot(Device):
    overflows = 0  # bytes that found its receive buffer full
    lag_s = 0.0  # that its firmware causes, roughly; the table adds what the rules state beyond it

    @property
    def position(self) -> tuple[float, float] | None:
        """Where it holds the mallet. None if it has no motion of its own, and calls `Mallet.follow`."""
        return None

    def suffer(self, now: float, fault: str, begins: bool) -> None:
        """A fault of this kind begins or ends."""
