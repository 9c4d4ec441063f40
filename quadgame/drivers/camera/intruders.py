"""Notices a hand, or anything else that is no part of the game, moving within a robot's reach.

Each cell of a grid is compared with how it looked when it was last still. These changes are excused: those
of light alone (shadows, flicker), the puck and the mallet with its carriage, the gantry's beam, which shows
as a straight edge across the whole table, and whatever is as thin as a belt or a cable.
Near the beam, only what has the colour of skin is sure to count.
"""

import math

import numpy as np
from numpy.typing import NDArray

from quadgame.compiled import kernel
from quadgame.drivers.camera.colour import SKIN, colour_at, dot
from quadgame.drivers.camera.geometry import Floats, Picture
from quadgame.drivers.camera.grid import Grid, Pixels

CELL = 0.009  # m

_STILL_S = 0.7  # after which a change is part of the scene
_EXCUSED_FRAMES = 2  # so that the place that a body has left is learned anew
_SHADOW = 0.36  # the least share of its light that a shadow leaves
_HUE_CHANGE = 0.14  # radians
_SKIN_TOLERANCE = 0.18  # radians
_DARK = 0.012  # linear light; changes this small are noise
_BEAM_CELLS = 3  # to either side of a moving edge
_LEAST_CELLS = 5  # once a cell is taken off all round: a thing 40 mm across
_HAND_SPEED = 2.5  # m/s
_CONFIRM_S = 0.025


class IntruderWatch:
    """Watches one robot's reach."""

    def __init__(self, grid: Grid, carriage_radius: float, puck_radius: float) -> None:
        self._grid, self._carriage_radius = grid, carriage_radius
        self._puck_cells = math.ceil(2 * math.pi * (puck_radius / CELL - 1) ** 2)  # a smeared one's
        shape = grid.pixels.shape[:2]
        self._still = np.full((*shape, 3), -1.0)  # not yet seen
        self._changed_at = np.zeros(shape)
        self._excused = np.full(shape, _EXCUSED_FRAMES, np.int8)
        self._beam = np.array([math.inf, -math.inf])  # the least and greatest x of its last move
        self._since = math.inf
        self._place, self._time = (0.0, 0.0), -math.inf  # of what moved last

    def look(
        self, picture: Picture, time: float, mallet: tuple[float, float] | None, discs: Floats, has_puck: bool
    ) -> tuple[float, float] | None:
        """Where something foreign moves. `mallet` and `discs` (x, y, radius) are as seen on the surface."""
        grid = self._grid
        changed, skin = _compare(
            picture, grid.pixels, self._still, self._excused, grid.xs, self._beam, self._carriage_radius
        )
        if mallet:
            self._beam[:] = mallet[0]
            _excuse_disc(self._excused, grid.xs, grid.ys, *mallet, self._carriage_radius)
        else:  # the carriage may be anywhere along the beam
            low, high = self._beam[0] - self._carriage_radius, self._beam[1] + self._carriage_radius
            self._excused[((low < grid.xs) & (grid.xs < high))[:, None] & ~skin] = _EXCUSED_FRAMES
        cells, x, y = _settle(
            picture,
            grid.pixels,
            self._still,
            self._excused,
            changed,
            skin,
            self._changed_at,
            time,
            grid.xs,
            grid.ys,
            discs,
        )
        if cells < _LEAST_CELLS + (0 if has_puck else self._puck_cells):
            self._since = math.inf
            return None
        if math.dist((x, y), self._place) > _HAND_SPEED * (time - self._time) + 2 * CELL:  # a smeared puck
            self._since = time
        self._since, self._place, self._time = min(self._since, time), (x, y), time
        return (x, y) if time - self._since >= _CONFIRM_S else None


