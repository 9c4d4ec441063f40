"""The position loop that both autopilots share in form, and ArduCopter's shaping of its targets."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from quadgame.drivers.mavlink.emulator.estimator import Estimator

Vector = Sequence[float]
STILL = (0.0, 0.0, 0.0)


class Target(NamedTuple):
    position: Vector
    velocity: Vector = STILL
    acceleration: Vector = STILL
    yaw: float = 0.0
    yaw_rate: float = 0.0


class Gains(NamedTuple):
    """By axis: position to velocity, velocity to acceleration, and the integral of the latter."""

    position: Vector
    velocity: Vector
    integral: Vector
    yaw: float
    most_yaw_rate: float


class PositionLoop:
    def __init__(self, gains: Gains) -> None:
        self._gains, self._integrals = gains, [0.0] * 3

    def steer(self, estimator: Estimator, target: Target, dt: float) -> tuple[list[float], float]:
        """The acceleration and yaw rate to fly. An axis whose target is NaN follows the velocity alone."""
        gains, position, velocity, acceleration = self._gains, estimator.position, estimator.velocity, []
        for axis in range(3):
            error = target.position[axis] - position[axis]
            slow = target.velocity[axis] - velocity[axis]
            slow += 0.0 if math.isnan(error) else gains.position[axis] * error
            self._integrals[axis] = limit(self._integrals[axis] + gains.integral[axis] * slow * dt, 3.0)
            acceleration.append(
                target.acceleration[axis] + gains.velocity[axis] * slow + self._integrals[axis]
            )
        turn = math.remainder(target.yaw - estimator.yaw, math.tau)
        return acceleration, limit(gains.yaw * turn + target.yaw_rate, gains.most_yaw_rate)


class Shaper:
    """A point that chases a target within limits of acceleration and jerk. ArduCopter follows that point."""

    def __init__(self, position: Vector, velocity: Vector, accelerations: Vector, jerk: float) -> None:
        self.position, self.velocity, self.acceleration = list(position), list(velocity), [0.0] * 3
        self._limits, self._jerk = accelerations, jerk

    def chase(self, target: Target, dt: float) -> Target:
        jerk = self._jerk
        for axis, most in enumerate(self._limits):
            self.position[axis] += (self.velocity[axis] + self.acceleration[axis] * dt / 2) * dt
            self.velocity[axis] += self.acceleration[axis] * dt
            slow, error = (
                target.velocity[axis] - self.velocity[axis],
                target.position[axis] - self.position[axis],
            )
            slow += 0.0 if math.isnan(error) else _closing_rate(error, jerk / most / 2, most / 2)
            wanted = limit(_closing_rate(slow, jerk / most, jerk), most) + target.acceleration[axis]
            self.acceleration[axis] += limit(wanted - self.acceleration[axis], jerk * dt)
        return Target(self.position, self.velocity, self.acceleration, target.yaw, target.yaw_rate)


def _closing_rate(error: float, gain: float, braking: float) -> float:
    """In proportion to a small error. For a large one, the rate from which `braking` just stops in time."""
    linear = braking / gain**2
    if abs(error) <= linear:
        return gain * error
    return math.copysign(math.sqrt(braking * (2 * abs(error) - linear)), error)


def limit(value: float, most: float) -> float:
    return most if value > most else -most if value < -most else value
