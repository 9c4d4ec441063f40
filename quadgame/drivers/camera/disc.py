"""Finds the centre of a round marker near a pixel, though it is blurred or half hidden.

The line on which the marker covers half of each pixel is a circle of the marker's own radius, even when it
moves during the exposure. So a circle of that radius is fitted to the line, and whatever part of the line
belongs to a beam or a hand is left out. A smear too long to have such a line is measured by its moments.

A mallet with a coloured side shows its foot towards the camera, and its top away from it. Each half of the
line is therefore first moved to where it would lie at the marker's middle height.
"""

import math
from typing import NamedTuple

import numpy as np

from quadgame.compiled import kernel
from quadgame.drivers.camera.colour import MARKING, OTHER, PURE, Colour
from quadgame.drivers.camera.geometry import Floats, to_table
from quadgame.drivers.camera.patch import Patch, Target, View, cell_area, place, sample, to_pixel

_SECTORS = 24
_LEAST_SECTORS, _MOST_SECTORS = 8, 17  # of the outline: what must show, and what leaves little doubt
_DISC_SPAN, _SMEAR_SPAN = 1.8, 3.4  # radii from the middle of a patch to its sides


class Sighting(NamedTuple):
    x: float
    y: float
    u: float
    v: float
    outline: float  # the share of it that was seen; 0 where nothing was found
    filling: float  # the share of the disc in its pure colour
    error: float  # m RMS between that outline and the circle
    smear: float  # m that it moved during the exposure, if it was measured as a smear


class _Circle(NamedTuple):
    x: float
    y: float
    sectors: int  # in which the outline follows it
    error: float  # RMS, there
    support: float  # points of the outline, weighted by how well they fit


@kernel(inline="always")
def _nothing() -> Sighting:
    return Sighting(0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)


@kernel
def _outline(patch: Patch, level: float, lean: tuple[float, float]) -> Floats:
    """Where the share crosses `level` between two samples: rows of x, y, and the unit vector into the marker.

    `lean` leads from the marker's middle to its foot, as the camera sees them.
    """
    kinds, shares = patch.kinds, patch.shares
    points, count = np.empty((4, 2 * kinds.size)), 0
    sign = math.copysign(1.0, patch.x_by_column * patch.y_by_row - patch.x_by_row * patch.y_by_column)
    blend = 0.2 * math.hypot(*lean) + 1e-12  # the halves meet where the side is seen edge on
    for row in range(1, kinds.shape[0] - 2):
        for column in range(1, kinds.shape[1] - 2):
            for down in range(2):
                row2, column2 = row + down, column + 1 - down
                here, there = shares[row, column], shares[row2, column2]
                if (here > level) == (there > level) or MARKING in (kinds[row, column], kinds[row2, column2]):
                    continue
                by_column = shares[row, column + 1] - shares[row, column - 1]
                by_column += shares[row2, column2 + 1] - shares[row2, column2 - 1]
                by_row = shares[row + 1, column] - shares[row - 1, column]
                by_row += shares[row2 + 1, column2] - shares[row2 - 1, column2]
                inward_x = sign * (by_column * patch.y_by_row - by_row * patch.y_by_column)
                inward_y = sign * (by_row * patch.x_by_column - by_column * patch.x_by_row)
                length = math.sqrt(inward_x**2 + inward_y**2) + 1e-12
                way = (level - here) / (there - here)
                x, y = place(patch, row + way * down, column + way * (1 - down))
                inward_x, inward_y = inward_x / length, inward_y / length
                half = min(max((inward_x * lean[0] + inward_y * lean[1]) / blend, -1.0), 1.0)
                points[0, count], points[1, count] = x + half * lean[0], y + half * lean[1]
                points[2, count], points[3, count] = inward_x, inward_y
                count += 1
    return points[:, :count].copy()


@kernel(inline="always")
def _agreement(points: Floats, index: int, x: float, y: float, radius: float, slack: float) -> Colour:
    """How well a point fits the circle, from 0 to 1, and the vector from it to the circle's centre."""
    to_x, to_y = x - points[0, index], y - points[1, index]
    distance = math.sqrt(to_x * to_x + to_y * to_y)
    facing = to_x * points[2, index] + to_y * points[3, index] > 0.85 * distance
    return (max(1 - ((distance - radius) / slack) ** 2, 0.0) if facing else 0.0), to_x, to_y