@kernel(fastmath=True)
def _compare(
    picture: Picture,
    pixels: Pixels,
    still: Floats,
    excused: NDArray[np.int8],
    xs: Floats,
    beam: Floats,
    margin: float,
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """The cells that changed by more than light can explain, and those in the colour of skin.

    It also finds the beam, and excuses all of it that is not skin.
    """
    columns, rows = excused.shape
    changed, ratios = np.zeros((columns, rows), np.bool_), np.ones((columns, rows))
    skin = np.zeros((columns, rows), np.bool_)
    for i in range(columns):
        by_beam = (
            beam[0] - margin < xs[i] < beam[1] + margin
        )  # a dark beam may show only where it crosses glare
        for j in range(rows):
            if still[i, j, 0] >= 0:
                raw = colour_at(picture, pixels[i, j, 0], pixels[i, j, 1])
                seen = raw[0] + _DARK, raw[1] + _DARK, raw[2] + _DARK
                before = still[i, j, 0] + _DARK, still[i, j, 1] + _DARK, still[i, j, 2] + _DARK
                both, old, new = dot(seen, before), dot(before, before), dot(seen, seen)
                ratios[i, j] = both / old
                recoloured = new - both * ratios[i, j] > _HUE_CHANGE**2 * new + _DARK**2
                changed[i, j] = recoloured or not (by_beam or _SHADOW < ratios[i, j] < 1 / _SHADOW)
                skin[i, j] = dot(raw, SKIN) ** 2 > (1 - _SKIN_TOLERANCE**2) * dot(raw, raw) + _DARK**2
        if skin[i].sum() > 0.75 * rows:  # a wooden beam
            skin[i] = False
    low, high, rim = columns, -1, rows // 8
    for i in range(columns):
        edges = first = last = 0
        for j in range(rows):
            here, before_edge, after_edge = (
                ratios[i, j],
                ratios[max(i - 2, 0), j],
                ratios[min(i + 2, columns - 1), j],
            )
            if max(here / min(before_edge, after_edge), max(before_edge, after_edge) / here) > 1.3:
                edges, first, last = edges + 1, first + (j < rim), last + (j >= rows - rim)
        if edges > 0.65 * rows and min(first, last) > 0.4 * rim:  # an arm reaches only one wall
            low, high = min(low, i), i
            for near in range(max(i - _BEAM_CELLS, 0), min(i + _BEAM_CELLS + 1, columns)):
                for j in range(rows):
                    if not skin[near, j]:
                        excused[near, j] = _EXCUSED_FRAMES
    if high >= 0:
        beam[0], beam[1] = xs[low], xs[high]
    return changed, skin


@kernel
def _excuse_disc(
    excused: NDArray[np.int8], xs: Floats, ys: Floats, x: float, y: float, radius: float
) -> None:
    for i in range(len(xs)):
        if abs(xs[i] - x) < radius:
            for j in range(len(ys)):
                if (xs[i] - x) ** 2 + (ys[j] - y) ** 2 < radius**2:
                    excused[i, j] = _EXCUSED_FRAMES


@kernel
def _settle(
    picture: Picture,
    pixels: Pixels,
    still: Floats,
    excused: NDArray[np.int8],
    changed: NDArray[np.bool_],
    skin: NDArray[np.bool_],
    changed_at: Floats,
    time: float,
    xs: Floats,
    ys: Floats,
    discs: Floats,
) -> tuple[int, float, float]:
    """Learns the still scene. Returns how many cells lie within foreign things, and their middle."""
    for disc in discs:
        _excuse_disc(excused, xs, ys, disc[0], disc[1], disc[2])
    for i, j in np.ndindex(changed.shape):
        if pixels[i, j, 0] < 0:
            continue
        rate = 0.02
        if excused[i, j]:  # skin is not learned there, so that it counts as soon as the carriage has passed
            rate, changed[i, j] = 0.0 if skin[i, j] else 1.0, False
            excused[i, j] -= 1
        elif changed[i, j] and time - changed_at[i, j] > _STILL_S:
            rate, changed[i, j] = 1.0, False
        if not changed[i, j]:
            changed_at[i, j] = time
            seen = colour_at(picture, pixels[i, j, 0], pixels[i, j, 1])
            for channel in range(3):
                still[i, j, channel] += rate * (seen[channel] - still[i, j, channel])
    cells, x, y = 0, 0.0, 0.0
    for i in range(1, len(xs) - 1):
        for j in range(1, len(ys) - 1):
            if changed[i, j] and changed[i - 1 : i + 2, j - 1 : j + 2].all():
                cells, x, y = cells + 1, x + xs[i], y + ys[j]
    return cells, x / max(cells, 1), y / max(cells, 1)
