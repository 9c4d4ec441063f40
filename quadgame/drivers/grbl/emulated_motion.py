"""GRBL's motion, in millimetres and seconds: the planner's blocks, and the step segments cut from them.

Its lag comes from here. The planner must be able to stop at the end of what is queued, and what has been
cut into segments can no longer be sped up.
"""

import math
from collections import deque
from dataclasses import dataclass

from quadgame.drivers.mount import Point

SEGMENT_S = 0.01  # at most; a segment also ends with its block
_TINY = 1e-9


@dataclass(slots=True)
class _Block:
    direction: Point
    length: float  # still to be cut
    feed: float
    acceleration: float
    entry_speed: float  # the most that the corner allows


@dataclass(slots=True)
class _Segment:
    direction: Point
    speed: float
    duration: float


class Motion:
    def __init__(
        self, max_speed: Point, acceleration: Point, junction_deviation: float, segments: int
    ) -> None:
        self._most_segments = segments
        self._max_speed, self._acceleration, self._deviation = max_speed, acceleration, junction_deviation
        self.blocks: deque[_Block] = deque()
        self._segments: deque[_Segment] = deque()
        self.halt((0.0, 0.0))

    @property
    def moving(self) -> bool:
        return bool(self.blocks or self._segments)

    @property
    def speed(self) -> float:
        return self._segments[0].speed if self._segments else 0.0

    def ends_within(self, seconds: float) -> bool:
        """Whether the last step comes that soon."""
        return not self.blocks and sum(segment.duration for segment in self._segments) < seconds

    def halt(self, position: Point) -> None:
        """Ends the steps at once, and sets the position."""
        self.blocks.clear()
        self._segments.clear()
        self.position = self.end = position
        self._cut_speed = 0.0  # at the end of the last segment
        self.cancelling = False

    def queue(self, target: Point, feed: float) -> None:
        if (length := math.dist(target, self.end)) < _TINY:
            return
        direction = (target[0] - self.end[0]) / length, (target[1] - self.end[1]) / length
        feed, entry_speed = min(feed, _along(self._max_speed, direction)), 0.0
        if self.blocks:
            last = self.blocks[-1]
            entry_speed = min(feed, last.feed, self._corner_speed(last.direction, direction))
        self.blocks.append(
            _Block(direction, length, feed, _along(self._acceleration, direction), entry_speed)
        )
        self.end = target

    def advance(self, duration: float) -> Point:
        """Runs the segments for this long, and returns how far each motor turned."""
        x_mm = y_mm = 0.0
        while duration > 0:
            while self.blocks and len(self._segments) < self._most_segments:
                self._cut()
            if not self._segments:
                break
            segment = self._segments[0]
            spent = min(duration, segment.duration)
            x_mm += segment.direction[0] * segment.speed * spent
            y_mm += segment.direction[1] * segment.speed * spent
            duration, segment.duration = duration - spent, segment.duration - spent
            if segment.duration <= 0:
                self._segments.popleft()
        self.position = self.position[0] + x_mm, self.position[1] + y_mm
        if not self.moving:
            self.halt(self.position if self.cancelling else self.end)
        return x_mm, y_mm

    def _corner_speed(self, before: Point, after: Point) -> float:
        """The top speed through a corner: that on an arc which misses it by the junction deviation."""
        turn = after[0] - before[0], after[1] - before[1]
        if (size := math.hypot(*turn)) < 1e-4:
            return math.inf
        sine = math.sqrt(max(0.0, 1 - size * size / 4))  # of half the inner angle
        acceleration = _along(self._acceleration, (turn[0] / size, turn[1] / size))
        return math.sqrt(acceleration * self._deviation * sine / (1 - sine))

    def _exit_speed(self) -> float:
        """The top speed at the end of the first block, from which the machine can stop within the queue."""
        speed = 0.0
        for block in list(self.blocks)[:0:-1]:
            speed = min(block.entry_speed, math.sqrt(speed * speed + 2 * block.acceleration * block.length))
        return speed

    def _cut(self) -> None:
        """Takes one segment off the first block's trapezoid."""
        block, start = self.blocks[0], self._cut_speed
        rate, span = block.acceleration, 2 * block.acceleration * block.length
        end = 0.0 if self.cancelling else min(self._exit_speed(), math.sqrt(start * start + span))
        end = max(end, math.sqrt(max(0.0, start * start - span)))
        peak = start if self.cancelling else min(block.feed, math.sqrt((start**2 + end**2 + span) / 2))
        peak = max(peak, start, end)
        cruise = (
            0.0 if self.cancelling else max(0.0, span + start**2 + end**2 - 2 * peak**2) / (2 * rate * peak)
        )
        phases = (((peak - start) / rate, rate), (cruise, 0.0), ((peak - end) / rate, -rate))
        speed, length, duration = start, 0.0, 0.0
        for phase_s, acceleration in phases:
            spent = min(phase_s, SEGMENT_S - duration)
            length += (speed + acceleration * spent / 2) * spent
            speed, duration = speed + acceleration * spent, duration + spent
        if duration > 0:
            self._segments.append(_Segment(block.direction, length / duration, duration))
        block.length -= length
        self._cut_speed = max(speed, 0.0)
        if self.cancelling and speed < 1e-6:
            self.blocks.clear()
        elif block.length < _TINY:
            self.blocks.popleft()


def _along(limits: Point, direction: Point) -> float:
    """The greatest speed or acceleration in this direction that keeps each axis within its limit."""
    return min(limits[0] / (abs(direction[0]) + _TINY), limits[1] / (abs(direction[1]) + _TINY))
