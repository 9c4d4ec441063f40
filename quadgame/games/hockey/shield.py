"""Limits a mallet's order to its reach and its top speed, and makes it brake before the limits.

Coordinates are the side's own, with its goal at -x.
"""

import math

import numpy as np

from quadgame.compiled import kernel
from quadgame.games.hockey.layout import SPEED_X, SPEED_Y, X, Y
from quadgame.games.hockey.physics import within_reach
from quadgame.games.hockey.records import Disc, Record, clamp, store
from quadgame.games.hockey.trail import TRAIL, extend, newest, restart

_CREEP = 0.1  # m/s, allowed right up to a limit, since the mallet then stops within half a millimetre
FULL_SPEED = 1e9  # the speed limit of an action that names none

SHIELD = np.dtype([("order", "f8", 4), ("trail", TRAIL)])


@kernel
def rest(shield: Record, now: float, mallet: Disc) -> None:
    """Restarts the trail at the measured mallet. Call it while the mallet is not following orders."""
    restart(shield.trail, now, mallet)
    store(shield.order, Disc(mallet.x, mallet.y, 0.0, 0.0))


@kernel
def _braking_speed(physics: Record, position: float, target: float, low: float, high: float) -> float:
    room = high - position if target > position else position - low
    return max(math.sqrt(2 * physics.acceleration * max(room, 0.0)), _CREEP)


@kernel
def protect(
    shield: Record,
    physics: Record,
    now: float,
    x: float,
    y: float,
    speed_x: float,
    speed_y: float,
    cap: float,
) -> bool:
    """Sets `shield.order`, and says whether the request had to be limited.

    The braking limit does not count, because it never slows a robot that stops at its target by itself.
    """
    order = shield.order
    extend(shield.trail, physics, (order[X], order[Y], order[SPEED_X], order[SPEED_Y]), now)
    mallet = newest(shield.trail)
    order[X], order[Y] = within_reach(physics, x, y)
    allowed_x = clamp(speed_x, 0.0, min(physics.speed_x, cap))
    allowed_y = clamp(speed_y, 0.0, min(physics.speed_y, cap))
    back, front, side = physics.reach_back, physics.reach_front, physics.reach_side
    order[SPEED_X] = min(allowed_x, _braking_speed(physics, mallet.x, order[X], back, front))
    order[SPEED_Y] = min(allowed_y, _braking_speed(physics, mallet.y, order[Y], -side, side))
    asked_x = physics.speed_x if speed_x == FULL_SPEED else speed_x
    asked_y = physics.speed_y if speed_y == FULL_SPEED else speed_y
    return bool(
        max(abs(order[X] - x), abs(order[Y] - y), abs(allowed_x - asked_x), abs(allowed_y - asked_y)) > 1e-6
    )
