"""A quadrotor under its attitude loop: a point mass whose thrust and tilt lag behind their commands."""

import math
from collections.abc import Sequence

from quadgame.drivers.mocap.quaternions import Quaternion, from_euler_xyz

GRAVITY = 9.81

_TILT_LAG_S, _THRUST_LAG_S, _YAW_LAG_S = 0.06, 0.02, 0.05
_DRAG = 0.2  # 1/s
_STIFFNESS, _DAMPING, _YAW_GAIN = 6.0, 4.5, 8.0  # of `follow`: 1/s^2, 1/s, 1/s


class Airframe:
    def __init__(self, x: float, y: float, yaw: float) -> None:
        self.position, self.velocity, self.acceleration = [x, y, 0.0], [0.0] * 3, [0.0] * 3
        self.roll, self.pitch, self.yaw = 0.0, 0.0, yaw
        self.wind: Sequence[float] = (0.0, 0.0, 0.0)  # m/s^2
        self.yaw_strength = 1.0
        self._thrust = self.yaw_rate = 0.0

    @property
    def grounded(self) -> bool:
        return self.position[2] <= 0

    def advance(self, dt: float, thrust: float, roll: float, pitch: float, yaw_rate: float) -> None:
        """Advance under these commands to the attitude loop. `thrust` is per kilogram."""
        self._thrust += (thrust - self._thrust) * dt / _THRUST_LAG_S
        if self.grounded and self._thrust <= GRAVITY:
            self.position[2], self.roll, self.pitch, self.yaw_rate = 0.0, 0.0, 0.0, 0.0
            self.velocity, self.acceleration = [0.0] * 3, [0.0] * 3
            return
        self.roll += (roll - self.roll) * dt / _TILT_LAG_S
        self.pitch += (pitch - self.pitch) * dt / _TILT_LAG_S
        self.yaw_rate += (self.yaw_strength * yaw_rate - self.yaw_rate) * dt / _YAW_LAG_S
        self.yaw += self.yaw_rate * dt
        forward, left = math.sin(self.pitch) * math.cos(self.roll), -math.sin(self.roll)
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        pull = (
            self._thrust * (forward * cos - left * sin),
            self._thrust * (forward * sin + left * cos),
            self._thrust * math.cos(self.pitch) * math.cos(self.roll) - GRAVITY,
        )
        for axis in range(3):
            self.acceleration[axis] = pull[axis] + self.wind[axis] - _DRAG * self.velocity[axis]
            self.velocity[axis] += self.acceleration[axis] * dt
            self.position[axis] += self.velocity[axis] * dt
        self.position[2] = max(self.position[2], 0.0)

    def follow(self, dt: float, target: Sequence[float], velocity: Sequence[float]) -> None:
        """Advance under a plain position loop, towards a target (x, y, z, yaw) that moves at `velocity`."""
        along_x, along_y, along_z = (
            _STIFFNESS * (target[axis] - self.position[axis])
            + _DAMPING * (velocity[axis] - self.velocity[axis])
            for axis in range(3)
        )
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        roll, pitch = (along_x * sin - along_y * cos) / GRAVITY, (along_x * cos + along_y * sin) / GRAVITY
        self.advance(dt, GRAVITY + along_z, roll, pitch, _YAW_GAIN * (target[3] - self.yaw))


def quaternion(roll: float, pitch: float, yaw: float) -> Quaternion:
    """From Euler ZYX angles; x, y, z, w."""
    x, y, z, w = from_euler_xyz(-roll, -pitch, -yaw)  # the inverse rotation
    return -x, -y, -z, w
