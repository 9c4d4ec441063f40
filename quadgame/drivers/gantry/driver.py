"""What the serial table robots share: their settings, how they are mounted, and the path that they follow."""

from pathlib import Path
from typing import Self

from pydantic import Field, PositiveInt, field_validator

from quadgame.drivers.api import RobotSettings
from quadgame.drivers.links.serial_port import SerialLink
from quadgame.drivers.mount import Direction, Point
from quadgame.games.api import Envelope
from quadgame.games.hockey.motion import next_velocity

BITS_PER_BYTE = 10  # with the start and stop bits


class MalletPath:
    """Where the mallet is meant to be. Each axis chases its target within its speed and acceleration."""

    def __init__(self, envelope: Envelope) -> None:
        self._envelope = envelope
        self.place((0.0, 0.0))

    def place(self, position: tuple[float, ...]) -> None:
        self.x, self.y = position
        self.velocity_x = self.velocity_y = 0.0

    def step(self, target: tuple[float, ...], speed: tuple[float, ...], duration: float) -> None:
        """A speed of zero brakes."""
        ax, ay = self._envelope.acceleration
        self.velocity_x = next_velocity(target[0] - self.x, self.velocity_x, speed[0], ax, duration)
        self.velocity_y = next_velocity(target[1] - self.y, self.velocity_y, speed[1], ay, duration)
        self.x += self.velocity_x * duration
        self.y += self.velocity_y * duration

    def resting_place(self) -> Point:
        """Where braking from now would end."""
        acceleration = self._envelope.acceleration
        return (
            self.x + self.velocity_x * abs(self.velocity_x) / (2 * acceleration[0]),
            self.y + self.velocity_y * abs(self.velocity_y) / (2 * acceleration[1]),
        )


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
