"""Samples the picture round one pixel, and judges how much of each sample a marker covers."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from quadgame.compiled import kernel
from quadgame.drivers.camera.colour import MARKING, Colour, colour_at, judge, lit
from quadgame.drivers.camera.geometry import Floats, Picture, to_table

_SAMPLES = 7.5  # to a radius, whatever the camera's resolution


class Target(NamedTuple):
    colour: Colour
    radius: float
    height: float
    smallest: bool = True  # a puck, beside which a mallet of the same colour is larger
    rim: float = 0.0  # the height of its coloured side, whose middle is at `height`


class View(NamedTuple):
    picture: Picture
    table: Picture  # the empty table, at calibration
    light: Floats  # in each channel, as a share of that at calibration
    geometry: Floats  # `Geometry.packed`
    taken: Floats  # x, y, radius and height of each marker found so far; the radius is 0 in an unused row


class Patch(NamedTuple):
    """Samples round a pixel, with the linear map from their indices to metres from that pixel's place."""

    kinds: NDArray[np.int8]
    shares: Floats
    x_by_column: float
    x_by_row: float
    y_by_column: float
    y_by_row: float
    u: int
    v: int
    step_u: int
    step_v: int


@kernel
def is_taken(view: View, u: float, v: float) -> bool:
    for other in view.taken:
        if other[2]:
            x, y = to_table(view.geometry, u, v, other[3])
            if (x - other[0]) ** 2 + (y - other[1]) ** 2 < (1.15 * other[2]) ** 2:
                return True
    return False


@kernel(fastmath=True)
def _judge_all(
    colours: Floats, gains: Floats, colour: Colour, kinds: NDArray[np.int8], shares: Floats
) -> None:
    light = gains[0], gains[1], gains[2]
    marker = lit(colour, light)
    for at in range(len(kinds)):
        table = lit((colours[3, at], colours[4, at], colours[5, at]), light)
        kinds[at], shares[at] = judge((colours[0, at], colours[1, at], colours[2, at]), table, marker)


@kernel(fastmath=True)
def sample(view: View, target: Target, u: int, v: int, span: float) -> Patch:
    x, y = to_table(view.geometry, float(u), float(v), target.height)
    right_x, right_y = to_table(view.geometry, u + 1.0, float(v), target.height)
    below_x, below_y = to_table(view.geometry, float(u), v + 1.0, target.height)
    xu, yu, xv, yv = right_x - x, right_y - y, below_x - x, below_y - y
    area = abs(xu * yv - xv * yu) + 1e-12
    radius_u, radius_v = target.radius * math.hypot(xv, yv) / area, target.radius * math.hypot(xu, yu) / area
    step_u, step_v = max(1, round(radius_u / _SAMPLES)), max(1, round(radius_v / _SAMPLES))
    u, v = u - u % step_u, v - v % step_v  # so that a marker at rest is measured by the same pixels
    x, y = to_table(view.geometry, float(u), float(v), target.height)
    half_u, half_v = int(span * radius_u / step_u) + 1, int(span * radius_v / step_v) + 1
    shape, (rows, columns, _) = (2 * half_v + 1, 2 * half_u + 1), view.picture.shape
    colours = np.empty((6, *shape))  # the picture's, then the table's
    for row in range(shape[0]):
        for column in range(shape[1]):
            at_u, at_v = u + (column - half_u) * step_u, v + (row - half_v) * step_v
            if 0 <= at_u < columns and 0 <= at_v < rows:
                seen, table = colour_at(view.picture, at_u, at_v), colour_at(view.table, at_u, at_v)
            else:
                seen, table = (0.0, 0.0, 0.0), (1.0, 1.0, 1.0)  # as if something hid it
            for channel in range(3):
                colours[channel, row, column], colours[3 + channel, row, column] = (
                    seen[channel],
                    table[channel],
                )
    kinds, shares = np.empty(shape, np.int8), np.empty(shape)
    _judge_all(colours.reshape(6, -1), view.light, target.colour, kinds.reshape(-1), shares.reshape(-1))
    patch = Patch(kinds, shares, xu * step_u, xv * step_v, yu * step_u, yv * step_v, u, v, step_u, step_v)
    _blank_taken(view, target, patch, x, y, span)
    return patch


@kernel(inline="always")
def place(patch: Patch, row: float, column: float) -> tuple[float, float]:
    row, column = row - patch.kinds.shape[0] // 2, column - patch.kinds.shape[1] // 2
    return (
        patch.x_by_column * column + patch.x_by_row * row,
        patch.y_by_column * column + patch.y_by_row * row,
    )


@kernel(fastmath=True)
def _blank_taken(view: View, target: Target, patch: Patch, x: float, y: float, span: float) -> None:
    """A mallet may have the puck's colour."""
    foot_x, foot_y, camera_height = view.geometry[-3], view.geometry[-2], view.geometry[-1]
    for other in view.taken:
        scale = (camera_height - target.height) / (camera_height - other[3])
        other_x, other_y = foot_x + scale * (other[0] - foot_x) - x, foot_y + scale * (other[1] - foot_y) - y
        radius = 1.08 * scale * other[2]
        if radius and math.hypot(other_x, other_y) < radius + 1.5 * span * target.radius:
            for row in range(patch.kinds.shape[0]):
                for column in range(patch.kinds.shape[1]):
                    at_x, at_y = place(patch, row, column)
                    if (at_x - other_x) ** 2 + (at_y - other_y) ** 2 < radius**2:
                        patch.kinds[row, column], patch.shares[row, column] = MARKING, 0.0


@kernel(inline="always")
def cell_area(patch: Patch) -> float:
    return abs(patch.x_by_column * patch.y_by_row - patch.x_by_row * patch.y_by_column)


@kernel
def to_pixel(patch: Patch, x: float, y: float) -> tuple[float, float]:
    determinant = patch.x_by_column * patch.y_by_row - patch.x_by_row * patch.y_by_column
    column = (x * patch.y_by_row - y * patch.x_by_row) / determinant
    row = (y * patch.x_by_column - x * patch.y_by_column) / determinant
    return patch.u + column * patch.step_u, patch.v + row * patch.step_v
