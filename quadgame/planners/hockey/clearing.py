"""Clears a puck that lies still within reach, so that nobody has to reach in for it.

A planner may find nothing worth doing with such a puck, above all near a wall. This then takes over: it tries
strokes of three straight legs on the table's physics, and plays the one that sends the puck away soonest.
"""

import math

import numpy as np

from quadgame.compiled import kernel
from quadgame.games.api import Array
from quadgame.games.hockey.layout import OWN, X, Y
from quadgame.games.hockey.physics import (
    PHYSICS,
    beyond_reach,
    drive,
    glide,
    in_goal,
    physics_of,
    strike,
    sweep,
    within_reach,
)
from quadgame.games.hockey.records import Disc, Record, boxed, load, new_record, norm
from quadgame.games.hockey.rng import new_seed, uniform
from quadgame.games.hockey.rules import HockeyRules

_PATIENCE_S = 0.5  # for which the planner has the still puck to itself
_LEGS = 3  # round the puck, to the start of the stroke, and through the puck
_TRIES = 60  # in each frame, until one works
_STEP, _GLIDE_STEP = 0.02, 0.1  # s
_GLIDES = 25
_PAUSE_S = 0.04  # after each leg, for a gantry whose lag varies
_CLEARANCE = 0.008  # m, when passing the puck

_CLEARING = np.dtype(
    [
        ("physics", PHYSICS),
        ("seed", "u8"),
        ("anchor", "f8", 2),  # where the puck came to lie,
        ("still_s", "f8"),  # and how long ago
        ("playing_s", "f8"),  # since the stroke began
        ("legs", "f8", (2, _LEGS, 3)),  # of the stroke and of a trial: each target, and when its leg ends
    ]
)


@kernel
def _progress(physics: Record, puck: Disc) -> float:
    """A struck puck's mean x up to the centre line, and a little for pace; -inf if it nears the own goal."""
    total, start = 0.0, puck
    for _ in range(_GLIDES):
        if puck.x < 0:
            puck = glide(physics, puck, _GLIDE_STEP)
        deeper = puck.x < min(start.x, physics.contact - physics.half_length)
        if deeper and abs(puck.y) < physics.half_goal + physics.puck_radius:
            return -math.inf
        total += min(puck.x, 0.0) + 0.1 * puck.vx
    return total / _GLIDES


@kernel
def _try(physics: Record, legs: Record, puck: Disc, mallet: Disc) -> float:
    """Times the legs, and returns the stroke's worth."""
    time, hit = 0.0, False
    room = min(physics.contact + _CLEARANCE, norm(puck.x - mallet.x, puck.y - mallet.y) - 1e-4)
    for leg in range(_LEGS):
        x, y = legs[leg, X], legs[leg, Y]
        while norm(x - mallet.x, y - mallet.y) > 0.001 and time < 9:
            before, mallet = mallet, drive(physics, mallet, (x, y, physics.speed_x, physics.speed_y), _STEP)
            puck, touched = strike(physics, puck, sweep(before, mallet, _STEP), _STEP)
            puck, time, hit = glide(physics, puck, _STEP), time + _STEP, hit or touched
            if leg < _LEGS - 1 and (hit or norm(puck.x - mallet.x, puck.y - mallet.y) < room):
                return -math.inf
        time += _PAUSE_S
        legs[leg, -1] = time
    return _progress(physics, puck) - 0.1 * time if hit else -math.inf


@kernel
def _search(clearing: Record, puck: Disc, mallet: Disc) -> None:
    physics, trial, best = clearing.physics, clearing.legs[1], -math.inf
    for _ in range(_TRIES):
        angle, size = uniform(clearing, -2.4, 2.4), physics.contact
        along_x, along_y = size * math.cos(angle), size * math.sin(angle)
        run_up, through = uniform(clearing, 1.2, 3.0), uniform(clearing, -0.3, 1.0)
        trial[1, X], trial[1, Y] = within_reach(physics, puck.x - run_up * along_x, puck.y - run_up * along_y)
        trial[2, X], trial[2, Y] = within_reach(
            physics, puck.x + through * along_x, puck.y + through * along_y
        )
        trial[0, X], trial[0, Y] = trial[1, X], trial[1, Y]
        if uniform(clearing, 0.0, 1.0) < 0.5:
            x, y = puck.x + size * uniform(clearing, -3.0, 3.0), puck.y + size * uniform(clearing, -3.0, 3.0)
            trial[0, X], trial[0, Y] = within_reach(physics, x, y)
        worth = _try(physics, trial, puck, mallet)
        if worth > best:
            best, clearing.playing_s = worth, 0.0
            for leg in range(_LEGS):
                for slot in range(3):
                    clearing.legs[0, leg, slot] = trial[leg, slot]


@kernel
def _target(box: Record, state: Array, dt: float) -> tuple[float, float]:
    """NaN while the planner plays."""
    clearing, puck = box[0], load(state)
    physics, legs = clearing.physics, clearing.legs[0]
    clearing.still_s += dt
    clearing.playing_s += dt
    x, y = puck.x - clearing.anchor[X], puck.y - clearing.anchor[Y]
    if dt <= 0 or norm(x, y) > physics.stall_speed * (clearing.still_s + _PATIENCE_S):
        clearing.anchor[X], clearing.anchor[Y] = puck.x, puck.y
        clearing.still_s, clearing.playing_s = 0.0, math.inf
    if clearing.still_s < _PATIENCE_S or beyond_reach(physics, puck) >= 0 or in_goal(physics, puck):
        return math.nan, math.nan
    mallet = load(state, OWN)
    if clearing.playing_s > legs[-1, -1] + physics.lag:
        lag, still_s = physics.lag, clearing.still_s
        ahead_x, ahead_y = within_reach(physics, mallet.x + lag * mallet.vx, mallet.y + lag * mallet.vy)
        drifting = Disc(puck.x, puck.y, x / still_s, y / still_s)
        _search(clearing, drifting, Disc(ahead_x, ahead_y, mallet.vx, mallet.vy))
    for leg in range(_LEGS):
        if clearing.playing_s < legs[leg, -1] + (physics.lag if leg == _LEGS - 1 else 0.0):
            return legs[leg, X], legs[leg, Y]
    return math.nan, math.nan


class Clearing:
    def __init__(self, rules: HockeyRules, rng: np.random.Generator) -> None:
        self._box = boxed(new_record(_CLEARING, physics=physics_of(rules), seed=new_seed(rng)))
        self.reset()

    def reset(self) -> None:
        self._box["anchor"] = math.inf

    def target(self, state: Array, dt: float) -> tuple[float, float] | None:
        """Where to send the mallet instead of the planner's target. `dt` has passed since the last call."""
        x, y = _target(self._box, state, dt)
        return None if math.isnan(x) else (x, y)
