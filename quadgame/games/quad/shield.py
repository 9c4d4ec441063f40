"""The shield: the only code that moves a flying drone's reference.

A drone's sweep is the box that holds it and its reference until both have braked to rest. An acceleration
passes if the sweep that it leads to is inside the field, clear of the obstacles and far enough from the other
drone's. Braking only shrinks a sweep, so a safe choice always exists. Where wind or a hand-flown drone has
broken a limit already, the acceleration that mends it fastest wins.
"""

import math
from typing import Any, cast

import numpy as np

from quadgame.compiled import kernel
from quadgame.games.api import Array
from quadgame.games.quad.constants import X_HIGH, X_LOW, Y_HIGH, Y_LOW, Z_SAFE
from quadgame.games.quad.dynamics import clip
from quadgame.games.quad.layout import U, X, Y, Z
from quadgame.games.quad.profile import DroneProfile
from quadgame.games.quad.rules import MAX_OBSTACLES, QuadRules

LOW, HIGH = 0, 1  # the rows of a box

_FIXED_WEIGHT = 10.0  # when squeezed, give way to the other drone rather than to a wall

Bounds = np.record
Vector = tuple[float, float, float]
Span = tuple[float, float, float, float]  # least and greatest of the sweep, then of where it ends

_LAYOUT = np.dtype(
    (
        np.record,
        [
            ("acceleration", float, (3,)),
            ("speed", float, (3,)),
            ("field", float, (2, 3)),
            ("box_count", int),
            ("boxes", float, (MAX_OBSTACLES, 5)),  # the keep-out boxes, as in the game's constants
            ("separation", float),
            ("lag", float),
            ("lurch", float),
        ],
    )
)


def bounds_for(rules: QuadRules, drone: DroneProfile) -> Bounds:
    """The limits of `drone` when it plays blue, with the margins applied."""
    margin, envelope = rules.flight.margin, rules.envelope("blue")
    inset = np.array([margin, margin, drone.height_error])
    boxes, count = np.zeros((MAX_OBSTACLES, 5)), len(rules.obstacles)
    growth = np.array([-margin, margin, -margin, margin, drone.height_error])
    boxes[:count] = np.reshape(rules.keep_outs(), (-1, 5)) + growth
    values = (
        envelope.acceleration,
        envelope.speed,
        [envelope.low + inset, envelope.high - inset],
        count,
        boxes,
        rules.flight.separation + margin,
        rules.flight.lag_s,
        drone.lurch_s,
    )
    return cast(Bounds, np.array([values], _LAYOUT)[0])


@kernel
def _span(axis: int, velocity: float, reference: Array, measured: Array, dt: float, bounds: Bounds) -> Span:
    braking_distance = velocity * (bounds.lurch + abs(velocity) / (2 * bounds.acceleration[axis]))
    position = reference[axis] + velocity * dt
    stop = position + braking_distance
    drone_stop = measured[axis] + bounds.lag * measured[U + axis] + velocity * dt + braking_distance
    end_low, end_high = min(stop, drone_stop), max(stop, drone_stop)
    return min(end_low, position, measured[axis]), max(end_high, position, measured[axis]), end_low, end_high


@kernel
def _intrusion(low: Vector, high: Vector, other: Array, bounds: Bounds) -> float:
    """How far a box reaches past the limits, in weighted metres."""
    fixed, gap_squared = 0.0, 0.0
    for axis in range(3):
        fixed += max(0.0, bounds.field[LOW, axis] - low[axis], high[axis] - bounds.field[HIGH, axis])
    for index in range(bounds.box_count):
        along_x = min(high[X] - bounds.boxes[index, X_LOW], bounds.boxes[index, X_HIGH] - low[X])
        along_y = min(high[Y] - bounds.boxes[index, Y_LOW], bounds.boxes[index, Y_HIGH] - low[Y])
        fixed += max(0.0, min(along_x, along_y, bounds.boxes[index, Z_SAFE] - low[Z]))
    for axis in range(2):
        gap_squared += max(0.0, other[LOW, axis] - high[axis], low[axis] - other[HIGH, axis]) ** 2
    too_near = max(0.0, bounds.separation - math.sqrt(gap_squared))
    return float(_FIXED_WEIGHT * fixed + too_near)


@kernel
def _risk(along_x: Span, along_y: Span, along_z: Span, other: Array, bounds: Bounds) -> float:
    """The intrusion of the sweep plus that of its end point, which rewards a retreat at once."""
    low, high, end_low, end_high = (
        (along_x[0], along_y[0], along_z[0]),
        (along_x[1], along_y[1], along_z[1]),
        (along_x[2], along_y[2], along_z[2]),
        (along_x[3], along_y[3], along_z[3]),
    )
    return _intrusion(low, high, other, bounds) + _intrusion(end_low, end_high, other, bounds)


@kernel
def _choices(axis: int, wanted: float, reference: Array, dt: float, bounds: Bounds) -> Span:
    """The next velocity if it does as asked, brakes, or pushes either way."""
    now, change, limit = reference[U + axis], bounds.acceleration[axis] * dt, bounds.speed[axis]
    least, greatest = max(now - change, min(now, -limit)), min(now + change, max(now, limit))
    return clip(wanted, least, greatest), clip(0.0, least, greatest), least, greatest


@kernel
def steer(
    reference: Array, measured: Array, wanted: Vector, dt: float, boxed: Any, other: Array, sweep: Array
) -> bool:
    """Advance `reference` towards the `wanted` velocity and write its `sweep`. True if it was overridden.

    `boxed` is `bounds.base`: numba finds an array's type in C, but a record's in Python, on every call.
    """
    bounds = boxed[0]
    us = _choices(X, wanted[X], reference, dt, bounds)
    vs = _choices(Y, wanted[Y], reference, dt, bounds)
    ws = _choices(Z, wanted[Z], reference, dt, bounds)
    best, least_score = (us[0], vs[0], ws[0]), math.inf
    for candidate in range(4**3):
        u, v, w = us[candidate % 4], vs[candidate // 4 % 4], ws[candidate // 16]
        risk = _risk(
            _span(X, u, reference, measured, dt, bounds),
            _span(Y, v, reference, measured, dt, bounds),
            _span(Z, w, reference, measured, dt, bounds),
            other,
            bounds,
        )
        score = risk + 1e-9 * (abs(u - us[0]) + abs(v - vs[0]) + abs(w - ws[0]))  # ties go to the wanted one
        if score < least_score:
            best, least_score = (u, v, w), score
        if score == 0:
            break
    for axis in range(3):
        sweep[LOW, axis], sweep[HIGH, axis], _, _ = _span(axis, best[axis], reference, measured, dt, bounds)
        reference[U + axis] = best[axis]
        reference[axis] += best[axis] * dt
    return best != (us[0], vs[0], ws[0])


@kernel
def extend_sweep(measured: Array, seconds: float, sweep: Array) -> None:
    """Grow `sweep` to hold the drone, and the place that its present velocity takes it to in `seconds`."""
    for axis in range(3):
        ahead = measured[axis] + measured[U + axis] * seconds
        sweep[LOW, axis] = min(sweep[LOW, axis], measured[axis], ahead)
        sweep[HIGH, axis] = max(sweep[HIGH, axis], measured[axis], ahead)


@kernel
def free_sweep(measured: Array, bounds: Bounds, sweep: Array) -> None:
    """The sweep of a drone that follows no reference of ours."""
    for axis in range(3):
        sweep[LOW, axis] = sweep[HIGH, axis] = measured[axis]
    extend_sweep(measured, bounds.lag + bounds.speed[X] / bounds.acceleration[X], sweep)
