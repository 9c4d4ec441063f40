"""The firmware's PID controller, from position down to tilt and thrust (position_controller_pid.c)."""

import math
from collections.abc import Mapping

from quadgame.drivers.crazyflie.emulator.commander import Target
from quadgame.drivers.crazyflie.emulator.estimator import Estimator
from quadgame.drivers.emulation.airframe import Airframe

PERIOD_S = 0.01
MOTORS_OFF = (0.0, 0.0, 0.0, 0.0)

_OVERHEAD = 1.1  # each loop's output may pass its nominal limit by this factor
_TILT_LAG_S = 0.1  # with the airframe's own lag, this stands for an attitude loop with a gain of 6/s
_YAW_GAIN = 6.0  # 1/s
_FULL_THRUST = 65535
_BRUSHED_THRUST_BASE = 36000
_THRUST_CURVE = (12.2, 9.02)  # m/s^2, times the square of the duty and times the duty, at 30 g


def _clip(value: float, limit: float) -> float:
    return -limit if value < -limit else limit if value > limit else value


class Controller:
    def __init__(self, airframe: Airframe, estimator: Estimator, parameters: Mapping[str, float]) -> None:
        self._airframe, self._estimator, self._parameters = airframe, estimator, parameters
        self._duty_scale = _BRUSHED_THRUST_BASE / parameters["posCtlPid.thrustBase"] / _FULL_THRUST
        self.reset()

    def reset(self) -> None:
        self._height_sum = self._forward_sum = self._left_sum = self._climb_sum = 0.0
        self._roll = self._pitch = 0.0

    def step(self, target: Target, level: bool) -> tuple[float, float, float, float]:
        """Returns the airframe's thrust, roll, pitch and yaw rate. With `level` it holds only its height."""
        estimator, gains = self._estimator, self._parameters
        x, y, z = self._airframe.position
        u, v, w = self._airframe.velocity
        (x_error, y_error, z_error), (u_error, v_error, w_error) = (
            estimator.position_error,
            estimator.velocity_error,
        )
        to_x, to_y, to_z = target[0] - x - x_error, target[1] - y - y_error, target[2] - z - z_error
        u, v, w, yaw = u + u_error, v + v_error, w + w_error, estimator.yaw
        cos, sin = math.cos(yaw), math.sin(yaw)

        forward = _clip(
            gains["posCtlPid.xKp"] * (to_x * cos + to_y * sin), gains["posCtlPid.xVelMax"] * _OVERHEAD
        )
        left = _clip(
            gains["posCtlPid.yKp"] * (to_y * cos - to_x * sin), gains["posCtlPid.yVelMax"] * _OVERHEAD
        )
        self._height_sum += to_z * PERIOD_S
        climb = gains["posCtlPid.zKp"] * to_z + gains["posCtlPid.zKi"] * self._height_sum
        climb = _clip(climb, max(gains["posCtlPid.zVelMax"], 0.5) * _OVERHEAD)

        forward, left, climb = forward - (u * cos + v * sin), left - (v * cos - u * sin), climb - w
        self._forward_sum += forward * PERIOD_S
        self._left_sum += left * PERIOD_S
        self._climb_sum += climb * PERIOD_S
        pitch = gains["velCtlPid.vxKp"] * forward + gains["velCtlPid.vxKi"] * self._forward_sum
        roll = -gains["velCtlPid.vyKp"] * left - gains["velCtlPid.vyKi"] * self._left_sum
        lift = _clip(gains["velCtlPid.vzKp"] * climb + gains["velCtlPid.vzKi"] * self._climb_sum, 32.767)
        thrust = max(gains["posCtlPid.thrustBase"] + 1000 * lift, gains["posCtlPid.thrustMin"])

        pitch = 0.0 if level else math.radians(_clip(pitch, gains["posCtlPid.pLimit"]))
        roll = 0.0 if level else math.radians(_clip(roll, gains["posCtlPid.rLimit"]))
        # It is the estimated tilt that follows the command.
        about_x, about_y, _ = estimator.attitude_error
        self._roll += (roll - about_x * cos - about_y * sin - self._roll) * PERIOD_S / _TILT_LAG_S
        self._pitch += (pitch - about_y * cos + about_x * sin - self._pitch) * PERIOD_S / _TILT_LAG_S
        yaw_rate = 0.0 if level else _YAW_GAIN * math.remainder(target[3] - yaw, math.tau)
        duty = min(thrust, _FULL_THRUST) * self._duty_scale
        return (_THRUST_CURVE[0] * duty + _THRUST_CURVE[1]) * duty, self._roll, self._pitch, yaw_rate