@kernel(fastmath=True)
def _fit_circle(points: Floats, radius: float, slack: float) -> _Circle:
    x = y = best = 0.0
    total = points.shape[1]
    for seed in range(0, total, 1 + total // 16):
        try_x, try_y = points[0, seed] + radius * points[2, seed], points[1, seed] + radius * points[3, seed]
        score = 0.0
        for index in range(total):
            score += _agreement(points, index, try_x, try_y, radius, 2 * slack)[0]
        if score > best:
            x, y, best = try_x, try_y, score
    for widening in (3.0, 2.0, 1.5, 1.3, 1.3, 1.3):
        xx = yy = 1e-3
        xy = pull_x = pull_y = 0.0
        for index in range(total):
            weight, to_x, to_y = _agreement(points, index, x, y, radius, widening * slack)
            distance = max(math.sqrt(to_x * to_x + to_y * to_y), 1e-9)
            to_x, to_y, weight = to_x / distance, to_y / distance, weight * weight
            xx, xy, yy = xx + weight * to_x**2, xy + weight * to_x * to_y, yy + weight * to_y**2
            pull_x += weight * to_x * (radius - distance)
            pull_y += weight * to_y * (radius - distance)
        x += (yy * pull_x - xy * pull_y) / (xx * yy - xy * xy)
        y += (xx * pull_y - xy * pull_x) / (xx * yy - xy * xy)
    sectors, support, count = np.zeros(_SECTORS, np.int8), 0.0, 1e-9
    for index in range(total):
        weight, to_x, to_y = _agreement(points, index, x, y, radius, slack)
        if weight:
            sectors[int((math.atan2(to_y, to_x) / math.tau + 1) * _SECTORS) % _SECTORS] = 1
            support, count = support + weight, count + 1
    return _Circle(x, y, int(sectors.sum()), slack * math.sqrt(1 - support / count), support)


@kernel(fastmath=True)
def _filling(patch: Patch, circle: _Circle, radius: float, level: float) -> float:
    """The share of the circle in the marker's pure colour; 0 if that goes on outside, as a wrist would."""
    kinds, shares = patch.kinds, patch.shares
    cell = cell_area(patch) / (math.pi * radius**2)  # as a share of the disc
    inside = pure = outside = 0
    for row in range(kinds.shape[0]):
        for column in range(kinds.shape[1]):
            x, y = place(patch, row, column)
            squared = ((x - circle.x) ** 2 + (y - circle.y) ** 2) / radius**2
            covered = (squared < 1) & (shares[row, column] > level)
            inside, pure = inside + covered, pure + (covered & (kinds[row, column] == PURE))
            outside += (squared > 1.2**2) & (squared < 1.6**2) & (shares[row, column] > 1.5 * level)
    return cell * pure if cell * inside > 0.22 and outside < 0.4 * inside else 0.0


@kernel
def _drop_lookalikes(patch: Patch, level: float) -> int:
    """Skin looks like a mix of a red marker and a white table, but a true mix lies beside the marker."""
    kinds, shares, dropped = patch.kinds, patch.shares, 0
    rows, columns = kinds.shape
    near = np.zeros((rows + 2, columns + 2), np.bool_)
    for row in range(rows):
        for column in range(columns):
            if kinds[row, column] == PURE:
                for down in range(3):
                    near[row + down, column] = near[row + down, column + 1] = True
                    near[row + down, column + 2] = True
    for row in range(rows):
        for column in range(columns):
            if shares[row, column] > level and not near[row + 1, column + 1]:
                shares[row, column], dropped = 0.9 * level, dropped + 1
    return dropped


@kernel(fastmath={"reassoc"})
def _disc_near(view: View, target: Target, u: int, v: int) -> tuple[Sighting, bool]:
    """The best circle in one patch, and whether it passes for the marker."""
    patch, radius = sample(view, target, u, v, _DISC_SPAN), target.radius
    pure, total = 0, 0.0
    kinds, shares = patch.kinds.reshape(-1), patch.shares.reshape(-1)
    for at in range(len(kinds)):
        pure, total = pure + (kinds[at] == PURE), total + (kinds[at] == PURE) * shares[at]
    if pure * cell_area(patch) < 0.08 * math.pi * radius**2:
        return _nothing(), False
    level = total / pure / 2
    pixel = math.sqrt(cell_area(patch) / (patch.step_u * patch.step_v))
    x, y = to_table(view.geometry, float(u), float(v), target.height)
    share = target.rim / 2 / (view.geometry[-1] - target.height)
    lean = share * (view.geometry[-3] - x), share * (view.geometry[-2] - y)
    points, slack = _outline(patch, level, lean), max(0.09 * radius, 0.9 * pixel)
    circle = _fit_circle(points, radius, slack)
    filling = _filling(patch, circle, radius, level)
    passes = circle.sectors >= _MOST_SECTORS and filling > 0.08
    if not passes:
        dropped = _drop_lookalikes(patch, level) * cell_area(patch) / (math.pi * radius**2)
        if dropped:
            points = _outline(patch, level, lean)
            circle = _fit_circle(points, radius, slack)
            filling = _filling(patch, circle, radius, level)
        if dropped > 0.4 and target.smallest:  # between fingers there are many arcs
            passes = circle.sectors >= _LEAST_SECTORS + 2 and filling > 0.3
        else:
            passes = circle.sectors >= _LEAST_SECTORS and filling > 0.17
        if passes and circle.sectors < _MOST_SECTORS:  # it may be a glimpse of something larger, or smaller
            other_radius = radius * (1.5 if target.smallest else 0.65)
            passes = circle.support > _fit_circle(points, other_radius, slack).support
    at_u, at_v = to_pixel(patch, circle.x, circle.y)
    x, y = to_table(view.geometry, at_u, at_v, target.height)
    return Sighting(x, y, at_u, at_v, circle.sectors / _SECTORS, filling, circle.error, 0.0), passes


@kernel
def _smear_near(view: View, target: Target, u: int, v: int) -> tuple[Sighting, bool]:
    """The centroid of one patch, and whether it holds the marker's whole smear and nothing else."""
    patch, radius = sample(view, target, u, v, _SMEAR_SPAN), target.radius
    mass = x = y = xx = xy = yy = 0.0
    for row, column in np.ndindex(patch.kinds.shape):
        share = float(patch.shares[row, column])
        if share > 0.08:
            at_x, at_y = place(patch, row, column)
            mass, x, y = mass + share, x + share * at_x, y + share * at_y
            xx, xy, yy = xx + share * at_x**2, xy + share * at_x * at_y, yy + share * at_y**2
    discs = mass * cell_area(patch) / (math.pi * radius**2)
    if not 0.4 < discs < 1.7:
        return _nothing(), False
    x, y = x / mass, y / mass
    xx, xy, yy = xx / mass - x * x, xy / mass - x * y, yy / mass - y * y
    spread, angle = math.hypot((xx - yy) / 2, xy), math.atan2(2 * xy, xx - yy) / 2
    thickness = 2 * math.sqrt(max((xx + yy) / 2 - spread, 0.0)) / radius  # 1 for a disc, moving or not
    length, cos, sin = math.sqrt(24 * spread), math.cos(angle), math.sin(angle)
    hidden = 0.0  # discs' worth of the smear's path, where more of it might lie
    both = seen = expected = 1e-9  # for the correlation with a true smear of that length
    for row, column in np.ndindex(patch.kinds.shape):
        at_x, at_y = place(patch, row, column)
        along, aside = abs((at_x - x) * cos + (at_y - y) * sin), abs((at_y - y) * cos - (at_x - x) * sin)
        if patch.kinds[row, column] == OTHER:
            if along < length / 2 + radius and aside < 0.7 * radius:
                hidden += cell_area(patch) / (math.pi * radius**2)
        elif patch.kinds[row, column] != MARKING:
            chord, share = math.sqrt(max(radius**2 - aside**2, 0.0)), float(patch.shares[row, column])
            cover = max(min(along + length / 2, chord) - max(along - length / 2, -chord), 0.0)
            both, seen, expected = both + share * cover, seen + share**2, expected + cover**2
    at_u, at_v = to_pixel(patch, x, y)
    x, y = to_table(view.geometry, at_u, at_v, target.height)
    shaped = 0.8 < thickness < 1.45 and 1.2 < length / radius < 5 and both**2 > 0.92 * seen * expected
    passes = shaped and discs > 0.55 and hidden < 0.15
    return Sighting(x, y, at_u, at_v, 1.0, 0.0, 0.0, length), passes


@kernel
def find_near(view: View, target: Target, u: float, v: float, as_smear: bool) -> Sighting:
    """Looks again where the first look found something far from its middle, and so perhaps cut off."""
    for _ in range(2):
        at_u, at_v = round(u), round(v)
        if as_smear:
            found, passes = _smear_near(view, target, at_u, at_v)
        else:
            found, passes = _disc_near(view, target, at_u, at_v)
        x, y = to_table(view.geometry, u, v, target.height)
        if not found.outline or math.hypot(found.x - x, found.y - y) < 0.5 * target.radius:
            break
        u, v = found.u, found.v
        if not (0 <= u < view.picture.shape[1] and 0 <= v < view.picture.shape[0]):
            break
    return found if passes else _nothing()
