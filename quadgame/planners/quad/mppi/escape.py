"""How `mppi` expects an evader to flee."""

import math

import numpy as np

from quadgame.games.quad.constants import OTHER
from quadgame.games.quad.layout import OPPONENT, U, V, X, Y
from quadgame.games.quad.shield import LOW
from quadgame.planners.quad.mppi.batch import (
    FAR,
    HALF,
    LANES,
    ONE,
    ZERO,
    Batch,
    grown,
    singles,
    vectorised,
)

(_ESCAPE_S,) = singles(3.0)  # how far it looks ahead
_ANGLES = (np.arange(16) + 0.1) * math.tau / 16  # none is along an axis, since the kernel divides by both
_COURSES = np.column_stack((np.cos(_ANGLES), np.sin(_ANGLES))).astype(np.float32)


@vectorised
def choose_escape(batch: Batch) -> None:
    """An evader takes the straight course that ends far from us, passes us widely, and needs little turn."""
    rules, state = batch.rules, batch.state
    speed = max(rules.speed[OTHER, X], rules.speed[OTHER, Y])
    reach, inertia = speed * _ESCAPE_S, HALF * speed / rules.acceleration[OTHER, X]
    for lane in range(LANES):
        batch.best_escape[lane] = -FAR
    for course in range(len(_COURSES)):
        way_x, way_y = _COURSES[course, X], _COURSES[course, Y]
        per_x, per_y, full = ONE / way_x, ONE / way_y, speed / max(abs(way_x), abs(way_y))
        wall_x = rules.high[X] if way_x > ZERO else rules.low[X]
        wall_y = rules.high[Y] if way_y > ZERO else rules.low[Y]
        for lane in range(LANES):
            x, y = state[OPPONENT + X, lane], state[OPPONENT + Y, lane]
            batch.room[lane] = min((wall_x - x) * per_x, (wall_y - y) * per_y, reach)
        for box in range(rules.box_count):
            x_low, x_high, y_low, y_high, top = grown(
                rules.boxes[box], batch.bounds.field[LOW, X] - rules.low[X]
            )
            for lane in range(LANES if top > FAR else 0):
                x, y = state[OPPONENT + X, lane], state[OPPONENT + Y, lane]
                x_first, x_last = (x_low - x) * per_x, (x_high - x) * per_x
                y_first, y_last = (y_low - y) * per_y, (y_high - y) * per_y
                enters = max(min(x_first, x_last), min(y_first, y_last))
                leaves = min(max(x_first, x_last), max(y_first, y_last))
                batch.room[lane] = min(batch.room[lane], enters if max(enters, ZERO) < leaves else FAR)
        for lane in range(LANES):
            x, y = state[X, lane] - state[OPPONENT + X, lane], state[Y, lane] - state[OPPONENT + Y, lane]
            way, ahead, aside = max(batch.room[lane], ZERO), x * way_x + y * way_y, x * way_y - y * way_x
            past, beyond = ahead - min(max(ahead, ZERO), way), ahead - way
            score = math.sqrt(aside * aside + beyond * beyond) + math.sqrt(aside * aside + past * past)
            score += inertia * (state[OPPONENT + U, lane] * way_x + state[OPPONENT + V, lane] * way_y)
            better = score > batch.best_escape[lane]
            batch.best_escape[lane] = max(score, batch.best_escape[lane])
            batch.wanted[OTHER, X, lane] = full * way_x if better else batch.wanted[OTHER, X, lane]
            batch.wanted[OTHER, Y, lane] = full * way_y if better else batch.wanted[OTHER, Y, lane]
