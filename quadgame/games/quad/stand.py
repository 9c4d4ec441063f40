"""The floor height and yaw count that a flight takes over from where the drone stood before it."""

import math

FLOOR_HEIGHT = 0.05  # m; a drone that is armed below this stands on the floor

_MEMORY_S = 1.0  # a heading must last this long before the yaw is counted from it
_SLACK = 0.2  # rad past half a turn, so that a drone that faces backwards keeps its count


class Stand:
    """The floor's height, and the whole turns to add to the yaw that the drone is sent.

    A drone filters the yaw that it is sent, so that yaw must not step by a whole turn: not at `arm`, and not
    when a rigid body flips and flips back. When the drone's controller restarts, it is counted from 0 again.
    """

    def __init__(self, floor: float = 0.0, yaw_shift: float = 0.0, heading: float = 0.0) -> None:
        self.floor, self.yaw_shift, self._heading = floor, yaw_shift, heading
        self._seen_at = math.inf

    def snapshot(self) -> tuple[float, float, float]:
        """The arguments of an equal `Stand`."""
        return self.floor, self.yaw_shift, self._heading

    def see(self, now: float, yaw: float) -> None:
        """Call while the drone is down."""
        self.yaw_shift = math.tau * round((self._heading - yaw) / math.tau)
        share = min(max(now - self._seen_at, 0.01) / _MEMORY_S, 1.0)
        self._heading += (yaw + self.yaw_shift - self._heading) * share
        self._seen_at = now

    def forget_turns(self) -> None:
        if abs(self._heading) > math.pi + _SLACK:
            self._heading = math.remainder(self._heading, math.tau)
