"""A coarse grid of pixels over the table: for measuring the light, and for finding where to look closely."""

import numpy as np
from numpy.typing import NDArray

from quadgame.compiled import kernel
from quadgame.drivers.camera.colour import PURE, Colour, colour_at, judge, lit
from quadgame.drivers.camera.geometry import Floats, Geometry, Picture
from quadgame.drivers.camera.patch import Target, View, is_taken

Pixels = NDArray[np.int32]  # u and v in the last axis; u is -1 outside the picture


class Grid:
    """Square cells over a box of the table. The first index runs along x."""

    def __init__(
        self, geometry: Geometry, size: tuple[int, int], box: tuple[float, float, float, float], cell: float
    ) -> None:
        """`box` is the least x and y, then the greatest."""
        self.cell = cell
        self.xs, self.ys = (np.arange(box[axis] + cell / 2, box[axis + 2], cell) for axis in range(2))
        points = np.stack(np.meshgrid(self.xs, self.ys, indexing="ij"), axis=-1)
        self.pixels: Pixels = geometry.to_pixels(points).round().clip(-1, 1e6).astype(np.int32)
        self.pixels[((self.pixels < 0) | (self.pixels >= size)).any(axis=-1)] = -1


def light_probes(grid: Grid, table: Picture) -> Pixels:
    """Pixels of the empty table that are bright enough to show a change of light, yet not saturated."""
    pixels = grid.pixels[grid.pixels[..., 0] >= 0]
    levels = table[pixels[:, 1], pixels[:, 0]].max(axis=1)
    usable = (levels < 245) & (levels >= np.median(levels[levels < 245] if levels.min() < 245 else 255))
    pixels = pixels[usable] if usable.mean() > 0.1 else pixels
    return np.ascontiguousarray(pixels[np.linspace(0, len(pixels) - 1, 101).astype(int)])


@kernel
def measure_light(view: View, probes: Pixels) -> None:
    """Sets `view.light`. It takes medians, as hands and shadows cover some of the probes."""
    ratios = np.empty((3, len(probes)))
    for index in range(len(probes)):
        u, v = probes[index, 0], probes[index, 1]
        seen, before = colour_at(view.picture, u, v), colour_at(view.table, u, v)
        for channel in range(3):
            ratios[channel, index] = (seen[channel] + 0.003) / (before[channel] + 0.003)
    for channel in range(3):
        view.light[channel] = np.median(ratios[channel])


@kernel(inline="always")
def _squared_distance(a: Colour, b: Colour) -> float:
    return (a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2 + (a[2] - b[2]) ** 2


@kernel(inline="always")
def _box(sums: NDArray[np.float32], i: int, j: int, reach: int) -> float:
    low_i, high_i = max(i - reach, 0), min(i + reach + 1, sums.shape[0] - 1)
    low_j, high_j = max(j - reach, 0), min(j + reach + 1, sums.shape[1] - 1)
    return float(sums[high_i, high_j] - sums[low_i, high_j] - sums[high_i, low_j] + sums[low_i, low_j])


@kernel(fastmath=True)
def seeds(view: View, target: Target, pixels: Pixels, cell: float, most: int) -> Floats:
    """The pixels round which most has the marker's colour, best first."""
    (columns, rows, _), picture, empty = pixels.shape, view.picture, view.table
    light = view.light[0], view.light[1], view.light[2]
    marker, cells, count = lit(target.colour, light), np.empty((columns * rows, 2), np.int32), 0
    sums = np.zeros((columns + 1, rows + 1), np.float32)  # of all the votes before each cell, in tenths
    for i in range(columns):
        votes = 0
        for j in range(rows):
            u, v = pixels[i, j, 0], pixels[i, j, 1]
            if u >= 0:
                seen, table = colour_at(picture, u, v), lit(colour_at(empty, u, v), light)
                if _squared_distance(seen, table) >= 0.03 * _squared_distance(marker, table):
                    kind, share = judge(seen, table, marker)
                    if share > 0.25 and not is_taken(view, float(u), float(v)):
                        votes += 10 if kind == PURE else 1
                        cells[count, 0], cells[count, 1] = i, j
                        count += 1
            sums[i + 1, j + 1] = sums[i, j + 1] + votes
    reach, scores = max(round(0.8 * target.radius / cell), 1), np.zeros(count)
    for index in range(count):
        i, j = cells[index, 0], cells[index, 1]
        within = _box(sums, i, j, reach)  # what lies round it counts against it, or an arm would win
        scores[index] = within * np.sqrt(within / _box(sums, i, j, 2 * reach + 1))
    found, least = np.empty((most, 2)), 0.4 * (2 * reach + 1) ** 2
    for number in range(most):
        if not count or scores.max() < least:
            return found[:number]
        best = scores.argmax()
        i, j = cells[best, 0], cells[best, 1]
        found[number, 0], found[number, 1] = pixels[i, j, 0], pixels[i, j, 1]
        for index in range(count):
            if abs(cells[index, 0] - i) <= 1.5 * reach and abs(cells[index, 1] - j) <= 1.5 * reach:
                scores[index] = 0.0
    return found
