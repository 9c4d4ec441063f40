"""Judges a pixel against a marker and the empty table, in linear light, where blur is a plain mix."""

import numpy as np

from quadgame.compiled import kernel
from quadgame.drivers.camera.geometry import Picture

Colour = tuple[float, float, float]  # blue, green, red; 1 is the sensor's limit

_LEVELS = np.arange(256) / 255
LINEAR = np.where(_LEVELS < 0.04045, _LEVELS / 12.92, ((_LEVELS + 0.055) / 1.055) ** 2.4)  # from sRGB

# What a pixel shows: some mix of marker and table, the marker alone, neither, or a place where the table
# itself has the marker's colour.
MIXED, PURE, OTHER, MARKING = range(4)

_STEADY_LIGHT = 0.004  # weight of the belief that a pixel is lit as the rest is
_DEEPEST_SHADOW = 0.2
_HUE_TOLERANCE = 0.27  # radians between two colours that count as one
_PURITY = 0.22  # the same for a marker; skin is 0.3 or more from yellow, orange and red
_PURITY_IN_GLARE = 0.29  # where a lamp whitens the marker too
SKIN = (0.284, 0.441, 0.851)  # of length 1; people differ in how bright it is, much more than in hue
_SATURATED = 0.95
_NOISE = 0.01


@kernel(inline="always")
def dot(a: Colour, b: Colour) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel(inline="always")
def colour_at(picture: Picture, u: int, v: int) -> Colour:
    row, column = np.uint32(v), np.uint32(u)  # numba would test a signed index for a count from the end
    return LINEAR[picture[row, column, 0]], LINEAR[picture[row, column, 1]], LINEAR[picture[row, column, 2]]


@kernel(inline="always")
def lit(colour: Colour, light: Colour) -> Colour:
    """Glare that saturated the sensor is taken to do so still."""
    glare = min(colour[0], colour[1], colour[2]) > _SATURATED
    return (
        colour[0] if glare else min(colour[0] * light[0], 1.0),
        colour[1] if glare else min(colour[1] * light[1], 1.0),
        colour[2] if glare else min(colour[2] * light[2], 1.0),
    )


@kernel(fastmath=True, inline="always")
def judge(seen: Colour, table: Colour, marker: Colour) -> tuple[int, float]:
    """The pixel's kind, and the share of it that the marker covers.

    It solves seen = a * marker + b * table. The sum a + b is the light there, so a shadow or a band of
    flicker leaves the share as it is. Where colour cannot settle that, as on a black table or with a
    monochrome camera, the sum is held near 1. It has no early return, so that a loop over it vectorises.
    """
    mm, tt, mt = dot(marker, marker), dot(table, table), dot(marker, table)
    sm, st, ss = dot(seen, marker), dot(seen, table), dot(seen, seen)
    marking = (mt * mt >= (1 - _HUE_TOLERANCE**2) * mm * tt) & (min(mm, tt) >= 0.2 * max(mm, tt))
    weight = _STEADY_LIGHT * max(mm, tt)
    inverse = 1 / ((mm + weight) * (tt + weight) - (mt + weight) ** 2)
    a = ((sm + weight) * (tt + weight) - (st + weight) * (mt + weight)) * inverse
    b = ((st + weight) * (mm + weight) - (sm + weight) * (mt + weight)) * inverse
    unexplained = ss - 2 * (a * sm + b * st) + a * a * mm + 2 * a * b * mt + b * b * tt
    other = (a + b < _DEEPEST_SHADOW) | (unexplained > _HUE_TOLERANCE**2 * ss + _NOISE**2)
    share = max(a / min(a + b, 1.0), 0.0)
    gain = min(max(sm / (mm + 1e-9), _DEEPEST_SHADOW), 2.5)
    purity = _PURITY_IN_GLARE if min(table[0], table[1], table[2]) > _SATURATED else _PURITY
    pure = ss - 2 * gain * sm + gain * gain * mm < purity**2 * ss + _NOISE**2
    pure &= (share >= 0.35) & (sm * sm >= mm * dot(seen, SKIN) ** 2)
    kind = MARKING if marking else OTHER if other else PURE if pure else MIXED
    return kind, 0.0 if marking | other else min(share, 1.5)
