"""From a source's axes, units and origin to the field's: metres, z up, the origin at the centre."""

from typing import Literal

from quadgame.settings import Settings

Axis = Literal["x", "y", "z", "-x", "-y", "-z"]
Axes = tuple[Axis, Axis, Axis]
Unit = Literal["m", "cm", "mm"]
Vector = tuple[float, float, float]


class Offset(Settings):
    position: Vector = (0.0, 0.0, 0.0)
    yaw_deg: float = 0.0


class Placement(Settings):
    axes: Axes | None = None
    units: Unit | None = None
    origin: Vector = (0.0, 0.0, 0.0)
    yaw_deg: float = 0.0
    offsets: dict[str, Offset] = {}
