"""Turns targets into short absolute jogs along the mallet's path, at the link's own rate.

A new jog queues behind the old ones, and cancelling is unsafe. So the firmware only ever gets the next few
milliseconds of a path that bends towards the newest target.
"""

import math

from quadgame.drivers.gantry.driver import MalletPath
from quadgame.drivers.mount import MM_PER_M, Mount, Point
from quadgame.games.api import Envelope

LONGEST_JOG_BYTES = len("$J=G53G21X-1234.56Y-1234.56F123456\n")
MAX_BURST_S = 0.02  # of path that is made up after a wait; the rest is dropped
LEAST_JOG_MM = 0.05


class JogStream:
    def __init__(self, envelope: Envelope, period: float, max_queue_s: float) -> None:
        self._path = MalletPath(envelope)
        self.period, self._max_queue_s = period, max_queue_s
        # The feed is a little over the path's speed, so that the machine makes up time lost in corners.
        self._catch_up = max(envelope.acceleration) * period

    def start(self, now: float, mount: Mount, position: Point, feed_scale: float) -> None:
        """Begins the path at rest, at a machine position."""
        self._path.place(mount.to_table(*position))
        self._mount, self._feed_scale = mount, feed_scale
        self._sent = self._mount.to_machine(self._path.x, self._path.y)
        self.due = now - self.period / 2  # between two frames of the same rate, so that jitter is harmless

    def jogs(self, now: float, target: tuple[float, ...], speed: tuple[float, ...], room: int) -> list[bytes]:
        """Returns the lines that are due and fit into `room` bytes.

        Jogs that are overdue are joined in pairs, because an AVR that steps fast parses too few lines. If
        that is not enough, the path waits.
        """
        path, period = self._path, self.period
        lines: list[bytes] = []
        if now - self.due > MAX_BURST_S + period:
            self.due = now - MAX_BURST_S - period / 2
        while self.due <= now and room >= LONGEST_JOG_BYTES:
            for _ in range(2 if self.due + period <= now else 1):
                self.due += period
                path.step(target, speed, period)
            point = self._mount.to_machine(path.x, path.y)
            if math.dist(point, self._sent) >= LEAST_JOG_MM:
                self._sent = point
                # G53 asks for machine coordinates, so no stored offset can shift the move.
                lines.append(b"$J=G53G21X%.2fY%.2fF%d\n" % (*point, self._feed(speed)))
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
            self.due = now + excess

    def _feed(self, limits: tuple[float, ...]) -> float:
        """A jog's feed, in mm/min. Catching up never takes an axis over its speed limit."""
        along_x, along_y = abs(self._path.velocity_x), abs(self._path.velocity_y)
        speed = math.hypot(along_x, along_y)
        feed = speed + self._catch_up
        if along_x * feed > limits[0] * speed:
            feed = limits[0] * speed / along_x
        if along_y * feed > limits[1] * speed:
            feed = limits[1] * speed / along_y
        return 60 * MM_PER_M * self._feed_scale * max(feed, speed) + 1  # rounded up, and never 0
