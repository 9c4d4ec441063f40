"""The estimator and position controller of a QDrone's stock onboard model.

Every number is read from Quanser's Simulink models: Commander_Stabilizer_QDrone.mdl for the QDrone 1, and
QD2_DroneStack_PID_2021a.slx for the QDrone 2. None is shared with the driver, so that each checks the other.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from quadgame.drivers.emulation.airframe import Airframe

Four = tuple[float, float, float, float]  # forward, left, up, yaw
Limit = tuple[float, float]  # of a value's first and second derivative


@dataclass(frozen=True)
class StockModel:
    doubles: int  # in a packet
    mass: float  # kg
    trim: float  # N: the thrust that it takes for a hover
    at_trim: float  # N below the trim at which the climb begins
    cut_off: float  # N at which the failsafe stops the motors
    most_thrust: float  # N
    failsafe_ramp: Limit  # of the thrust
    ceiling: float  # m
    flight_limit: Limit  # of the x and y references
    proportional: Four
    integral: Four
    derivative: Four
    low_volts: float


STOCK_MODELS = {
    "qdrone1": StockModel(
        doubles=14,
        mass=1.121,
        trim=11.0,
        at_trim=0.7,
        cut_off=3.5,
        most_thrust=20.44,
        failsafe_ramp=(1.7475, 0.17475),
        ceiling=2.0,
        flight_limit=(0.5, 2.5),
        proportional=(math.pi / 2, math.pi / 2, 35.0, 15.0),
        integral=(0.0, 0.0, 6.0, 0.0),
        derivative=(math.pi / 2, 2 * math.pi / 3, 28.0, 4.0),
        low_volts=10.5,
    ),
    "qdrone2": StockModel(
        doubles=16,
        mass=1.504,
        trim=14.754,
        at_trim=1.467,
        cut_off=7.38,
        most_thrust=43.16,
        failsafe_ramp=(1.7475, 17.475),
        ceiling=2.5,
        flight_limit=(2.0, 10.0),
        proportional=(0.15 * math.pi, 0.15 * math.pi, 31.5, 7.5),
        integral=(0.01, 0.01, 6.0, 0.0),
        derivative=(0.2 * math.pi, 0.2 * math.pi, 28.0, 0.4),
        low_volts=14.0,
    ),
}

_REACH = 2.0  # m, of the x and y references
_MOST_INTEGRAL = (0.195, 0.2475, 11.25, 0.0375)
_MOST_COMMAND = (math.pi / 4, math.pi / 4, 35.0, math.radians(100))
_DIFFERENTIATOR = 50.0  # rad/s, critically damped
_VELOCITY_GAIN, _HEADING_GAIN, _BIAS_GAIN = 4.0, 1.0, 0.1  # of the complementary filters


class Sigmoid:
    """A value that goes to its target as fast as limits on its rate and acceleration allow."""

    def __init__(self) -> None:
        self.value = self.rate = 0.0

    def advance(self, dt: float, target: float, limit: Limit) -> None:
        distance, change = target - self.value, limit[1] * dt
        braking = math.sqrt(change * change / 4 + 2 * limit[1] * abs(distance)) - change / 2
        wanted = math.copysign(min(limit[0], braking, abs(distance) / dt), distance)
        self.rate += clip(wanted - self.rate, change)
        self.value += self.rate * dt


class Controller:
    """Closes the position loop on the pose that it is sent, however old or wrong."""

    def __init__(self, model: StockModel, airframe: Airframe) -> None:
        self.references = [Sigmoid() for _ in range(4)]  # x, y, z, yaw
        self.heading = self._heading_bias = 0.0
        self._model, self._airframe = model, airframe
        self._smoothed, self._differentiated = [0.0] * 3, [0.0] * 3
        self._velocity, self._velocity_bias = [0.0] * 3, [0.0] * 3
        self._integrals = [0.0] * 4
        self._started = False

    @property
    def height_command(self) -> float:
        return min(max(self.references[2].value, 0.0), self._model.ceiling)

    def reset_biases(self) -> None:
        self._heading_bias, self._velocity_bias = 0.0, [0.0] * 3

    def estimate(self, dt: float, measured: Sequence[float]) -> None:
        """Blends the gyroscope and accelerometer with the measured pose."""
        if not self._started:
            self._started, self._smoothed = True, list(measured[:3])
        frame, error = self._airframe, self.heading - measured[3]
        self.heading += (frame.yaw_rate - _HEADING_GAIN * error - self._heading_bias) * dt
        self._heading_bias += _BIAS_GAIN * error * dt
        cos, sin = math.cos(self.heading - frame.yaw), math.sin(self.heading - frame.yaw)
        along_x, along_y, along_z = frame.acceleration
        felt = along_x * cos - along_y * sin, along_x * sin + along_y * cos, along_z
        smoothed, rates = self._smoothed, self._differentiated
        velocity, bias = self._velocity, self._velocity_bias
        for axis in range(3):
            pull = _DIFFERENTIATOR * (measured[axis] - smoothed[axis]) - 2 * rates[axis]
            rates[axis] += _DIFFERENTIATOR * pull * dt
            smoothed[axis] += rates[axis] * dt
            error = velocity[axis] - rates[axis]
            velocity[axis] += (felt[axis] - _VELOCITY_GAIN * error - bias[axis]) * dt
            bias[axis] += _BIAS_GAIN * error * dt

    def control(self, dt: float, measured: Sequence[float]) -> list[float]:
        """Returns pitch, minus roll, thrust beyond the trim, and yaw rate."""
        model, (x, y, _, yaw), (u, v, w) = self._model, self.references, self._velocity
        cos, sin = math.cos(self.heading), math.sin(self.heading)
        to_x, to_y = clip(x.value, _REACH) - measured[0], clip(y.value, _REACH) - measured[1]
        to_z, turn = self.height_command - measured[2], yaw.value - measured[3]
        errors = to_x * cos + to_y * sin, to_y * cos - to_x * sin, to_z, turn
        rates = u * cos + v * sin, v * cos - u * sin, w, self._airframe.yaw_rate
        integrals, commands = self._integrals, []
        for axis, error in enumerate(errors):
            integrals[axis] = clip(integrals[axis] + model.integral[axis] * error * dt, _MOST_INTEGRAL[axis])
            push = model.proportional[axis] * error + integrals[axis] - model.derivative[axis] * rates[axis]
            commands.append(clip(push, _MOST_COMMAND[axis]))
        return commands


def clip(value: float, limit: float) -> float:
    return limit if value > limit else -limit if value < -limit else value
