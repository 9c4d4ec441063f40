"""Cuts a puck's path into straight pieces, and finds the impacts between them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from quadgame.games.api import Array
from quadgame.lab.calibrate.sources import Trace

LEAST_SPEED = 0.2  # m/s, of a moving puck, and of an impact's change of velocity

_WINDOW_S, _LEAST_FRAMES = 0.05, 5
_CLOCK_JITTER = 0.001  # s by which a frame's time may be off
_LEAST_NOISE = 0.0001  # m
_ARC_S = 0.8  # the longest piece for one parabola

Mask = NDArray[np.bool_]


class WindowFits(NamedTuple):
    """A line through every window of `size` frames, by the window's first frame."""

    size: int
    times: Array  # the window's middle
    points: Array
    velocities: Array
    straight: Mask  # it holds no impact, gap or outlier
    noise: float  # of one coordinate of a moving puck

    def tolerance(self, speed: Any) -> Any:
        return 2 * self.noise + _CLOCK_JITTER * speed


class Impacts(NamedTuple):
    times: Array
    points: Array
    before: Array  # velocities
    after: Array

    def only(self, chosen: Mask) -> "Impacts":
        return Impacts(*(column[chosen] for column in self))


def length(vectors: Array) -> Array:
    return np.hypot(vectors[:, 0], vectors[:, 1])


def dot(first: Array, second: Array) -> Array:
    products: Array = (first * second).sum(axis=1)
    return products


def fit_lines(trace: Trace, period: float) -> WindowFits:
    size = min(max(_LEAST_FRAMES, round(_WINDOW_S / period)), len(trace.times))
    times, points = (sliding_window_view(column, size, axis=0) for column in trace)
    offsets = (times - times.mean(axis=1, keepdims=True))[:, None]
    middles = points.mean(axis=2)
    velocities = (points * offsets).sum(axis=2) / (offsets**2).sum(axis=2)
    misses = points - middles[..., None] - velocities[..., None] * offsets
    scatter, speeds = np.sqrt((misses**2).sum(axis=(1, 2)) / (2 * size - 4)), length(velocities)
    moving = scatter[speeds > LEAST_SPEED]
    noise = max(float(np.median(moving)) if len(moving) else 0.0, _LEAST_NOISE)
    straight = np.ptp(times, axis=1) < 2 * size * period
    lines = WindowFits(size, times.mean(axis=1), middles, velocities, straight, noise)
    straight &= scatter < lines.tolerance(speeds)
    return lines


def find_impacts(trace: Trace, lines: WindowFits) -> Impacts:
    """Where the lines before and after a frame meet, nearer to that frame than to any other."""
    frames = np.arange(lines.size, len(trace.times) - lines.size)
    early, late = frames - lines.size, frames + 1
    before, after, times = lines.velocities[early], lines.velocities[late], trace.times[frames]
    arriving = lines.points[early] + before * (times - lines.times[early])[:, None]
    leaving = lines.points[late] + after * (times - lines.times[late])[:, None]
    change, apart = after - before, leaving - arriving
    wait = -dot(apart, change) / (dot(change, change) + 1e-12)
    found = (
        lines.straight[early]
        & lines.straight[late]
        & (length(change) > LEAST_SPEED)
        & (length(apart + change * wait[:, None]) < 2 * lines.tolerance(length(before) + length(after)))
        & (2 * wait > trace.times[frames - 1] - times)
        & (2 * wait <= trace.times[frames + 1] - times)
        & (lines.times[late] - lines.times[early] < 6 * _WINDOW_S)
    )
    found[1:] &= ~found[:-1]  # one that falls between two frames may be claimed by both
    return Impacts(times + wait, arriving + before * wait[:, None], before, after).only(found)


def decay_rates(trace: Trace, lines: WindowFits, impacts: Impacts) -> tuple[Array, Array]:
    """For each free flight: the share of its speed that the puck loses in a second, and a weight."""
    free = lines.straight & (length(lines.velocities) > LEAST_SPEED)
    for frame in np.searchsorted(trace.times, impacts.times):
        free[max(frame - lines.size, 0) : frame + 1] = False
    rates, weights = [], []
    for first, end in np.flatnonzero(np.diff(free, prepend=False, append=False)).reshape(-1, 2):
        frames = np.arange(first + 1, end + lines.size - 2)
        if len(frames) < 3 * lines.size:
            continue
        for arc in np.array_split(frames, int(np.ptp(trace.times[frames]) / _ARC_S) + 1):
            if len(arc) < _LEAST_FRAMES:
                continue
            times = trace.times[arc] - trace.times[arc].mean()
            (bend, velocity, _), squares, *_ = np.polyfit(times, trace.points[arc], 2, full=True)
            if np.sqrt(squares.mean() / len(arc)) < lines.tolerance(np.hypot(*velocity)):
                rates.append(-2 * bend @ velocity / (velocity @ velocity))
                weights.append(velocity @ velocity * np.ptp(times) ** 5)
    return np.array(rates), np.array(weights)
