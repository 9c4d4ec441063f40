"""How a table robot stands on the table."""

from typing import Literal

from quadgame.games.api import Envelope

Direction = Literal["x", "-x", "y", "-y"]
Point = tuple[float, float]

MM_PER_M = 1000.0
_UNIT_VECTORS: dict[Direction, Point] = {"x": (1, 0), "-x": (-1, 0), "y": (0, 1), "-y": (0, -1)}


class Mount:
    """Converts between the table's metres and a machine's millimetres."""

    def __init__(self, axes: tuple[Direction, Direction], origin_mm: Point, centred_on: str = "") -> None:
        """`centred_on` names the place that the driver centres the reach on, if `origin_mm` is unknown."""
        self.axes, self.origin_mm, self.centred_on = axes, origin_mm, centred_on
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

    def per_motor(self, limits: tuple[float, ...], corexy: bool) -> Point:
        """What such limits ask of each motor. On a CoreXY's diagonal, one motor drives both axes."""
        first, second = self.per_axis(limits)
        return (first + second, first + second) if corexy else (first, second)

    def spans(self, envelope: Envelope) -> list[Point]:
        """The least and the greatest coordinate that the envelope needs, for each machine axis."""
        corners = zip(self.to_machine(*envelope.low), self.to_machine(*envelope.high), strict=True)
        return [(min(ends), max(ends)) for ends in corners]
