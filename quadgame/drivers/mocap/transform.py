"""From a source's axes, units and origin to the field's: metres, z up, the origin at the centre."""

import math
from collections.abc import Iterable, Sequence
from typing import Literal

from pydantic import Field, field_validator

from quadgame.drivers.mocap.quaternions import about_axis, multiply, rotate
from quadgame.settings import Settings

Axis = Literal["x", "y", "z", "-x", "-y", "-z"]
Axes = tuple[Axis, Axis, Axis]
Unit = Literal["m", "cm", "mm"]
Vector = tuple[float, float, float]

METRES: dict[Unit, float] = {"m": 1.0, "cm": 0.01, "mm": 0.001}
Z_UP: Axes = ("x", "y", "z")
Y_UP: Axes = ("-z", "-x", "y")  # Motive's default, mapped as Quanser maps it
UNIT_LENGTH_TOLERANCE = 0.05  # of a quaternion's squared length


class Offset(Settings):
    """Corrects how a rigid body was defined."""

    position: Vector = (0.0, 0.0, 0.0)  # m from the tracked point to the robot's: forward, left, up
    yaw_deg: float = 0.0  # of the robot's nose, anticlockwise from the body's x axis


class Placement(Settings):
    """Applied in this order."""

    axes: Axes | None = None  # the source's axes that become x, y and z; None for the source's usual ones
    units: Unit | None = None  # of the source's positions; None for its usual ones
    origin: Vector = (0.0, 0.0, 0.0)  # m: where the centre of the field then reads
    yaw_deg: float = 0.0  # where the field's x axis then points, anticlockwise from x
    offsets: dict[str, Offset] = Field(default={})  # by body

    @field_validator("axes")
    @classmethod
    def _right_handed(cls, axes: Axes | None) -> Axes | None:
        if axes:
            letters = "".join(axis[-1] for axis in axes)
            if sorted(letters) != list("xyz"):
                raise ValueError("name each of x, y and z once, as in [-z, -x, y]")
            if (letters in "xyzxy") != ("".join(axes).count("-") % 2 == 0):
                raise ValueError("these axes mirror the room; change the sign of one horizontal axis")
        return axes


class Transform:
    """Places the bodies of a frame, and leaves out those that are not seen."""

    def __init__(self, placement: Placement) -> None:
        axes = placement.axes or Z_UP
        self._slots = tuple("xyz".index(axis[-1]) for axis in axes)
        self._signs = tuple(-1.0 if axis[0] == "-" else 1.0 for axis in axes)
        self._scale = METRES[placement.units or "m"]
        self._origin = placement.origin
        self._turn = about_axis(2, -math.radians(placement.yaw_deg)) if placement.yaw_deg else None
        self._offsets = {
            name: (offset.position, about_axis(2, math.radians(offset.yaw_deg)))
            for name, offset in placement.offsets.items()
        }

    def __call__(self, bodies: Iterable[tuple[str, Sequence[float]]]) -> dict[str, Sequence[float]]:
        """Zeros, NaN, a quaternion that is no rotation and a name that comes twice all mean "not seen"."""
        (slot_x, slot_y, slot_z), (sign_x, sign_y, sign_z) = self._slots, self._signs
        (origin_x, origin_y, origin_z), scale = self._origin, self._scale
        poses: dict[str, Sequence[float]] = {}
        names: set[str] = set()
        for name, raw in bodies:
            if name in names:
                poses.pop(name, None)
                continue
            names.add(name)
            x, y, z = sign_x * raw[slot_x], sign_y * raw[slot_y], sign_z * raw[slot_z]
            if not 0 < math.hypot(x, y, z) < math.inf:  # before the origin moves a zero somewhere plausible
                continue
            pose: tuple[float, ...] = (x * scale - origin_x, y * scale - origin_y, z * scale - origin_z)
            if len(raw) == 7:
                x, y, z, w = (
                    sign_x * raw[slot_x + 3],
                    sign_y * raw[slot_y + 3],
                    sign_z * raw[slot_z + 3],
                    raw[6],
                )
                if not abs(x * x + y * y + z * z + w * w - 1) < UNIT_LENGTH_TOLERANCE:
                    continue
                pose += (x, y, z, w)
            if self._turn:
                pose = rotate(self._turn, pose[:3]) + (multiply(self._turn, pose[3:]) if pose[3:] else ())
            poses[name] = self._offset(name, pose) if name in self._offsets else pose
        return poses

    def _offset(self, name: str, pose: tuple[float, ...]) -> tuple[float, ...]:
        shift, turn = self._offsets[name]
        attitude: tuple[float, ...] = ()
        if len(pose) == 7:
            attitude = multiply(pose[3:], turn)
            shift = rotate(attitude, shift)
        return (pose[0] + shift[0], pose[1] + shift[1], pose[2] + shift[2], *attitude)
