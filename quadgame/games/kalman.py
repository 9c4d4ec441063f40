"""The covariance steps of a constant-velocity Kalman filter. All of a body's axes share one covariance."""

from quadgame.compiled import kernel
from quadgame.games.api import Array

POSITION, CROSS, VELOCITY = range(3)  # the slots of a covariance


@kernel
def reset(covariance: Array, position_variance: float, velocity_variance: float) -> None:
    covariance[POSITION], covariance[CROSS], covariance[VELOCITY] = position_variance, 0.0, velocity_variance


@kernel
def predict(covariance: Array, dt: float, added: float) -> None:
    """Moves it on by `dt`. `added` is the variance that the velocity gains, spread over that time."""
    covariance[POSITION] += dt * (2 * covariance[CROSS] + dt * (covariance[VELOCITY] + added / 3))
    covariance[CROSS] += dt * (covariance[VELOCITY] + added / 2)
    covariance[VELOCITY] += added


@kernel
def update(covariance: Array, variance: float) -> tuple[float, float]:
    """Allows for a measured position with this variance. Returns the gains for position and velocity."""
    total = covariance[POSITION] + variance
    position_gain, velocity_gain = covariance[POSITION] / total, covariance[CROSS] / total
    covariance[VELOCITY] -= velocity_gain * covariance[CROSS]
    covariance[CROSS] *= 1 - position_gain
    covariance[POSITION] *= 1 - position_gain
    return position_gain, velocity_gain
