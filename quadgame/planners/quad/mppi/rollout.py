"""Plays every lane's plan against the model of the opponent, and scores it.

The shield is modelled as a speed limit on each axis: the speed from which a drone can still stop short of
the nearest wall, obstacle or drone ahead.
"""

import math

import numpy as np
from numpy.typing import NDArray

from quadgame.compiled import kernel
from quadgame.games.quad.constants import OTHER, OWN, X_HIGH, X_LOW, Y_HIGH, Y_LOW, Z_SAFE
from quadgame.games.quad.layout import OPPONENT, STATE_SIZE, YAW, U, V, X, Y, Z
from quadgame.games.quad.shield import HIGH, LOW
from quadgame.planners.quad.mppi.batch import (
    ABOVE,
    ACROSS,
    ALONG,
    FAR,
    HALF,
    HEADING,
    LANES,
    ONE,
    PI,
    STEPS,
    TINY,
    TWO,
    ZERO,
    Batch,
    arctan2,
    clamp,
    singles,
    vectorised,
    wrapped,
)
from quadgame.planners.quad.mppi.escape import choose_escape
from quadgame.planners.quad.mppi.scoring import add_capture, add_stage_cost

CLIMB_RATE = 1.5  # 1/s: the vertical speed that is asked for, for each metre still to climb

# The second is the opponent's share of its acceleration for each metre of unwanted range.
_CLIMB_RATE, _REACTION = singles(CLIMB_RATE, 5.0)


@kernel
def roll_out(box: Batch, paths: NDArray[np.float32]) -> None:
    """Turns `controls` into `scores`. `box` is the batch in an array of one.

    If `paths` has room, the states go there by slot, step and lane, and the stage cost is left to the caller.
    """
    batch = box[0]
    _begin(batch)
    for step in range(STEPS):
        _choose_velocities(batch, step)
        if batch.range_weight > 0:
            choose_escape(batch)
        for player in range(2):
            for axis in range(3):
                _move(batch, player, axis)
        _look(batch)
        _turn(batch, step)
        if paths.size:
            for slot in range(STATE_SIZE):
                for lane in range(LANES):
                    paths[slot, step, lane] = batch.state[slot, lane]
        else:
            add_stage_cost(batch)
        if batch.rules.capture_range > 0:
            add_capture(batch)


@vectorised
def _begin(batch: Batch) -> None:
    for slot in range(STATE_SIZE):
        value = batch.start[slot]
        for lane in range(LANES):
            batch.state[slot, lane] = value
    for lane in range(LANES):
        batch.scores[lane] = batch.outcome[lane] = ZERO
        batch.held[OWN, lane], batch.held[OTHER, lane] = batch.start_held[OWN], batch.start_held[OTHER]
    _look(batch)
    for player in range(2):
        for axis in range(3):
            at, braking = player * OPPONENT + axis, HALF / batch.rules.acceleration[player, axis]
            for lane in range(LANES):
                _sweep(batch, player, axis, lane, batch.start[at], batch.start[at + U], braking)


@vectorised
def _look(batch: Batch) -> None:
    for lane in range(LANES):
        x = batch.state[OPPONENT + X, lane] - batch.state[X, lane]
        y = batch.state[OPPONENT + Y, lane] - batch.state[Y, lane]
        batch.range[lane], batch.bearing[lane] = math.sqrt(x * x + y * y + TINY), arctan2(y, x)


@vectorised
def _choose_velocities(batch: Batch, step: int) -> None:
    """Ours follows the plan. The opponent makes for the range that it likes, and for our height."""
    rules, state, controls = batch.rules, batch.state, batch.controls
    speed, height = max(rules.speed[OWN, X], rules.speed[OWN, Y]), rules.high[Z] - rules.low[Z]
    nearest, farthest, coasts = batch.opponent_ranges[0], batch.opponent_ranges[1], batch.opponent_coasts
    change = rules.acceleration[OTHER, X] * batch.dt
    for lane in range(LANES):
        distance = batch.range[lane]
        sight_x = (state[OPPONENT + X, lane] - state[X, lane]) / distance
        sight_y = (state[OPPONENT + Y, lane] - state[Y, lane]) / distance
        along, across = speed * controls[step, ALONG, lane], speed * controls[step, ACROSS, lane]
        climb = state[OPPONENT + Z, lane] - state[Z, lane]
        batch.wanted[OWN, X, lane] = along * sight_x - across * sight_y
        batch.wanted[OWN, Y, lane] = along * sight_y + across * sight_x
        batch.wanted[OWN, Z, lane] = _CLIMB_RATE * (climb + height * controls[step, ABOVE, lane])
        away = change * clamp(_REACTION * (min(max(distance, nearest), farthest) - distance), ONE)
        batch.wanted[OTHER, X, lane] = coasts * state[OPPONENT + U, lane] + away * sight_x
        batch.wanted[OTHER, Y, lane] = coasts * state[OPPONENT + V, lane] + away * sight_y
        batch.wanted[OTHER, Z, lane] = -_CLIMB_RATE * climb


