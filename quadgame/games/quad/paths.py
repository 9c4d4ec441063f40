"""Shortest paths in the x-y plane, round boxes and one disc."""

import math

import numpy as np
from numpy.typing import NDArray

from quadgame.compiled import kernel
from quadgame.games.api import Array
from quadgame.games.quad.constants import X_HIGH, X_LOW, Y_HIGH, Y_LOW


@kernel
def crosses(from_x: float, from_y: float, to_x: float, to_y: float, box: Array) -> bool:
    """Whether a line segment passes through the inside of a box's footprint."""
    enters, leaves = 0.0, 1.0  # as shares of the segment
    for start, span, low, high in (
        (from_x, to_x - from_x, box[X_LOW], box[X_HIGH]),
        (from_y, to_y - from_y, box[Y_LOW], box[Y_HIGH]),
    ):
        if span != 0:
            at_low, at_high = (low - start) / span, (high - start) / span
            enters, leaves = max(enters, min(at_low, at_high)), min(leaves, max(at_low, at_high))
        elif not low < start < high:
            return False
    return enters < leaves


@kernel
def _is_clear(begin: Array, end: Array, boxes: Array, centre: tuple[float, float], radius: float) -> bool:
    span_x, span_y = end[0] - begin[0], end[1] - begin[1]
    to_x, to_y = centre[0] - begin[0], centre[1] - begin[1]
    share = min(max((to_x * span_x + to_y * span_y) / max(span_x**2 + span_y**2, 1e-12), 0.0), 1.0)
    clear = math.hypot(to_x - share * span_x, to_y - share * span_y) >= radius
    for box in boxes:
        clear = clear and not crosses(begin[0], begin[1], end[0], end[1], box)
    return clear


@kernel
def shortest_path(
    points: Array, boxes: Array, centre: tuple[float, float], radius: float
) -> NDArray[np.int64]:
    """The indices of the points on the way from the first to the second; empty if there is no way.

    It is Dijkstra's search, over the straight lines that miss the boxes and the disc.
    """
    count = len(points)
    left, onward = np.full(count, math.inf), np.zeros(count, np.int64)  # the distance to go, and by where
    done, here = np.zeros(count, np.bool_), 1
    left[here] = 0.0
    while here > 0:
        done[here], nearest = True, -1
        for index in range(count):
            if done[index]:
                continue
            via = left[here] + math.hypot(
                points[index, 0] - points[here, 0], points[index, 1] - points[here, 1]
            )
            if via < left[index] and _is_clear(points[index], points[here], boxes, centre, radius):
                left[index], onward[index] = via, here
            if left[index] < (math.inf if nearest < 0 else left[nearest]):
                nearest = index
        here = nearest
    path, length = np.zeros(count, np.int64), 1 if here == 0 else 0
    while length and path[length - 1] != 1:
        path[length] = onward[path[length - 1]]
        length += 1
    return path[:length]
