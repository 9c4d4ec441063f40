"""Turns targets into short absolute jogs along the mallet's path, at the link's own rate.

A new jog queues behind the old ones, and cancelling is unsafe. So the firmware only ever gets the next few
milliseconds of a path that bends towards the newest target.
"""

import math
from collections import deque

from quadgame.drivers.gantry.path import MalletPath, PathPoint
from quadgame.drivers.grbl.machine import Machine
from quadgame.drivers.mount import MM_PER_M, Point
from quadgame.games.api import Envelope
from quadgame.games.hockey.motion import CATCH_UP

LONGEST_JOG_BYTES = len("$J=G53G21X-1234.56Y-1234.56F123456\n")
MAX_BURST_S = 0.02  # of path that is made up after a wait; the rest is put off
LEAST_JOG_MM = 0.05


class JogStream:
    def __init__(self, envelope: Envelope, period: float, max_queue_s: float) -> None:
        self._envelope = envelope
        self.period, self._max_queue_s = period, max_queue_s
        self._catch_up = CATCH_UP * max(envelope.acceleration) * period

    def start(self, now: float, machine: Machine, position: Point) -> None:
        """Begins the path at rest, at a machine position."""
        self._machine, self._mount, self._feed_scale = machine, machine.mount, machine.feed_scale
        self.path = MalletPath(self._envelope, now, self._mount.to_table(*position))
        self._sent = position
        self._unsent: deque[PathPoint] = deque()  # one for each period that has come
        self._sent_ahead = False  # the next period's point has gone already
        self.due = now - self.period / 2  # between two frames of the same rate, so that jitter is harmless

    def order(self, now: float, target: tuple[float, ...], speed: tuple[float, ...]) -> None:
        self._limit_backlog(now)
        self.path.order(now, target, speed)

    def jogs(self, now: float, room: int) -> list[bytes]:
        """Returns the lines that are due and fit into `room` bytes."""
        self._limit_backlog(now)
        while self.due <= now:
            if not self._sent_ahead:
                self._unsent.append(self._next_point())
            self.due, self._sent_ahead = self.due + self.period, False
        lines: list[bytes] = []
        while self._unsent and room >= LONGEST_JOG_BYTES:
            end = self._next_end()
            point = self._mount.to_machine(end.x, end.y)
            if math.dist(point, self._sent) >= LEAST_JOG_MM:
                self._sent = point
                # G53 asks for machine coordinates, so no stored offset can shift the move.
                lines.append(b"$J=G53G21X%.2fY%.2fF%d\n" % (*point, self._feed(end)))
                room -= len(lines[-1])
        return lines

    def dropped(self) -> None:
        """Notes that the firmware refused a jog. The next is then sent even if the path has come to rest."""
        self._sent = (math.inf, math.inf)

    def could_pile_up(self, planner_blocks: int) -> bool:
        """Whether the firmware can queue more than `max_queue_s`. If not, its `ok` limits the queue."""
        return planner_blocks * self.period > self._max_queue_s

    def queued(self, now: float, blocks: int) -> None:
        """Takes the number of jogs in the firmware's planner, and delays the next by any excess."""
        if (excess := blocks * self.period - self._max_queue_s) > 0:
            self._wait(max(now + excess - self.due, 0.0))

    def _wait(self, seconds: float) -> None:
        self.due += seconds
        self.path.wait(seconds)

    def _limit_backlog(self, now: float) -> None:
        backlog = len(self._unsent) + math.floor((now - self.due) / self.period)
        if (excess := backlog - math.ceil(MAX_BURST_S / self.period)) > 0:
            self._wait(excess * self.period)

    def _next_point(self) -> PathPoint:
        """A period after the frame at which it is due."""
        return self.path.at(self.due + 1.5 * self.period)

    def _next_end(self) -> PathPoint:
        """Where the next jog ends. Periods that have waited are joined in pairs.

        An AVR that steps fast parses too few lines, and would slow down just as the mallet strikes. So a fast
        period is joined to the next before that is due.
        """
        end = self._unsent.popleft()
        if self._unsent:
            return self._unsent.popleft()
        if self._machine.parses_within(self.period, (abs(end.velocity_x), abs(end.velocity_y))):
            return end
        self._sent_ahead = True
        return self._next_point()

    def _feed(self, end: PathPoint) -> float:
        """A jog's feed, in mm/min. Catching up never takes an axis over its speed limit."""
        along_x, along_y, limits = abs(end.velocity_x), abs(end.velocity_y), self.path.speed
        speed = math.hypot(along_x, along_y)
        feed = speed + self._catch_up
        if along_x * feed > limits[0] * speed:
            feed = limits[0] * speed / along_x
        if along_y * feed > limits[1] * speed:
            feed = limits[1] * speed / along_y
        return 60 * MM_PER_M * self._feed_scale * max(feed, speed) + 1  # rounded up, and never 0
