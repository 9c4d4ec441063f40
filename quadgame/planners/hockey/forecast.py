"""Predicts the opponent's mallet, and the puck if the own mallet leaves it alone.

A mallet about to meet the puck is assumed to keep its velocity until it does. That predicts a shot before it
is made, which makes up for the lag. At other times, a mallet that is out of its goal is assumed to return.
"""

import math

from quadgame.compiled import kernel
from quadgame.games.api import Array
from quadgame.games.hockey.layout import OPPONENT, PUCK, X, Y
from quadgame.games.hockey.physics import Order, drive, glide, strike, sweep, within_reach
from quadgame.games.hockey.records import Disc, Record, load, norm, store
from quadgame.planners.hockey.batch import STEP_S, STEPS

BUSY_SPEED = 0.4  # m/s; a slower mallet near its goal is taken to stay there


@kernel
def _keep_velocity(physics: Record, mallet: Disc) -> Order:
    x, y = within_reach(physics, -mallet.x - mallet.vx, mallet.y + mallet.vy)
    return -x, y, abs(mallet.vx), abs(mallet.vy)


@kernel
def _retreat(physics: Record, mallet: Disc) -> Order:
    if mallet.x < -physics.home_x - physics.contact or norm(mallet.vx, mallet.vy) > BUSY_SPEED:
        return -physics.home_x, 0.0, physics.speed_x, physics.speed_y
    return mallet.x, mallet.y, physics.speed_x, physics.speed_y


@kernel
def _play(physics: Record, puck: Disc, mallet: Disc, order: Order, dt: float) -> tuple[Disc, Disc, bool]:
    after = drive(physics, mallet, order, dt)
    puck, hit = strike(physics, puck, sweep(mallet, after, dt), dt)
    return glide(physics, puck, dt), after, hit


@kernel
def forecast(batch: Record, foresight: Record, state: Array, ahead: float) -> tuple[Disc, bool]:
    """Fills the batch's `untouched` and `opponent`. Returns the puck a lag on, and if a strike is due."""
    physics, lag_steps = foresight.physics, math.ceil(foresight.lag / STEP_S)
    lag_step = foresight.lag / max(lag_steps, 1)
    puck, opponent = load(state, PUCK), load(state, OPPONENT)
    onward, retreat = _keep_velocity(physics, opponent), _retreat(physics, opponent)
    # Negative steps lie within the lag.
    due, strikes_in = False, -lag_steps - 1
    for step in range(-lag_steps, round(ahead / batch.step_s)):
        dt = lag_step if step < 0 else batch.durations[step]
        puck, opponent, due = _play(physics, puck, opponent, onward, dt)
        if due:
            strikes_in = step
            break

    puck, opponent = load(state, PUCK), load(state, OPPONENT)
    start = load(foresight.puck)
    for step in range(-lag_steps, STEPS):
        if step == 0:
            start = puck = puck if due else start
        if step >= 0:
            store(batch.untouched[step], puck)
            store(batch.opponent[step], opponent)
        dt = lag_step if step < 0 else batch.durations[step]
        if step <= strikes_in:
            puck, opponent, _ = _play(physics, puck, opponent, onward, dt)
        else:
            puck, opponent = glide(physics, puck, dt), drive(physics, opponent, retreat, dt)
    store(batch.untouched[STEPS], puck)
    store(batch.opponent[STEPS], opponent)
    batch.opponent_strikes_in = strikes_in
    batch.opponent_heads_for[X], batch.opponent_heads_for[Y] = retreat[X], retreat[Y]
    return start, due
