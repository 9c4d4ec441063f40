"""Where a gantry's mallet is meant to be. Each axis chases its target within its speed and acceleration.

The core and the planners work out the same path from their orders, as a trail. Orders that change in every
frame never let two paths meet again, so this one takes the trail's very steps, whatever the robot's own rate.
"""

import math
from typing import NamedTuple

from quadgame.games.api import Envelope
from quadgame.games.hockey.motion import LONGEST_GAP, LONGEST_STEP, step_axis


class PathPoint(NamedTuple):
    x: float
    y: float
    velocity_x: float = 0.0
    velocity_y: float = 0.0


class MalletPath:
    def __init__(self, envelope: Envelope, now: float, position: tuple[float, ...]) -> None:
        """Begins at rest."""
        self._acceleration = envelope.acceleration
        self._time, self._point = now, PathPoint(*position)
        self._target = position
        self.speed: tuple[float, ...] = (0.0, 0.0)  # the limit in force on each axis

    def order(self, now: float, target: tuple[float, ...], speed: tuple[float, ...]) -> None:
        """Heads for the target from now on. A speed of zero brakes."""
        self._time, self._point = max(self._time, now), self.at(now)
        self._target, self.speed = target, speed

    def wait(self, seconds: float) -> None:
        """Puts the rest of the path off, for a robot that could not be sent it in time."""
        self._time += seconds

    def at(self, time: float) -> PathPoint:
        """Where the order in force leads by then."""
        gap = min(time - self._time, LONGEST_GAP)
        (x, y, vx, vy), (ax, ay), steps = self._point, self._acceleration, math.ceil(gap / LONGEST_STEP)
        for _ in range(steps):
            x, vx = step_axis(x, vx, self._target[0], self.speed[0], ax, gap / steps)
            y, vy = step_axis(y, vy, self._target[1], self.speed[1], ay, gap / steps)
        return PathPoint(x, y, vx, vy)

    def resting_place(self, point: PathPoint) -> tuple[float, float]:
        """Where braking from that point would end."""
        (x, y, vx, vy), (ax, ay) = point, self._acceleration
        return x + vx * abs(vx) / (2 * ax), y + vy * abs(vy) / (2 * ay)
