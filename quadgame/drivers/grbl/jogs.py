"""Turns targets into short absolute jogs along the mallet's path, at the link's own rate.

A new jog queues behind the old ones, and cancelling is slow. So the firmware only ever gets the next few
milliseconds of a path that bends towards the newest target.
"""

import math

from quadgame.drivers.gantry.driver import MalletPath
from quadgame.drivers.mount import MM_PER_M, Mount, Point
from quadgame.games.api import Envelope

LONGEST_JOG_BYTES = len("$J=G90G21X-1234.56Y-1234.56F123456\n")
MAX_BURST_S = 0.02  # of path that is made up after a wait; the rest is dropped
LEAST_JOG_MM = 0.05


class JogStream:
    def __init__(self, envelope: Envelope, period: float, max_queue_s: float) -> None:
        self._path = MalletPath(envelope)
        self.period, self._max_queue_s = period, max_queue_s
        # A feed is a jog's top speed. At the path's own, time lost in ramps and corners is never made up.
        self._catch_up = max(envelope.acceleration) * period

    def start(self, now: float, mount: Mount, position: Point, work_offset: Point) -> None:
        """Begin at rest, at a machine position. Jogs are in work coordinates."""
        self._path.place(mount.to_table(*position))
        origin = mount.origin_mm
        self._mount = Mount(mount.axes, (origin[0] - work_offset[0], origin[1] - work_offset[1]))
        self._sent = self._mount.to_machine(self._path.x, self._path.y)
        self._due = now - self.period / 2  # between two frames of the same rate, so that jitter is harmless

    def jogs(self, now: float, target: tuple[float, ...], speed: tuple[float, ...], room: int) -> list[bytes]:
        """The lines that are due, `room` at most. With no room the path waits, so nothing piles up."""
        path, period = self._path, self.period
        lines: list[bytes] = []
        if now - self._due > MAX_BURST_S + period:
            self._due = now - MAX_BURST_S - period / 2
        while self._due <= now and len(lines) < room:
            self._due += period
            path.step(target, speed, period)
            point = self._mount.to_machine(path.x, path.y)
            if math.dist(point, self._sent) >= LEAST_JOG_MM:
                self._sent = point
                lines.append(b"$J=G90G21X%.2fY%.2fF%d\n" % (*point, self._feed(speed)))
        return lines

    def could_pile_up(self, planner_blocks: int) -> bool:
        """Whether the planner holds more than the limit. If not, a full one simply withholds its `ok`."""
        return planner_blocks * self.period > self._max_queue_s

    def queued(self, now: float, blocks: int) -> None:
        """The firmware holds this many jogs: wait out what is over the limit."""
        if (excess := blocks * self.period - self._max_queue_s) > 0:
            self._due = now + excess

    def _feed(self, limits: tuple[float, ...]) -> float:
        """A jog's feed, in mm/min. Catching up never takes an axis over its speed limit."""
        along_x, along_y = abs(self._path.velocity_x), abs(self._path.velocity_y)
        speed = math.hypot(along_x, along_y)
        feed = speed + self._catch_up
        if along_x * feed > limits[0] * speed:
            feed = limits[0] * speed / along_x
        if along_y * feed > limits[1] * speed:
            feed = limits[1] * speed / along_y
        return 60 * MM_PER_M * (feed if feed > speed else speed) + 1  # rounded up, and never 0
