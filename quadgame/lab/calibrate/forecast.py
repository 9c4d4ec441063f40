"""How well the game's own tracker and physics predict a recorded puck."""

import numpy as np

from quadgame.compiled import kernel
from quadgame.games.api import Array
from quadgame.games.hockey.layout import X, Y
from quadgame.games.hockey.physics import glide
from quadgame.games.hockey.records import Record, load
from quadgame.games.hockey.rules import HockeyRules
from quadgame.games.hockey.tracker import PUCK_ROW, new_tracker, track
from quadgame.lab.calibrate.impacts import Mask, length
from quadgame.lab.calibrate.sources import Trace

HORIZON_S = 0.25

_STEPS = 50


def forecast_errors(puck: Trace, chosen: Mask, rules: HockeyRules) -> tuple[Array, Array]:
    """The errors of the physics, and of constant velocity, when predicting from the chosen frames."""
    tracker = new_tracker(rules, tracked=())
    glided, steady = np.zeros_like(puck.points), np.zeros_like(puck.points)
    _forecast(tracker, puck.times, puck.points, glided, steady)
    truth = puck.at(puck.times[chosen] + HORIZON_S)
    return length(glided[chosen] - truth), length(steady[chosen] - truth)


@kernel
def _forecast(tracker: Record, times: Array, points: Array, glided: Array, steady: Array) -> None:
    for frame in range(len(times)):
        tracker.measured[PUCK_ROW, X], tracker.measured[PUCK_ROW, Y] = points[frame, X], points[frame, Y]
        track(tracker, times[frame])
        puck = load(tracker.puck.disc)
        steady[frame, X], steady[frame, Y] = puck.x + puck.vx * HORIZON_S, puck.y + puck.vy * HORIZON_S
        for _ in range(_STEPS):
            puck = glide(tracker.physics, puck, HORIZON_S / _STEPS)
        glided[frame, X], glided[frame, Y] = puck.x, puck.y
