"""Turns a moving target into the desired pose that makes a QDrone follow it without lag."""

import math
from collections.abc import Sequence

from quadgame.drivers.qdrone.models import GROUND_CHECK_HEIGHT, QDroneModel

_MOST_RISE = 0.15  # m above the drone. It sets the speed of the climb, and stays under the ground check


class Lead:
    """The onboard PID loop takes no velocity, so the desired pose is put ahead of the target.

    The loop's integrator takes that lead for an error, and would carry the drone past the end of each move:
    by a sixth of the move, in height. So the integrator's share is computed here, and subtracted.
    """

    def __init__(self, model: QDroneModel, lead_s: float, lead_z_s: float) -> None:
        self._leads = model.forward_share * lead_s, lead_s, lead_z_s
        self._rates = model.integral_rates
        self.integrated = 0.0, 0.0, 0.0  # m: forward, left, up
        self._last: tuple[float, ...] = ()  # the time and place of the last pose

    def desired(
        self, now: float, pose: Sequence[float], target: Sequence[float], velocity: Sequence[float]
    ) -> tuple[float, float, float]:
        x, y, z, yaw = pose[0], pose[1], pose[2], pose[5]
        cos, sin = math.cos(yaw), math.sin(yaw)
        (forward_s, left_s, up_s), (level, vertical) = self._leads, self._rates
        then, last_x, last_y, last_z = self._last or (now, x, y, z)
        self._last = now, x, y, z
        dt, along_x, along_y = now - then, x - last_x, y - last_y
        forward, left, up = self.integrated
        forward += level * (forward_s * (along_x * cos + along_y * sin) - forward * dt)
        left += level * (left_s * (along_y * cos - along_x * sin) - left * dt)
        up += vertical * (up_s * (z - last_z) - up * dt)
        self.integrated = forward, left, up

        forward = forward_s * (velocity[0] * cos + velocity[1] * sin) - forward
        left = left_s * (velocity[1] * cos - velocity[0] * sin) - left
        highest = z + _MOST_RISE
        height = (target[2] if target[2] < highest else highest) + up_s * velocity[2] - up
        if height > highest and z < GROUND_CHECK_HEIGHT + 0.02:
            height = highest
        return target[0] + forward * cos - left * sin, target[1] + forward * sin + left * cos, height
