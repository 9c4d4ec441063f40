"""The `grbl` robot: a two-axis gantry under GRBL 1.1 or grblHAL."""

from typing import ClassVar

from pydantic import Field

from quadgame.drivers.api import Codec
from quadgame.drivers.emulation.api import Mallet
from quadgame.drivers.gantry.driver import BITS_PER_BYTE, GantrySettings, defends_low_end
from quadgame.drivers.grbl.codec import GrblCodec
from quadgame.drivers.grbl.emulated_board import Board
from quadgame.drivers.grbl.emulated_motion import SEGMENT_S
from quadgame.drivers.grbl.emulator import FAULTS, STEP_LOAD, EmulatedGrbl
from quadgame.drivers.grbl.jogs import LONGEST_JOG_BYTES, JogStream
from quadgame.drivers.grbl.machine import ACCELERATION, JUNCTION_DEVIATION, MAX_FEED, STEPS_PER_MM, Machine
from quadgame.drivers.mount import MM_PER_M, Mount
from quadgame.errors import InputError
from quadgame.games.api import Envelope, Profile
from quadgame.games.hockey.motion import LookAhead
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

    def controller(self, envelope: Envelope, options: Board) -> LookAhead:
        mount, settings = options.build(self.mount(envelope), envelope)
        firmware, share = options.figures, 0.5 if options.corexy else 1.0  # a CoreXY's limits on a diagonal

        def on_table(first: int, unit: float) -> tuple[float, float]:
            x, y = mount.per_axis((settings[first], settings[first + 1]))  # swapping twice changes nothing
            return share * unit * x / MM_PER_M**2, share * unit * y / MM_PER_M**2

        steps_per_m = MM_PER_M * settings[STEPS_PER_MM] / share
        return LookAhead(
            period=1 / self.rate_hz,
            sending_s=BITS_PER_BYTE * (LONGEST_JOG_BYTES - 3) / self.baud,
            parsing_s=firmware.line_s,
            parsing_ends_at=firmware.steps_per_s / steps_per_m / STEP_LOAD,
            blocks=min(firmware.planner_blocks, int(self.max_queue_ms * self.rate_hz / 1000) + 1),
            buffered=firmware.receive_bytes // LONGEST_JOG_BYTES,
            segments=firmware.segments,
            segment_s=SEGMENT_S,
            top_speed=on_table(MAX_FEED, 1 / 60),
            top_acceleration=on_table(ACCELERATION, 1),
            deviation=settings[JUNCTION_DEVIATION] / MM_PER_M,
        )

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
        """By default X points away from the robot's goal, and the reach is centred in the travel."""
        axes = self.axes or (("x", "y") if defends_low_end(envelope) else ("-x", "-y"))
        centred_on = "" if self.origin_mm else "the middle of its travel, usually [-$130/2, -$131/2]"
        return Mount(axes, self.origin_mm or (0.0, 0.0), centred_on)
