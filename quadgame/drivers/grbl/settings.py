"""The `grbl` robot: a two-axis gantry under GRBL 1.1 or grblHAL."""

from pydantic import Field

from quadgame.drivers.api import Codec
from quadgame.drivers.gantry.driver import BITS_PER_BYTE, GantrySettings, Mount, defends_low_end
from quadgame.drivers.grbl.codec import GrblCodec
from quadgame.drivers.grbl.jogs import LONGEST_JOG_BYTES, JogStream
from quadgame.drivers.grbl.machine import Machine
from quadgame.errors import InputError
from quadgame.games.api import Envelope
from quadgame.settings import Positive


class GrblSettings(GantrySettings):
    rate_hz: float = Field(default=200.0, ge=30, le=1000)  # jogs a second, whatever the mocap's rate
    max_queue_ms: Positive = 80.0  # of motion in the firmware's planner
    timeout_s: Positive = 1.0  # for a reply

    def codec(self, envelope: Envelope) -> Codec:
        return self._codec(envelope, inherited=False)

    def standby_codec(self, envelope: Envelope) -> Codec:
        return self._codec(envelope, inherited=True)

    def _codec(self, envelope: Envelope, inherited: bool) -> Codec:
        fastest = self.baud // (BITS_PER_BYTE * LONGEST_JOG_BYTES)
        if self.rate_hz > fastest:
            raise InputError(
                f"{self.baud} baud carries {fastest} jogs a second, not {self.rate_hz:g}: "
                "lower the robot's rate_hz or raise its baud"
            )
        stream = JogStream(envelope, 1 / self.rate_hz, self.max_queue_ms / 1000)
        machine = Machine(envelope, self.mount(envelope), centred=self.origin_mm is None)
        return GrblCodec(machine, stream, self.timeout_s, inherited)

    def mount(self, envelope: Envelope) -> Mount:
        """Unless told, X points away from the robot's goal. With no `origin_mm`, only the axes count."""
        axes = self.axes or (("x", "y") if defends_low_end(envelope) else ("-x", "-y"))
        return Mount(axes, self.origin_mm or (0.0, 0.0))
