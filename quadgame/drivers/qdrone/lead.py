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
        self._integrated = 0.0, 0.0, 0.0  # m: forward, left, up
        self._last: tuple[float, Sequence[float]] | None = None

    def desired(
        self, now: float, pose: Sequence[float], target: Sequence[float], velocity: Sequence[float]
    ) -> tuple[float, float, float]:
        cos, sin = math.cos(pose[5]), math.sin(pose[5])
        forward_s, left_s, up_s = self._leads
        forward, left, up = self._integrate(now, pose, cos, sin)
        forward = forward_s * (velocity[0] * cos + velocity[1] * sin) - forward
        left = left_s * (velocity[1] * cos - velocity[0] * sin) - left
        highest = pose[2] + _MOST_RISE
        z = min(target[2], highest) + up_s * velocity[2] - up
        if pose[2] < GROUND_CHECK_HEIGHT + 0.02:
            z = min(z, highest)
        return target[0] + forward * cos - left * sin, target[1] + forward * sin + left * cos, z

    def _integrate(self, now: float, pose: Sequence[float], cos: float, sin: float) -> Sequence[float]:
        then, before = self._last or (now, pose)
        self._last = now, pose
        dt, along_x, along_y = now - then, pose[0] - before[0], pose[1] - before[1]
        (forward_s, left_s, up_s), (level, vertical) = self._leads, self._rates
        forward, left, up = self._integrated
        self._integrated = (
            forward + level * (forward_s * (along_x * cos + along_y * sin) - forward * dt),
            left + level * (left_s * (along_y * cos - along_x * sin) - left * dt),
            up + vertical * (up_s * (pose[2] - before[2]) - up * dt),
        )
        return self._integrated
