"""Learns the table's true restitutions in play.

The tracked puck is accurate shortly before and shortly after each contact. The contact is simulated from the
state before it, and recursive least squares adjusts the coefficients to explain the velocity after it.
"""

import math

import numpy as np

from quadgame.compiled import kernel
from quadgame.games.hockey.records import Disc, Record, clamp, load, norm, store
from quadgame.planners.hockey.foresight import predict_puck

_COEFFICIENTS = 3
_CALM_S = 0.06  # after a contact, for the tracker to settle
_LONGEST_S = 0.25
_NUDGE = 0.02
_PRIOR, _MEMORY = 3.0, 150.0  # (m/s)^2: the weight of the rules, and the most that past contacts weigh
_MISFIT = 0.35  # of the speed; a bounce with a greater error is ignored

BOUNCES = np.dtype(
    [("before", "f8", 4), ("before_at", "f8"), ("impact_at", "f8"), ("evidence", "f8", _COEFFICIENTS)]
)


@kernel
def _adjust(physics: Record, coefficient: int, change: float, high: float) -> None:
    if coefficient == 0:
        physics.wall_restitution = clamp(physics.wall_restitution + change, 0.0, high)
    elif coefficient == 1:
        physics.wall_tangential = clamp(physics.wall_tangential + change, 0.0, high)
    else:
        physics.mallet_restitution = clamp(physics.mallet_restitution + change, 0.0, high)


@kernel
def _fit(bounces: Record, foresight: Record, after: Disc) -> None:
    physics, before = foresight.physics, load(bounces.before)
    start, duration = bounces.before_at - foresight.lag, foresight.time - bounces.before_at
    for coefficient in range(_COEFFICIENTS):
        expected = predict_puck(foresight, before, start, duration)
        _adjust(physics, coefficient, _NUDGE, math.inf)
        nudged = predict_puck(foresight, before, start, duration)
        slope_x, slope_y = (nudged.vx - expected.vx) / _NUDGE, (nudged.vy - expected.vy) / _NUDGE
        error_x, error_y = after.vx - expected.vx, after.vy - expected.vy
        change, speed = 0.0, max(norm(after.vx, after.vy), norm(before.vx, before.vy))
        if norm(error_x, error_y) < _MISFIT * speed and norm(slope_x, slope_y) < 3 * speed:
            bounces.evidence[coefficient] = min(
                bounces.evidence[coefficient] + slope_x**2 + slope_y**2, _MEMORY
            )
            change = (slope_x * error_x + slope_y * error_y) / (_PRIOR + bounces.evidence[coefficient])
        _adjust(physics, coefficient, change - _NUDGE, 1.0)


@kernel
def learn_bounces(bounces: Record, foresight: Record, puck: Disc, opponent: Disc, impact: bool) -> None:
    """Changes `foresight.physics`. `impact` says that the puck's velocity has just jumped."""
    time, physics = foresight.time, foresight.physics
    if norm(puck.x - opponent.x, puck.y - opponent.y) < 1.5 * physics.contact:
        bounces.before_at = -math.inf  # that mallet's path is not known well enough
        bounces.impact_at = time
    elif impact:
        bounces.impact_at = time
    elif time - bounces.impact_at > _CALM_S:
        if bounces.before_at < bounces.impact_at and time - bounces.before_at < _LONGEST_S:
            _fit(bounces, foresight, puck)
        store(bounces.before, puck)
        bounces.before_at = time
