"""Draws flat shapes at any height, as a real lens and sensor would see them.

It shares no geometry with the tracker: this is a pinhole camera with OpenCV's model of distortion.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from quadgame.compiled import kernel

Layer = NDArray[np.float32]
Colour = tuple[float, float, float]  # reflectance in blue, green and red

_TONES = 4096
_TONE_CURVE = (255 * (np.arange(_TONES) / (_TONES - 1)) ** (1 / 2.1)).astype(np.float32)  # not quite sRGB
_NOISE_PERIOD = 1 << 16


class Shape(NamedTuple):
    """A line of some thickness with round ends: a disc, a rod, a finger. All fields are floats."""

    x: float
    y: float
    height: float
    radius: float
    colour: Colour
    half_x: float = 0.0  # from the middle to one end
    half_y: float = 0.0
    vx: float = 0.0
    vy: float = 0.0
    hole: float = 0.0  # the inner radius of a ring
    shadow: float = 0.0  # above 0, it only takes this share of the light away
    softness: float = 0.0  # m over which its edge fades, besides the lens's blur
    gloss: float = 0.0  # the share of the table's glare that it also reflects
    traced: float = 0.0  # 1 for the shape whose visible part is counted


class Optics:
    """A camera that looks at the table's centre. Angles are in radians."""

    def __init__(
        self,
        size: tuple[int, int],
        position: ArrayLike,
        roll: float,
        distortion: tuple[float, float],
        centre_offset: ArrayLike,
        must_see: ArrayLike,
    ) -> None:
        """It zooms until the points `must_see` nearly fill the picture."""
        self.size, self.position = size, np.asarray(position, float)
        forward = -self.position / np.linalg.norm(self.position)
        down = np.cross(forward, (math.cos(roll), math.sin(roll), 0.0))
        down /= np.linalg.norm(down)
        self._rotation = np.array([np.cross(down, forward), down, forward])
        self._distortion = np.array([*distortion, 0.0, 0.0])
        self._matrix = np.eye(3)
        self.focal = float(0.94 * (np.array(size) / 2 / abs(self.project(must_see)).max(axis=0)).min())
        self._matrix[0, 0] = self._matrix[1, 1] = self.focal
        self._matrix[:2, 2] = np.array(size) / 2 + centre_offset
        pixels = np.stack(np.meshgrid(*map(np.arange, size)), axis=-1).astype(np.float32).reshape(-1, 1, 2)
        straight = cv2.undistortPoints(pixels, self._matrix, self._distortion).reshape(size[1], size[0], 2)
        rays = np.dstack([straight, np.ones(size[::-1])]) @ self._rotation
        self.slopes: Layer = (rays[..., :2] / -rays[..., 2:]).astype(np.float32)  # m sideways for each m down
        self.packed = np.array(
            [*self.position, *self._rotation.flat, self.focal, *self._matrix[:2, 2], *distortion]
        )

    def project(self, points: ArrayLike) -> NDArray[np.float64]:
        seen = (np.asarray(points, float).reshape(-1, 3) - self.position) @ self._rotation.T
        pixels, _ = cv2.projectPoints(seen, np.zeros(3), np.zeros(3), self._matrix, self._distortion)
        return np.asarray(pixels, float).reshape(-1, 2)


class Canvas(NamedTuple):
    light: Layer  # rows, columns, channels: what reaches the sensor
    traced: Layer  # how much of each pixel the traced shape covers
    lamp: Layer  # the light that falls on each pixel's part of the table
    glare: Layer
    walls: Layer  # how much of each pixel a wall covers, which hides what is lower
    wall_height: float
    slopes: Layer
    optics: NDArray[np.float64]
    exposure_s: float
    readout_s: float  # from the first row's exposure to the last's


@kernel
def project(optics: NDArray[np.float64], x: float, y: float, z: float) -> tuple[float, float]:
    x, y, z = x - optics[0], y - optics[1], z - optics[2]
    depth = optics[9] * x + optics[10] * y + optics[11] * z
    a = (optics[3] * x + optics[4] * y + optics[5] * z) / depth
    b = (optics[6] * x + optics[7] * y + optics[8] * z) / depth
    squared = min(a * a + b * b, 1.0)  # further out, the polynomial folds back
    scale = optics[12] * (1 + squared * (optics[15] + squared * optics[16]))
    return optics[13] + scale * a, optics[14] + scale * b