@vectorised
def _move(batch: Batch, player: int, axis: int) -> None:
    """One drone's step along one axis."""
    at, dt, acceleration = player * OPPONENT + axis, batch.dt, batch.rules.acceleration[player, axis]
    low, high = batch.bounds.field[LOW, axis], batch.bounds.field[HIGH, axis]
    change, fastest, braking = acceleration * dt, batch.rules.speed[player, axis], HALF / acceleration
    for lane in range(LANES):
        position, velocity = batch.state[at, lane], batch.state[at + U, lane]
        wanted = clamp(velocity + clamp(batch.wanted[player, axis, lane] - velocity, change), fastest)
        batch.wanted[player, axis, lane] = wanted
        batch.room[lane] = high - position if wanted > ZERO else position - low
    if axis == Z:
        _limit_descent(batch, player)
    else:
        _limit_advance(batch, player, axis)
    delay = batch.bounds.lag + batch.bounds.lurch + dt
    for lane in range(LANES):
        velocity, room = batch.state[at + U, lane], max(batch.room[lane], ZERO)
        allowed = acceleration * (math.sqrt(delay * delay + TWO * room / acceleration) - delay)
        following = velocity + clamp(clamp(batch.wanted[player, axis, lane], allowed) - velocity, change)
        position = batch.state[at, lane] + HALF * (velocity + following) * dt
        batch.state[at, lane], batch.state[at + U, lane] = position, following
        _sweep(batch, player, axis, lane, position, following, braking)


@vectorised
def _sweep(
    batch: Batch, player: int, axis: int, lane: int, position: float, velocity: float, braking: float
) -> None:
    stop = position + velocity * (batch.bounds.lag + batch.bounds.lurch + abs(velocity) * braking)
    batch.low[player, axis, lane], batch.high[player, axis, lane] = min(position, stop), max(position, stop)


@vectorised
def _limit_advance(batch: Batch, player: int, axis: int) -> None:
    """Shortens `room` where the other drone or an obstacle lies ahead."""
    at, other, side, bounds = player * OPPONENT + axis, 1 - player, 1 - axis, batch.bounds
    low, high, separation = batch.low, batch.high, bounds.separation
    for lane in range(LANES):
        position, forward = batch.state[at, lane], batch.wanted[player, axis, lane] > ZERO
        beside = max(
            low[other, side, lane] - high[player, side, lane],
            low[player, side, lane] - high[other, side, lane],
            ZERO,
        )
        needed = math.sqrt(max(separation * separation - beside * beside, ZERO))
        gap = _gap_ahead(position, forward, low[other, axis, lane], high[other, axis, lane]) - needed
        batch.room[lane] = min(batch.room[lane], gap if beside < separation else FAR)
    for box in range(bounds.box_count):
        near, far = bounds.boxes[box, 2 * axis], bounds.boxes[box, 2 * axis + 1]
        left, right, top = (
            bounds.boxes[box, 2 * side],
            bounds.boxes[box, 2 * side + 1],
            bounds.boxes[box, Z_SAFE],
        )
        for lane in range(LANES):
            gap = _gap_ahead(batch.state[at, lane], batch.wanted[player, axis, lane] > ZERO, near, far)
            in_line = (high[player, side, lane] > left) & (low[player, side, lane] < right)
            batch.room[lane] = min(batch.room[lane], gap if in_line & (low[player, Z, lane] < top) else FAR)


@vectorised
def _gap_ahead(position: float, forward: bool, low: float, high: float) -> float:
    """The way to the span from `low` to `high`, or FAR if its middle lies behind."""
    gap = low - position if forward else position - high
    return gap if gap > HALF * (low - high) else FAR


@vectorised
def _limit_descent(batch: Batch, player: int) -> None:
    at, boxes, low, high = player * OPPONENT, batch.bounds.boxes, batch.low, batch.high
    for box in range(batch.bounds.box_count):
        x_low, x_high, y_low, y_high = (
            boxes[box, X_LOW],
            boxes[box, X_HIGH],
            boxes[box, Y_LOW],
            boxes[box, Y_HIGH],
        )
        top = min(boxes[box, Z_SAFE], FAR)
        for lane in range(LANES):
            over = (high[player, X, lane] > x_low) & (low[player, X, lane] < x_high)
            over &= (high[player, Y, lane] > y_low) & (low[player, Y, lane] < y_high)
            gap = batch.state[at + Z, lane] - top
            batch.room[lane] = min(
                batch.room[lane], gap if over & (batch.wanted[player, Z, lane] < ZERO) else FAR
            )


@vectorised
def _turn(batch: Batch, step: int) -> None:
    own_most, other_most = batch.rules.yaw_rate[OWN] * batch.dt, batch.rules.yaw_rate[OTHER] * batch.dt
    faces, spin = batch.opponent_faces, (ONE - batch.opponent_faces) * batch.opponent_spin * batch.dt
    for lane in range(LANES):
        bearing, own, other = batch.bearing[lane], batch.state[YAW, lane], batch.state[OPPONENT + YAW, lane]
        heading = bearing + PI * batch.controls[step, HEADING, lane]
        batch.state[YAW, lane] = own + clamp(wrapped(heading - own), own_most)
        batch.state[OPPONENT + YAW, lane] = (
            other + spin + faces * clamp(wrapped(bearing + PI - other), other_most)
        )
