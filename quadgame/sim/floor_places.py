"""Where the emulated drones stand before a flight."""

import itertools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from quadgame.errors import InputError
from quadgame.games.quad.rules import QuadRules

Place = tuple[float, float, float]  # x, y and yaw

_USUAL = {"blue": (-1.0, 1.0, math.pi / 2), "red": (1.0, -1.0, math.pi / 2)}
_ROOM = 0.03  # m beyond what arming asks for, so that noise decides nothing
_GRID_POINTS = 15  # along each axis


def floor_places(rules: QuadRules, given: Mapping[Any, Place]) -> dict[str, Place]:
    """The `given` places. Any other side gets the place nearest to its usual one that allows arming."""
    if given.keys() == _USUAL.keys():
        return dict(given)
    blues, reds = ([given[side]] if side in given else _free_places(rules, _USUAL[side]) for side in _USUAL)
    apart = rules.flight.separation + 2 * rules.flight.margin + _ROOM
    for blue, red in itertools.product(blues, reds):
        if math.dist(blue[:2], red[:2]) >= apart:
            return {"blue": blue, "red": red}
    raise InputError(
        f"the field has no two places, {apart:.2f} m apart and clear of the obstacle, for the emulated "
        "drones to stand on; widen rules.x_range or y_range, or shrink rules.obstacle"
    )


def _free_places(rules: QuadRules, usual: Place) -> list[Place]:
    """Inside the field and clear of the obstacles, the nearest to `usual` first."""
    inset, (*usual_xy, yaw) = rules.flight.margin + _ROOM, usual
    boxes = rules.keep_outs()
    xs, ys = (
        [value for value in (wanted, *np.linspace(low, high, _GRID_POINTS).tolist()) if low <= value <= high]
        for wanted, (low, high) in zip(
            usual_xy,
            [(low + inset, high - inset) for low, high in (rules.x_range, rules.y_range)],
            strict=True,
        )
    )
    places = [
        (x, y, yaw)
        for x, y in itertools.product(xs, ys)
        if all(max(box[0] - x, x - box[1], box[2] - y, y - box[3]) >= inset for box in boxes)
    ]
    return sorted(places, key=lambda place: math.dist(place, usual))
