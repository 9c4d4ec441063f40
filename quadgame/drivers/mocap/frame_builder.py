"""Makes frames of poses that come one body at a time, as in VRPN and ROS. It reads no clock."""

import math
from collections.abc import Sequence

from quadgame.drivers.mocap.api import Capture
from quadgame.drivers.mocap.timing import BurstGuard

SAME_FRAME_S = 0.002  # the bodies of one frame are sent, and stamped, within this time
_EXPECTED_S = 0.1  # a body that has been silent for longer is not waited for
_TOPIC_SUFFIXES = ("pose", "pose_stamped", "odom", "odometry", "point", "transform")


def body_of(topic: str) -> str:
    """The body that a ROS topic is about: `blue` for /vrpn_mocap/blue/pose."""
    return next((part for part in reversed(topic.split("/")) if part not in _TOPIC_SUFFIXES), "")


class FrameBuilder:
    """A frame is complete when every body that is expected has come, or SAME_FRAME_S after its first."""

    def __init__(self) -> None:
        self.due = math.inf  # when the open frame must go out as it is
        self._bodies: dict[str, Sequence[float]] = {}
        self._heard: dict[str, tuple[float, float]] = {}  # by body: its last arrival and stamp
        self._number, self._stamp, self._time = 0, 0.0, -math.inf
        self._complete: Capture | None = None
        self._guard = BurstGuard()

    def add(self, now: float, name: str, stamp: float, pose: Sequence[float]) -> None:
        """`stamp` is the sender's time in seconds, or 0 if it gives none."""
        if stamp and stamp == self._heard.get(name, (0.0, 0.0))[1]:
            return  # the same message again
        if name in self._bodies:
            self._close(now)
        if not self._bodies:
            self.due, self._stamp = now + SAME_FRAME_S, stamp
        self._bodies[name], self._heard[name] = pose, (now, stamp)

    def take(self, now: float) -> Capture | None:
        """The newest complete frame since the last call."""
        if self._bodies and len(self._bodies) < len(self._heard):
            self._heard = {name: heard for name, heard in self._heard.items() if now - heard[0] < _EXPECTED_S}
        if self._bodies and (now >= self.due or len(self._bodies) >= len(self._heard)):
            self._close(now)
        complete, self._complete = self._complete, None
        return complete

    def _close(self, now: float) -> None:
        time = self._stamp or now
        if 0 <= self._time - time < SAME_FRAME_S:  # stragglers of the last frame, which must not look stale
            time = self._time + 1e-6
        self._number, self._time = self._number + 1, time
        fresh = self._stamp or self._guard.fresh(now)
        self._complete = Capture(self._number, time, list(self._bodies.items())) if fresh else None
        self._bodies, self.due = {}, math.inf
