"""What the serial table robots share: their settings, and how they are mounted."""

from pathlib import Path
from typing import Self

from pydantic import Field, PositiveInt, field_validator

from quadgame.drivers.api import RobotSettings
from quadgame.drivers.links.serial_port import SerialLink
from quadgame.drivers.mount import Direction, Point
from quadgame.games.api import Envelope

BITS_PER_BYTE = 10  # with the start and stop bits


class GantrySettings(RobotSettings):
    """A table robot on a serial port."""

    port: str = Field(min_length=1)
    baud: PositiveInt = 115200
    axes: tuple[Direction, Direction] | None = None  # the table directions of the machine's +X and +Y
    origin_mm: Point | None = None  # the table's centre in machine coordinates

    games = ("hockey",)

    @field_validator("axes")
    @classmethod
    def _at_right_angles(cls, axes: tuple[str, str] | None) -> tuple[str, str] | None:
        if axes and axes[0][-1] == axes[1][-1]:
            raise ValueError("name x once and y once, such as [-y, x]")
        return axes

    def claims(self) -> dict[str, str]:
        return {"port": f"serial port {self.port}"}

    def mocked(self, folder: Path, side: str) -> Self:
        return self.model_copy(update={"port": str(folder / side)})

    def link(self) -> SerialLink:
        return SerialLink(self.port, self.baud)


def defends_low_end(envelope: Envelope) -> bool:
    """Whether the robot's goal is at -x. One at the other end is taken to be turned half a circle."""
    return envelope.low[0] + envelope.high[0] < 0
