"""A Kalman filter for one disc. Its error may be greater along the last push than across it."""

import numpy as np

from quadgame.compiled import kernel
from quadgame.games import kalman
from quadgame.games.hockey.layout import VX, VY, X, Y
from quadgame.games.hockey.records import Disc, Record, store

ALONG, _ACROSS = range(2)  # the covariances, by their direction to the heading
FILTER = np.dtype([("disc", "f8", 4), ("heading", "f8", 2), ("covariances", "f8", (2, 3)), ("seen_at", "f8")])


@kernel
def restart(body: Record, time: float, disc: Disc, variance: float, speed_deviation: float) -> None:
    store(body.disc, disc)
    body.heading[X], body.heading[Y], body.seen_at = 1.0, 0.0, time
    for axis in (ALONG, _ACROSS):
        kalman.reset(body.covariances[axis], variance, speed_deviation**2)


@kernel
def _innovation(body: Record, x: float, y: float) -> tuple[float, float]:
    """How far a measured position lies from the filter's, along its heading and across it."""
    x, y = x - body.disc[X], y - body.disc[Y]
    return x * body.heading[X] + y * body.heading[Y], y * body.heading[X] - x * body.heading[Y]


@kernel
def squared_innovation(body: Record, x: float, y: float, variance: float) -> float:
    total = 0.0
    for axis, error in enumerate(_innovation(body, x, y)):
        total += error * error / (body.covariances[axis, kalman.POSITION] + variance)
    return total


@kernel
def correct(body: Record, time: float, x: float, y: float, variance: float) -> None:
    unit_x, unit_y = body.heading[X], body.heading[Y]
    for axis, error in enumerate(_innovation(body, x, y)):
        position_gain, velocity_gain = kalman.update(body.covariances[axis], variance)
        body.disc[X] += position_gain * error * unit_x
        body.disc[Y] += position_gain * error * unit_y
        body.disc[VX] += velocity_gain * error * unit_x
        body.disc[VY] += velocity_gain * error * unit_y
        unit_x, unit_y = -unit_y, unit_x
    body.seen_at = time


@kernel
def predict_errors(body: Record, dt: float, along: float, across: float) -> None:
    """Moves the covariances on by `dt`, in which the velocity gains these variances."""
    kalman.predict(body.covariances[ALONG], dt, along)
    kalman.predict(body.covariances[_ACROSS], dt, across)


@kernel
def forget_heading(body: Record) -> None:
    """Takes the greater covariance for both directions, because the puck turns."""
    for slot in range(3):
        body.covariances[_ACROSS, slot] = body.covariances[ALONG, slot]
