"""An autopilot's estimator, modelled by its error: inertial sensors that poses keep in check."""

import math
from collections.abc import Sequence

from quadgame.drivers.emulation.airframe import Airframe

# m/s^2 of sensor error that it has not learnt. It gives about twice the drift of ArduCopter's simulator.
_BIAS = (0.024, -0.018, 0.01)
_COASTING_S = 0.2
_YAW_GAIN, _BAROMETER_GAIN = 2.0, 0.5  # 1/s


class Estimator:
    def __init__(self, airframe: Airframe, bandwidth: float, gate: float, reset_s: float) -> None:
        """It rejects poses that are over `gate` metres off, and jumps to them after `reset_s` of that."""
        self._airframe, self._bandwidth, self._gate, self._reset_s = airframe, bandwidth, gate, reset_s
        self.error = [-value for value in airframe.position]  # it starts at its own origin, facing north
        self._velocity_error, self._yaw_error = [0.0] * 3, -airframe.yaw
        self.fused_at = -math.inf
        self.drift = 0.0  # m/s by which vibration leads it away from poses that it still accepts
        self.drifted = 0.0

    @property
    def position(self) -> list[float]:
        (x, y, z), (off_x, off_y, off_z) = self._airframe.position, self.error
        return [x + off_x, y + off_y, z + off_z]

    @property
    def velocity(self) -> list[float]:
        (u, v, w), (off_u, off_v, off_w) = self._airframe.velocity, self._velocity_error
        return [u + off_u, v + off_v, w + off_w]

    @property
    def yaw(self) -> float:
        return math.remainder(self._airframe.yaw + self._yaw_error, math.tau)

    def predict(self, now: float, dt: float) -> None:
        self.drifted = self.drifted + self.drift * dt if self.drift else 0.0
        if self._airframe.grounded:  # both know when they are at rest
            self._velocity_error = [0.0] * 3
            return
        # With a wrong heading, it turns what its accelerometers feel the wrong way.
        along_x, along_y, _ = self._airframe.acceleration
        cos, sin = math.cos(self._yaw_error) - 1, math.sin(self._yaw_error)
        misread = along_x * cos - along_y * sin, along_x * sin + along_y * cos, 0.0
        coasting = now - self.fused_at > _COASTING_S
        if coasting:  # the barometer keeps its rate of climb true
            self._velocity_error[2] -= _BAROMETER_GAIN * self._velocity_error[2] * dt
        for axis in range(3):
            self._velocity_error[axis] += (misread[axis] + coasting * _BIAS[axis]) * dt
            self.error[axis] += self._velocity_error[axis] * dt

    def fuse(self, now: float, position: Sequence[float], yaw: float) -> None:
        (x, y, z), since = self.position, now - self.fused_at
        surprises = position[0] + self.drifted - x, position[1] - y, position[2] - z
        turn = math.remainder(yaw - self.yaw, math.tau)
        if since > self._reset_s:
            self.error = [error + surprise for error, surprise in zip(self.error, surprises, strict=True)]
            self._yaw_error += turn
        elif math.hypot(*surprises) <= self._gate:
            dt = min(since, 0.1)
            for axis in range(3):
                self.error[axis] += 1.4 * self._bandwidth * surprises[axis] * dt
                self._velocity_error[axis] += self._bandwidth**2 * surprises[axis] * dt
            self._yaw_error += _YAW_GAIN * turn * dt
        else:
            return
        self.fused_at = now
