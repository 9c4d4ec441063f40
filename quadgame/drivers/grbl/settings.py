"""The `grbl` robot: a two-axis gantry under GRBL 1.1 or grblHAL."""

from typing import ClassVar

from pydantic import Field

from quadgame.drivers.api import Codec
from quadgame.drivers.emulation.api import Mallet
from quadgame.drivers.gantry.driver import BITS_PER_BYTE, GantrySettings, defends_low_end
from quadgame.drivers.grbl.codec import GrblCodec
from quadgame.drivers.grbl.emulated_board import Board
from quadgame.drivers.grbl.emulator import FAULTS, EmulatedGrbl
from quadgame.drivers.grbl.jogs import LONGEST_JOG_BYTES, JogStream
from quadgame.drivers.grbl.machine import Machine
from quadgame.drivers.mount import Mount
from quadgame.errors import InputError
from quadgame.games.api import Envelope, Profile
from quadgame.settings import Positive


class GrblSettings(GantrySettings):
    rate_hz: float = Field(default=200.0, ge=30, le=1000)  # jogs a second, whatever the mocap's rate
    max_queue_ms: Positive = 80.0  # of motion in the firmware's planner
    timeout_s: Positive = 1.0  # for a reply

    faults: ClassVar = {"hockey": FAULTS}
    emulator_options = Board

    @property
    def profile(self) -> Profile:
        return Profile(name="GRBL gantry", checks_limits=True)

    def emulator(self, body: Mallet, options: Board) -> EmulatedGrbl:
        return EmulatedGrbl(self.mount(body.envelope), self.baud, body, options)

    def standby_codec(self, envelope: Envelope) -> Codec:
        return self.codec(envelope, inherited=True)

    def codec(self, envelope: Envelope, inherited: bool = False) -> Codec:
        fastest = self.baud // (BITS_PER_BYTE * LONGEST_JOG_BYTES)
        if self.rate_hz > fastest:
            raise InputError(
                f"{self.baud} baud carries {fastest} jogs a second, not {self.rate_hz:g}: "
                "lower the robot's rate_hz or raise its baud"
            )
        stream = JogStream(envelope, 1 / self.rate_hz, self.max_queue_ms / 1000)
        return GrblCodec(Machine(envelope, self.mount(envelope)), stream, self.timeout_s, inherited)

    def mount(self, envelope: Envelope) -> Mount:
        """By default X points away from the robot's goal. With no `origin_mm`, only the axes count."""
        axes = self.axes or (("x", "y") if defends_low_end(envelope) else ("-x", "-y"))
        centred_on = "" if self.origin_mm else "the middle of its travel, usually [-$130/2, -$131/2]"
        return Mount(axes, self.origin_mm or (0.0, 0.0), centred_on)
