"""Allowing for lag: where puck and mallet will be when an order given now takes effect.

The orders already sent fix the mallet's path until then. The true lag is estimated from how far the measured
mallet trails that path. A constant difference is taken as an offset between the machine and the mocap.
"""

import math

import numpy as np

from quadgame.compiled import kernel
from quadgame.games.api import Array
from quadgame.games.hockey.layout import OWN, PUCK, SPEED_X, SPEED_Y, X, Y
from quadgame.games.hockey.physics import PHYSICS, glide, physics_of, strike, sweep
from quadgame.games.hockey.records import Disc, Record, clamp, load, new_record, norm, store
from quadgame.games.hockey.rules import HockeyRules
from quadgame.games.hockey.trail import TRAIL, extend, mallet_at, newest, restart

_STEP = 0.011  # s at most
_MOST_ERROR = 0.06  # m; a mallet this far from its trail was halted or moved, so the trail restarts,
_MOST_LATE = 0.05  # s; unless it is only this early or late
_SETTLING_S = 0.3  # after a restart, for a moving mallet and its new trail to meet
_SCATTER_GAIN = 0.5  # 1/s, at 1 m/s
_LAG_PRIOR, _LAG_MEMORY = (
    0.5,
    3.0,
)  # s of moving at 1 m/s: the weight of the rules, and the most of past moves
_OFFSET_GAIN = 0.5  # 1/s

FORESIGHT = np.dtype(
    [
        ("physics", PHYSICS),
        ("time", "f8"),
        ("lag", "f8"),
        ("lag_evidence", "f8"),
        ("scatter", "f8"),  # s^2: the variance of the lag, which on a real gantry depends on the move
        ("restarted_at", "f8"),
        ("offset", "f8", 2),  # the measured mallet less the ordered one: take it off every target
        ("puck", "f8", 4),  # these two a lag from now
        ("mallet", "f8", 4),
        ("trail", TRAIL),
    ]
)


def new_foresight(rules: HockeyRules) -> Record:
    return new_record(FORESIGHT, physics=physics_of(rules), lag=rules.lag_s)


@kernel
def _shifted(foresight: Record, mallet: Disc) -> Disc:
    return Disc(mallet.x + foresight.offset[X], mallet.y + foresight.offset[Y], mallet.vx, mallet.vy)


@kernel
def _learn(foresight: Record, seen: Disc, dt: float) -> None:
    expected = _shifted(foresight, mallet_at(foresight.trail, foresight.time - foresight.lag))
    error_x, error_y, told = seen.x - expected.x, seen.y - expected.y, foresight.physics.lag
    speed = max(norm(expected.vx, expected.vy), norm(seen.vx, seen.vy))
    if foresight.time < foresight.restarted_at + foresight.lag + _SETTLING_S:
        return
    if norm(error_x, error_y) > _MOST_ERROR + _MOST_LATE * speed:
        foresight.trail.count = 0
        return
    dt = min(dt, 0.05)
    ahead = error_x * expected.vx + error_y * expected.vy
    foresight.lag_evidence = min(foresight.lag_evidence + dt * speed * speed, _LAG_MEMORY)
    change = -dt * ahead / (_LAG_PRIOR + foresight.lag_evidence)
    foresight.lag = clamp(foresight.lag + change, 0.0, 1.5 * told + 0.03)
    if speed > 0.5:
        late = ahead / (speed * speed)
        foresight.scatter += _SCATTER_GAIN * dt * speed * speed * (late * late - foresight.scatter)
    if norm(expected.vx, expected.vy) < 0.1:
        foresight.offset[X] = clamp(foresight.offset[X] + _OFFSET_GAIN * dt * error_x, -0.02, 0.02)
        foresight.offset[Y] = clamp(foresight.offset[Y] + _OFFSET_GAIN * dt * error_y, -0.02, 0.02)


@kernel
def predict_puck(foresight: Record, puck: Disc, start: float, duration: float) -> Disc:
    """The puck after `duration`, with the mallet running along its trail from the time `start` on."""
    physics, steps = foresight.physics, math.ceil(duration / _STEP)
    after = _shifted(foresight, mallet_at(foresight.trail, start))
    for done in range(1, steps + 1):
        step = duration / steps
        before, after = after, _shifted(foresight, mallet_at(foresight.trail, start + done * step))
        puck = glide(physics, strike(physics, puck, sweep(before, after, step), step)[0], step)
    return puck


@kernel
def foresee(foresight: Record, state: Array, executed: tuple[float, ...], dt: float) -> None:
    """Sets `puck` and `mallet`. `executed` was in force for the last `dt`, which is 0 at a game's start."""
    physics, trail, seen = foresight.physics, foresight.trail, load(state, OWN)
    foresight.time += dt
    if dt > 0 and trail.count:
        extend(
            trail, physics, (executed[X], executed[Y], executed[SPEED_X], executed[SPEED_Y]), foresight.time
        )
        _learn(foresight, seen, dt)
    if dt <= 0 or not trail.count:
        x, y = seen.x - foresight.offset[X], seen.y - foresight.offset[Y]
        restart(trail, foresight.time, Disc(x, y, seen.vx, seen.vy))
        foresight.restarted_at = foresight.time
    lag = foresight.lag
    store(foresight.puck, predict_puck(foresight, load(state, PUCK), foresight.time - lag, lag))
    store(foresight.mallet, _shifted(foresight, newest(trail)))


class Foreseeing:
    """A base for planners that call `foresee` with `*self.take_step()`."""

    _NEW_GAME = ((0.0, 0.0, 0.0, 0.0), 0.0)

    last_step: tuple[tuple[float, ...], float] = _NEW_GAME  # what went out, and for how long

    def observe(self, state: Array, executed: tuple[float, ...], dt: float) -> None:
        self.last_step = tuple(executed), dt

    def take_step(self) -> tuple[tuple[float, ...], float]:
        """Returns the observed step, once. If none was observed, the game has just begun or resumed."""
        step, self.last_step = self.last_step, self._NEW_GAME
        return step

    def reset(self) -> None:
        self.last_step = self._NEW_GAME