@kernel
def _bounds(canvas: Canvas, shape: Shape, margin: float) -> tuple[int, int, int, int]:
    left = top = math.inf
    right = bottom = -math.inf
    for along in (-1.0, -0.5, 0.0, 0.5, 1.0):
        for dx, dy in ((-margin, -margin), (margin, -margin), (margin, margin), (-margin, margin)):
            x, y = shape.x + along * shape.half_x + dx, shape.y + along * shape.half_y + dy
            u, v = project(canvas.optics, x, y, shape.height)
            left, right, top, bottom = min(left, u), max(right, u), min(top, v), max(bottom, v)
    rows, columns = canvas.lamp.shape
    return (
        max(int(left) - 1, 0),
        min(int(right) + 3, columns),
        max(int(top) - 1, 0),
        min(int(bottom) + 3, rows),
    )


@kernel(fastmath=True)
def paint(canvas: Canvas, shape: Shape) -> float:
    """Returns the pixels that the shape would cover if nothing hid it."""
    drop, speed = canvas.optics[2] - shape.height, math.hypot(shape.vx, shape.vy)
    edge = 1.8 * drop / canvas.optics[12] + shape.softness
    smear = speed * canvas.exposure_s
    moments = min(int(1.5 * smear / edge) + 1, 32)
    left, right, top, bottom = _bounds(
        canvas, shape, shape.radius + edge + (smear + speed * canvas.readout_s) / 2
    )
    inverse_length = 1 / (shape.half_x**2 + shape.half_y**2 + 1e-12)
    farthest, area = (shape.radius + edge / 2 + smear / 2) ** 2, 0.0
    for v in range(top, bottom):
        row_time = canvas.readout_s * (v / canvas.lamp.shape[0] - 0.5)
        for u in range(left, right):
            x = canvas.optics[0] + drop * canvas.slopes[v, u, 0] - shape.x - shape.vx * row_time
            y = canvas.optics[1] + drop * canvas.slopes[v, u, 1] - shape.y - shape.vy * row_time
            if _squared_distance(shape, x, y, inverse_length) > farthest:
                continue
            cover = 0.0
            for moment in range(moments):
                time = canvas.exposure_s * ((moment + 0.5) / moments - 0.5)
                at_x, at_y = x - shape.vx * time, y - shape.vy * time
                distance = math.sqrt(_squared_distance(shape, at_x, at_y, inverse_length))
                depth = min(shape.radius - distance, distance - shape.hole if shape.hole else 1.0)
                cover += min(max(0.5 + depth / edge, 0.0), 1.0) / moments
            area += cover
            if shape.height < canvas.wall_height:
                cover *= 1 - canvas.walls[v, u]
            for channel in range(3):
                if shape.shadow:
                    canvas.light[v, u, channel] *= 1 - cover * shape.shadow
                else:
                    own = shape.colour[channel] * canvas.lamp[v, u] + shape.gloss * canvas.glare[v, u]
                    canvas.light[v, u, channel] += cover * (own - canvas.light[v, u, channel])
            if not shape.shadow:
                canvas.traced[v, u] += cover * (shape.traced - canvas.traced[v, u])
    return area


@kernel(inline="always")
def _squared_distance(shape: Shape, x: float, y: float, inverse_length: float) -> float:
    along = min(max((x * shape.half_x + y * shape.half_y) * inverse_length, -1.0), 1.0)
    return (x - along * shape.half_x) ** 2 + (y - along * shape.half_y) ** 2


def noise_bank(rng: np.random.Generator, deviation: float, width: int) -> Layer:
    """In grey levels. Each row of a picture takes its noise from a random place in this."""
    return rng.normal(0.5, deviation, _NOISE_PERIOD + 3 * width).astype(np.float32)


@kernel(fastmath=True)
def develop(
    light: Layer, gains: Layer, tint: Layer, noise: Layer, starts: NDArray[np.int64]
) -> NDArray[np.uint8]:
    """What the sensor makes of the light, with a gain for each row, and a tint for each value in a row."""
    rows, columns, _ = light.shape
    flat, picture = light.reshape(rows, 3 * columns), np.empty((rows, 3 * columns), np.uint8)
    for v in range(rows):
        gain, row_noise = gains[v] * np.float32(_TONES - 1), noise[starts[v] % _NOISE_PERIOD :]
        row, out = flat[v], picture[v]
        for index in range(3 * columns):
            tone = np.uint32(min(row[index] * tint[index] * gain, np.float32(_TONES - 1)))
            level = _TONE_CURVE[tone] + row_noise[index]
            out[index] = np.uint8(min(max(level, np.float32(0)), np.float32(255)))
    return picture.reshape(rows, columns, 3)
