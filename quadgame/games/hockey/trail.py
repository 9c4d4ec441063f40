"""A mallet's trail: the path that its orders give with no lag. The real mallet runs it one lag later."""

import math

import numpy as np

from quadgame.compiled import kernel
from quadgame.games.hockey.layout import X, Y
from quadgame.games.hockey.motion import LONGEST_GAP, LONGEST_STEP
from quadgame.games.hockey.physics import Order, drive
from quadgame.games.hockey.records import Disc, Record, clamp, load, norm, store

_LENGTH = 256

TRAIL = np.dtype([("count", "i8"), ("times", "f8", _LENGTH), ("mallets", "f8", (_LENGTH, 4))])


@kernel
def restart(trail: Record, time: float, mallet: Disc) -> None:
    trail.count, trail.times[0] = 1, time
    store(trail.mallets[0], mallet)


@kernel
def newest(trail: Record) -> Disc:
    return load(trail.mallets[(trail.count - 1) % _LENGTH])


@kernel
def continued(trail: Record, physics: Record, order: Order, time: float) -> Disc:
    """Where `order` takes the trail's newest mallet by `time`."""
    gap = min(time - trail.times[(trail.count - 1) % _LENGTH], LONGEST_GAP)
    mallet, steps = newest(trail), math.ceil(gap / LONGEST_STEP)
    for _ in range(steps):
        mallet = drive(physics, mallet, order, gap / steps)
    return mallet


@kernel
def extend(trail: Record, physics: Record, order: Order, time: float) -> None:
    """Continues the trail up to `time`, under `order`."""
    if time > trail.times[(trail.count - 1) % _LENGTH]:
        mallet = continued(trail, physics, order, time)
        trail.times[trail.count % _LENGTH] = time
        store(trail.mallets[trail.count % _LENGTH], mallet)
        trail.count += 1


@kernel
def _last_before(trail: Record, time: float) -> int:
    entry: int = trail.count - 1
    while entry > max(trail.count - _LENGTH, 0) and trail.times[entry % _LENGTH] > time:
        entry -= 1
    return entry


@kernel
def mallet_at(trail: Record, time: float) -> Disc:
    entry = _last_before(trail, time)
    first, second = entry % _LENGTH, min(entry + 1, trail.count - 1) % _LENGTH
    share = clamp((time - trail.times[first]) / (trail.times[second] - trail.times[first] + 1e-12), 0.0, 1.0)
    early, late = load(trail.mallets[first]), load(trail.mallets[second])
    return Disc(
        early.x + share * (late.x - early.x),
        early.y + share * (late.y - early.y),
        early.vx + share * (late.vx - early.vx),
        early.vy + share * (late.vy - early.vy),
    )


@kernel
def distance_from(trail: Record, since: float, x: float, y: float) -> float:
    """From a point to the nearest part of the trail after `since`."""
    nearest = math.inf
    for entry in range(_last_before(trail, since), trail.count):
        mallet = trail.mallets[entry % _LENGTH]
        nearest = min(nearest, norm(mallet[X] - x, mallet[Y] - y))
    return nearest
