"""Rotations as (x, y, z, w) tuples. A scipy Rotation costs more per call than a bridge has per body."""

import math
from collections.abc import Sequence

Quaternion = tuple[float, float, float, float]


def about_axis(axis: int, angle: float) -> Quaternion:
    vector = [0.0, 0.0, 0.0]
    vector[axis] = math.sin(angle / 2)
    return vector[0], vector[1], vector[2], math.cos(angle / 2)


def multiply(left: Sequence[float], right: Sequence[float]) -> Quaternion:
    (x1, y1, z1, w1), (x2, y2, z2, w2) = left, right
    return (
        w1 * x2 + x1 * w2 + y1 * z2 - z1 * y2,
        w1 * y2 - x1 * z2 + y1 * w2 + z1 * x2,
        w1 * z2 + x1 * y2 - y1 * x2 + z1 * w2,
        w1 * w2 - x1 * x2 - y1 * y2 - z1 * z2,
    )


def rotate(rotation: Sequence[float], vector: Sequence[float]) -> tuple[float, float, float]:
    x, y, z, w = rotation
    return multiply(multiply(rotation, (*vector, 0.0)), (-x, -y, -z, w))[:3]


def from_euler_xyz(about_x: float, about_y: float, about_z: float) -> Quaternion:
    """Intrinsic: R = Rx Ry Rz."""
    sin_x, sin_y, sin_z = math.sin(about_x / 2), math.sin(about_y / 2), math.sin(about_z / 2)
    cos_x, cos_y, cos_z = math.cos(about_x / 2), math.cos(about_y / 2), math.cos(about_z / 2)
    return multiply((sin_x * cos_y, cos_x * sin_y, sin_x * sin_y, cos_x * cos_y), (0.0, 0.0, sin_z, cos_z))


def to_matrix(rotation: Sequence[float]) -> tuple[float, ...]:
    """Row by row."""
    x, y, z, w = rotation
    return (
        *(1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w)),
        *(2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w)),
        *(2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y)),
    )


def to_euler_xyz(rotation: Sequence[float]) -> tuple[float, float, float]:
    """The inverse of `from_euler_xyz`."""
    xx, xy, xz, _, _, yz, _, _, zz = to_matrix(rotation)
    return math.atan2(-yz, zz), math.atan2(xz, math.hypot(xx, xy)), math.atan2(-xy, xx)


def transposed(matrix: Sequence[float]) -> tuple[float, ...]:
    """From row by row to column by column, as Qualisys has it, or back."""
    return (*matrix[0::3], *matrix[1::3], *matrix[2::3])


def from_matrix(matrix: Sequence[float]) -> Quaternion:
    """From a matrix given row by row. One that is no rotation gives a quaternion that is not of length 1."""
    xx, xy, xz, yx, yy, yz, zx, zy, zz = matrix
    # Each row is the quaternion times four times one of its parts. The largest part divides most exactly.
    rows = (
        (1 + xx - yy - zz, xy + yx, xz + zx, zy - yz),
        (xy + yx, 1 - xx + yy - zz, yz + zy, xz - zx),
        (xz + zx, yz + zy, 1 - xx - yy + zz, yx - xy),
        (zy - yz, xz - zx, yx - xy, 1 + xx + yy + zz),
    )
    largest = max(range(4), key=lambda part: rows[part][part])
    x, y, z, w = (value / (2 * math.sqrt(rows[largest][largest])) for value in rows[largest])
    return x, y, z, w
