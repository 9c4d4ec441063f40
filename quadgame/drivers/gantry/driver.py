"""What the serial table robots share: their settings, how they are mounted, and the path that they follow."""

from pathlib import Path
from typing import ClassVar, Literal, Self

from pydantic import Field, PositiveInt, field_validator

from quadgame.drivers.api import RobotSettings
from quadgame.drivers.links.serial_port import SerialLink
from quadgame.games.api import Envelope
from quadgame.games.hockey.motion import next_velocity

Direction = Literal["x", "-x", "y", "-y"]
Point = tuple[float, float]

MM_PER_M = 1000.0
BITS_PER_BYTE = 10  # with the start and stop bits
_UNIT_VECTORS: dict[Direction, Point] = {"x": (1, 0), "-x": (-1, 0), "y": (0, 1), "-y": (0, -1)}


class Mount:
    """Between the table's metres and a machine's millimetres."""

    def __init__(self, axes: tuple[Direction, Direction], origin_mm: Point) -> None:
        self.axes, self.origin_mm = axes, origin_mm
        self._first, self._second = _UNIT_VECTORS[axes[0]], _UNIT_VECTORS[axes[1]]

    def to_machine(self, x: float, y: float) -> Point:
        first, second, origin = self._first, self._second, self.origin_mm
        return (
            origin[0] + MM_PER_M * (first[0] * x + first[1] * y),
            origin[1] + MM_PER_M * (second[0] * x + second[1] * y),
        )

    def to_table(self, x_mm: float, y_mm: float) -> Point:
        along_first = (x_mm - self.origin_mm[0]) / MM_PER_M
        along_second = (y_mm - self.origin_mm[1]) / MM_PER_M
        return (
            self._first[0] * along_first + self._second[0] * along_second,
            self._first[1] * along_first + self._second[1] * along_second,
        )

    def anchored(self, table: tuple[float, ...], machine_mm: Point) -> "Mount":
        """The mount with these axes for which the two points are the same place."""
        x_mm, y_mm = Mount(self.axes, (0.0, 0.0)).to_machine(*table)
        return Mount(self.axes, (machine_mm[0] - x_mm, machine_mm[1] - y_mm))

    def centred(self, envelope: Envelope, machine_mm: Point) -> "Mount":
        """The mount with these axes that puts the middle of the envelope there."""
        middle = tuple(sum(ends) / 2 for ends in zip(envelope.low, envelope.high, strict=True))
        return self.anchored(middle, machine_mm)

    def per_axis(self, limits: tuple[float, ...]) -> Point:
        """Speeds or accelerations along the table's axes, in millimetres along the machine's."""
        first, second = limits if self._first[0] else reversed(limits)
        return MM_PER_M * first, MM_PER_M * second

    def spans(self, envelope: Envelope) -> list[Point]:
        """The least and the greatest coordinate that the envelope needs, for each machine axis."""
        corners = zip(self.to_machine(*envelope.low), self.to_machine(*envelope.high), strict=True)
        return [(min(ends), max(ends)) for ends in corners]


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

    games: ClassVar[tuple[str, ...]] = ("hockey",)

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
