"""The firmware's Kalman filter, reduced to its errors and fixed gains (kalman_core.c, mm_pose.c)."""

import math
from collections.abc import Sequence

from quadgame.drivers.emulation.airframe import GRAVITY, Airframe

_POSITION_BANDWIDTH = 5.0  # rad/s, fitted to how the real firmware flies on false and late poses
_ATTITUDE_BANDWIDTH = 7.0  # rad/s
_LONGEST_INTERVAL_S = 0.04  # a measurement after a gap counts for no more than this
# What is left after calibration, assumed: the filter has no states for them.
_GYRO_BIAS = (0.004, -0.003, 0.002)  # rad/s
_VERTICAL_BIAS = -0.04  # m/s^2


class Estimator:
    """Each error is the estimate less the truth, in the room's frame."""

    def __init__(self, airframe: Airframe, yaw_fault: bool) -> None:
        self._airframe, self._yaw_fault = airframe, yaw_fault
        self._measured_at = -math.inf
        self.reset((0.0, 0.0, 0.0), 0.0)

    def reset(self, position: Sequence[float], yaw: float) -> None:
        self.position_error = [
            ours - true for ours, true in zip(position, self._airframe.position, strict=True)
        ]
        self.velocity_error = [0.0] * 3
        self.attitude_error = [0.0, 0.0, math.remainder(yaw - self._airframe.yaw, math.tau)]
        self._position_known = False

    def position(self, axis: int) -> float:
        return float(self._airframe.position[axis] + self.position_error[axis])

    @property
    def yaw(self) -> float:
        return math.remainder(self._airframe.yaw + self.attitude_error[2], math.tau)

    def predict(self, dt: float) -> None:
        position, velocity, attitude = self.position_error, self.velocity_error, self.attitude_error
        along_x, along_y, _ = self._airframe.acceleration
        cos, sin = math.cos(attitude[2]), math.sin(attitude[2])
        velocity[0] += (along_x * (cos - 1) - along_y * sin + GRAVITY * math.sin(attitude[1])) * dt
        velocity[1] += (along_y * (cos - 1) + along_x * sin - GRAVITY * math.sin(attitude[0])) * dt
        velocity[2] += _VERTICAL_BIAS * dt
        drifting = not self._airframe.grounded  # the gyro was calibrated at rest
        for axis in range(3):
            position[axis] += velocity[axis] * dt
            attitude[axis] += _GYRO_BIAS[axis] * dt * drifting

    def measure(self, now: float, position: Sequence[float], quaternion: Sequence[float] = ()) -> None:
        interval, self._measured_at = min(now - self._measured_at, _LONGEST_INTERVAL_S), now
        residual = [position[axis] - self.position(axis) for axis in range(3)]
        if (
            not self._position_known
        ):  # after a reset its variance is so large that it takes the first as it is
            self.position_error = [
                error + step for error, step in zip(self.position_error, residual, strict=True)
            ]
            self._position_known = True
            return
        gain = _POSITION_BANDWIDTH * interval
        for axis in range(3):
            self.position_error[axis] += 2 * gain * residual[axis]
            self.velocity_error[axis] += 2 * gain * _POSITION_BANDWIDTH * residual[axis]
        if quaternion:
            self._measure_attitude(_ATTITUDE_BANDWIDTH * interval, *quaternion)
        else:  # the tilt shows in how the position drifts
            tilt_gain = gain * _POSITION_BANDWIDTH**2 / GRAVITY / 4
            self.attitude_error[0] -= tilt_gain * residual[1]
            self.attitude_error[1] += tilt_gain * residual[0]

    def _measure_attitude(self, gain: float, x: float, y: float, z: float, w: float) -> None:
        frame, error = self._airframe, self.attitude_error
        roll = math.atan2(2 * (w * x + y * z), 1 - 2 * (x * x + y * y)) - frame.roll
        pitch = math.asin(max(-1.0, min(1.0, 2 * (w * y - z * x)))) - frame.pitch
        yaw = math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))
        cos, sin = math.cos(frame.yaw), math.sin(frame.yaw)
        about_x, about_y = roll * cos - pitch * sin - error[0], roll * sin + pitch * cos - error[1]
        if self._yaw_fault:
            # Before 2025.12 the residual was taken in the body's frame and applied in the room's.
            # Beyond 90 degrees of yaw, that makes the error grow.
            about_x, about_y = about_x * cos + about_y * sin, about_y * cos - about_x * sin
        error[0] += gain * about_x
        error[1] += gain * about_y
        error[2] += gain * math.remainder(yaw - self.yaw, math.tau)
