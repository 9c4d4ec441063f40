"""The shield: the only code that moves a flying drone's reference.

A drone's sweep is the box that holds it and its reference until both have braked to rest. An acceleration
passes if the sweep that it leads to is inside the field, clear of the obstacles and far enough from the other
drone's. Braking only shrinks a sweep, so a safe choice always exists. Where wind or a hand-flown drone has
broken a limit already, the acceleration that mends it fastest wins.
"""

import math
from typing import Any, NamedTuple, cast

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
_TIE = 1e-9  # the score of 1 m/s of change, so that ties go to the choice nearest to the wanted one
_ROUNDED_DOWN = 1 - 1e-12

Bounds = np.record
Vector = tuple[float, float, float]


class _Tick(NamedTuple):
    reference: Array
    measured: Array
    dt: float
    other: Array  # the other drone's sweep
    bounds: Bounds


class _Extent(NamedTuple):
    """A box along one axis."""

    low: float
    high: float
    outside: float  # the field
    gap_squared: float  # to the other drone's sweep


class _Move(NamedTuple):
    """What one next velocity leads to along one axis."""

    velocity: float
    sweep: _Extent
    end: _Extent  # where the drone and its reference come to rest


Moves = tuple[_Move, _Move, _Move]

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


@kernel(forceinline=True)
def _extent(axis: int, low: float, high: float, other: Array, bounds: Bounds) -> _Extent:
    outside = max(0.0, bounds.field[LOW, axis] - low, high - bounds.field[HIGH, axis])
    return _Extent(low, high, outside, max(0.0, other[LOW, axis] - high, low - other[HIGH, axis]) ** 2)


@kernel(forceinline=True)
def _move(axis: int, velocity: float, tick: _Tick) -> _Move:
    reference, measured, dt, other, bounds = tick
    braking_distance = velocity * (bounds.lurch + abs(velocity) / (2 * bounds.acceleration[axis]))
    position = reference[axis] + velocity * dt
    stop = position + braking_distance
    drone_stop = measured[axis] + bounds.lag * measured[U + axis] + velocity * dt + braking_distance
    end_low, end_high = min(stop, drone_stop), max(stop, drone_stop)
    low, high = min(end_low, position, measured[axis]), max(end_high, position, measured[axis])
    sweep, end = _extent(axis, low, high, other, bounds), _extent(axis, end_low, end_high, other, bounds)
    return _Move(velocity, sweep, end)


@kernel(forceinline=True)
def _reachable(axis: int, tick: _Tick) -> tuple[float, float]:
    """The least and the greatest next velocity."""
    reference, _, dt, _, bounds = tick
    now, change, limit = reference[U + axis], bounds.acceleration[axis] * dt, bounds.speed[axis]
    return max(now - change, min(now, -limit)), min(now + change, max(now, limit))


@kernel(forceinline=True)
def _asked(axis: int, wanted: float, tick: _Tick) -> _Move:
    least, greatest = _reachable(axis, tick)
    return _move(axis, clip(wanted, least, greatest), tick)


@kernel(forceinline=True)
def _choices(axis: int, asked: _Move, tick: _Tick) -> tuple[_Move, ...]:
    """It does as asked, brakes, or pushes either way."""
    least, greatest = _reachable(axis, tick)
    return asked, _asked(axis, 0.0, tick), _move(axis, least, tick), _move(axis, greatest, tick)


@kernel(forceinline=True)
def _intrusion(x: _Extent, y: _Extent, z: _Extent, bounds: Bounds) -> float:
    """How far a box reaches past the limits, in weighted metres."""
    fixed = x.outside + y.outside + z.outside
    for index in range(bounds.box_count):
        along_x = min(x.high - bounds.boxes[index, X_LOW], bounds.boxes[index, X_HIGH] - x.low)
        along_y = min(y.high - bounds.boxes[index, Y_LOW], bounds.boxes[index, Y_HIGH] - y.low)
        fixed += max(0.0, min(along_x, along_y, bounds.boxes[index, Z_SAFE] - z.low))
    too_near = max(0.0, bounds.separation - math.sqrt(x.gap_squared + y.gap_squared))
    return float(_FIXED_WEIGHT * fixed + too_near)


@kernel(forceinline=True)
def _risk(x: _Move, y: _Move, z: _Move, bounds: Bounds) -> float:
    """The intrusion of the sweep plus that of its end point, which rewards a retreat at once."""
    return _intrusion(x.sweep, y.sweep, z.sweep, bounds) + _intrusion(x.end, y.end, z.end, bounds)


@kernel(forceinline=True)
def _least_score(move: _Move, asked: _Move) -> float:
    """What one axis adds to the score at least, whatever the others do."""
    outside = move.sweep.outside + move.end.outside
    return _ROUNDED_DOWN * (_FIXED_WEIGHT * outside + _TIE * abs(move.velocity - asked.velocity))


@kernel(forceinline=True)
def _safest(asked: Moves, risk: float, tick: _Tick) -> Moves:
    """The best of all choices. Most are ruled out by a wall, or by a safe one that is nearer to `asked`."""
    xs, ys, zs = _choices(X, asked[X], tick), _choices(Y, asked[Y], tick), _choices(Z, asked[Z], tick)
    best, best_score = (0, 0, 0), risk
    for k in range(4):
        of_z = _least_score(zs[k], zs[0])
        if of_z >= best_score or (k and zs[k].velocity == zs[0].velocity):
            continue
        for j in range(4):
            of_y_and_z = of_z + _least_score(ys[j], ys[0])
            if of_y_and_z >= best_score or (j and ys[j].velocity == ys[0].velocity):
                continue
            for i in range(4):
                x, y, z = xs[i], ys[j], zs[k]
                if of_y_and_z + _least_score(x, xs[0]) >= best_score or (i and x.velocity == xs[0].velocity):
                    continue
                change = abs(x.velocity - xs[0].velocity) + abs(y.velocity - ys[0].velocity)
                score = _risk(x, y, z, tick.bounds) + _TIE * (change + abs(z.velocity - zs[0].velocity))
                if score < best_score:
                    best, best_score = (i, j, k), score
    return xs[best[X]], ys[best[Y]], zs[best[Z]]


@kernel
def steer(
    reference: Array, measured: Array, wanted: Vector, dt: float, boxed: Any, other: Array, sweep: Array
) -> bool:
    """Advance `reference` towards the `wanted` velocity and write its `sweep`. True if it was overridden.

    `boxed` is `bounds.base`: numba finds an array's type in C, but a record's in Python, on every call.
    """
    tick = _Tick(reference, measured, dt, other, boxed[0])
    asked = _asked(X, wanted[X], tick), _asked(Y, wanted[Y], tick), _asked(Z, wanted[Z], tick)
    risk = _risk(asked[X], asked[Y], asked[Z], tick.bounds)
    best, overridden = _safest(asked, risk, tick) if risk else asked, False
    for axis in range(3):
        velocity, extent, _ = best[axis]
        sweep[LOW, axis], sweep[HIGH, axis] = extent.low, extent.high
        reference[U + axis] = velocity
        reference[axis] += velocity * dt
        overridden |= velocity != asked[axis].velocity
    return overridden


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
