"""From pixels to the table's metres, through a distorting lens and at any height above the surface."""

import math
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import least_squares

from quadgame.compiled import kernel

Floats = NDArray[np.float64]
Picture = NDArray[np.uint8]  # rows, columns, and blue, green, red

USUAL_FOCAL = 1.4  # in half diagonals: a webcam that sees 70 degrees from corner to corner


def table_corners(length: float, width: float) -> Floats:
    """At -x-y, +x-y, +x+y and -x+y."""
    end, side = length / 2, width / 2
    return np.array([(-end, -side), (end, -side), (end, side), (-end, side)])


class Lens:
    """Radial distortion. Straightened points are measured from the lens's centre, in half diagonals."""

    def __init__(self, size: Sequence[int], terms: Sequence[float] = (0.0, 0.0, 0.0, 0.0)) -> None:
        """`terms` are the factors of r^2 and r^4, and the centre's offset from the picture's middle."""
        self.scale = math.hypot(*size) / 2
        self.k1, self.k2 = terms[:2]
        self.centre = (np.array(size) - 1) / 2 + self.scale * np.array(terms[2:])

    def straighten(self, pixels: ArrayLike) -> Floats:
        points: Floats = (np.asarray(pixels) - self.centre) / self.scale
        return points * self._stretch(np.sum(points**2, axis=-1, keepdims=True))

    def bend(self, points: Floats) -> Floats:
        """The inverse of `straighten`, by Newton's method."""
        wanted = np.linalg.norm(points, axis=-1, keepdims=True)
        radius = np.minimum(wanted, 1.0)
        for _ in range(8):
            slope = np.maximum(1 + 3 * self.k1 * radius**2 + 5 * self.k2 * radius**4, 0.2)
            radius = radius - (radius * self._stretch(radius**2) - wanted) / slope
        pixels: Floats = self.centre + self.scale * points * radius / np.maximum(wanted, 1e-12)
        return pixels

    def _stretch(self, squared: Floats) -> Floats:
        return 1 + squared * (self.k1 + self.k2 * squared)


class Geometry:
    """A lens, the homography onto the surface, and the camera's position, which gives the parallax."""

    def __init__(
        self,
        lens: Lens,
        corners: ArrayLike,
        table: Sequence[float],
        camera: Sequence[float] = (0.0, 0.0, 1.0),
    ) -> None:
        self.lens, self.camera = lens, np.array(camera)
        self.homography = cv2.getPerspectiveTransform(
            lens.straighten(corners).astype(np.float32), table_corners(*table).astype(np.float32)
        ).astype(float)
        self.packed = np.array([*lens.centre, lens.scale, lens.k1, lens.k2, *self.homography.flat, *camera])

    def to_table(self, pixels: ArrayLike, height: float = 0.0) -> Floats:
        u, v = np.moveaxis(np.asarray(pixels, float), -1, 0)
        return np.stack(_to_table(self.packed, u, v, height), axis=-1)

    def to_pixels(self, points: ArrayLike, height: float = 0.0) -> Floats:
        foot = self.camera[:2]
        on_surface = foot + (np.asarray(points) - foot) / (1 - height / self.camera[2])
        inverse = np.linalg.inv(self.homography)
        mapped = on_surface @ inverse[:, :2].T + inverse[:, 2]
        return self.lens.bend(mapped[..., :2] / mapped[..., 2:])

    def locate_camera(self, height: float | None) -> tuple[float, float, float]:
        """Where the camera must be to see the table so.

        Perspective shows the focal length only in a tilted view. From straight above it follows from
        `height`, or else is taken to be a usual webcam's.
        """
        view = np.linalg.inv(self.homography)

        def pose(focal: float) -> tuple[Floats, Floats]:
            columns = view / [[focal], [focal], [1.0]]
            columns /= np.sqrt(np.prod(np.linalg.norm(columns[:, :2], axis=0)))
            x_axis, y_axis, origin = columns.T
            position = np.linalg.solve(np.column_stack([x_axis, y_axis, np.cross(x_axis, y_axis)]), -origin)
            skew = np.array([x_axis @ y_axis, np.linalg.norm(x_axis) - np.linalg.norm(y_axis)])
            return np.array([*position[:2], abs(position[2])]), skew  # z is negative in a mirrored picture

        def misfit(guess: Floats) -> list[float]:
            position, skew = pose(USUAL_FOCAL * np.exp(guess[0]))
            prior = np.log(position[2] / height) / 0.005 if height else guess[0] / 0.3
            return [*(skew / 0.005), prior]

        best = least_squares(misfit, [0.0], bounds=(-1.5, 2.0), loss="soft_l1").x[0]
        x, y, z = pose(USUAL_FOCAL * np.exp(best))[0].tolist()
        return x, y, height or z


def _to_table(packed: Floats, u: Any, v: Any, height: float) -> tuple[Any, Any]:
    a, b = (u - packed[0]) / packed[2], (v - packed[1]) / packed[2]
    squared = a * a + b * b
    stretch = 1 + squared * (packed[3] + packed[4] * squared)
    a, b = a * stretch, b * stretch
    depth = packed[11] * a + packed[12] * b + packed[13]
    x = (packed[5] * a + packed[6] * b + packed[7]) / depth
    y = (packed[8] * a + packed[9] * b + packed[10]) / depth
    share = height / packed[16]
    return x + share * (packed[14] - x), y + share * (packed[15] - y)


to_table = kernel(_to_table)  # for one pixel, with `Geometry.packed`
