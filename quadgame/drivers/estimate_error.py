"""How far a drone's onboard estimate lies from the mocap's pose."""

import math
from collections.abc import Sequence

_SMOOTHING_S = 0.2  # so that one noisy pose decides nothing


class EstimateError:
    def __init__(self) -> None:
        self.distance = self.heading = math.inf  # m and rad; infinite until the first comparison
        self._compared_at = -math.inf

    def compare(self, now: float, estimate: Sequence[float], measured: Sequence[float]) -> None:
        """Both are x, y, z and yaw."""
        distance = math.dist(estimate[:3], measured[:3])
        turn = estimate[3] - measured[3]
        heading = abs(math.remainder(turn, math.tau)) if math.isfinite(turn) else math.inf
        kept, self._compared_at = math.exp((self._compared_at - now) / _SMOOTHING_S), now
        if math.isfinite(self.distance + self.heading):
            distance += kept * (self.distance - distance)
            heading += kept * (self.heading - heading)
        self.distance, self.heading = distance, heading

    def within(self, distance: float, heading: float) -> bool:
        return self.distance <= distance and self.heading <= heading
