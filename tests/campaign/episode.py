"""Some faults, injected into a session at one moment, and what came of them."""

import heapq
import math
import random

from quadgame.games.api import ARMED, Phase
from tests.campaign.faults import arming, frames, poses, programs, pucks, robots

_BOTH_GAMES = [
    *(poses.hidden, poses.zeros, poses.not_a_number, poses.frozen, poses.jumped, poses.millimetres),
    *(poses.swapped, poses.glitch, frames.lost_frames, frames.thinned_frames, frames.repeated_frames),
    *(frames.stuck_frame, frames.reordered_frames, frames.late_frames, frames.backlog, frames.wrong_latency),
    *(frames.backlog_stamped_on_arrival, frames.clock_step, frames.restarted_source, frames.dead_bridge),
    *(programs.slow_planner, programs.broken_planner, programs.dead_worker, programs.reload),
    *(programs.internal_error, programs.full_disk, programs.stalled_daemon, programs.pause_in_a_hold),
    *3 * [programs.operator, programs.dead_daemon],
]
# A fault that is listed more often is drawn more often.
FAULTS = {
    "quad": [
        *_BOTH_GAMES,
        *(poses.negated_quaternion, frames.growing_delay, frames.clock_slew, robots.long_stalled_link),
        *2 * [poses.flipped, poses.glitch, poses.stepped, robots.broken_link, robots.stalled_link],
        *2 * [robots.low_battery, robots.draining_battery],
    ],
    "hockey": _BOTH_GAMES + 12 * [robots.gantry_fault] + 2 * pucks.FAULTS,
}
BEFORE_ARMING = [
    *(arming.unreported_delay, arming.wrong_time_unit, arming.noisy_mocap, arming.floor_offset),
    *2 * [arming.outlier_before_arming, arming.miswired, arming.stop_during_start],
]


class Episode:
    def __init__(self, rig, number):
        self.rig, self.random = rig, random.Random(f"episode {number}")
        self.flying = rig.config.game == "quad"
        self.share_logged = 1.0
        self._agenda = []
        self._end = self._end_unless_fault = rig.now

    def duration(self):
        uniform = self.random.uniform
        return self.random.choice([uniform(0.01, 0.2), uniform(0.01, 0.2), uniform(0.2, 0.6), 1.0, math.inf])

    def size(self, least, most):
        """Each order of magnitude is as likely as the next."""
        return least * (most / least) ** self.random.random()

    def direction(self, length):
        """A vector of that length. It is level on a table, and in half of the other cases."""
        rises = self.flying and self.random.random() < 0.5
        vector = [self.random.gauss(0.0, 1.0) * used for used in (1, 1, rises)]
        return [length * value / math.hypot(*vector) for value in vector]

    def driven_side(self):
        return self.random.choice(self.rig.config.lineup.driven)

    def after(self, seconds, action):
        heapq.heappush(self._agenda, (self.rig.now + seconds, self.random.random(), action))

    def lasts(self, seconds):
        """The operator does not stop the game for so long."""
        self._end = max(self._end, self.rig.now + seconds)

    def ends_by_fault(self, seconds):
        """As `lasts`, but only until the daemon reports a fault."""
        self._end_unless_fault = max(self._end_unless_fault, self.rig.now + seconds)

    def run(self, plan=()):
        rig, referee, began_in = self.rig, self.rig.referee, self.rig.phase
        faults = self._draw(plan)
        must_fault = faults[0](self) and len(faults) == 1 and began_in is Phase.PLAYING
        for fault in faults[1:]:
            delay = self.random.uniform(0, 0.8)
            self.after(delay, lambda fault=fault: fault(self))
            self.lasts(delay)
        self._run_until(lambda: self._waited() or (must_fault and referee.fault), 60.0)
        noticed = referee.fault or rig.phase is Phase.HOLDING
        rig.order("stop")
        self._run_until(lambda: rig.phase not in ARMED and rig.now > self._end, 60.0)
        if not referee.guarded and self.random.random() < 0.5:
            rig.order("reset")  # even if a drone is still in the air
        self._run_until(referee.at_rest, 30.0)

        problems = referee.verdict() | set(rig.log.replay(self.share_logged))
        if must_fault and not noticed:
            problems.add("it went unnoticed")
        return {
            "faults": [fault.__name__ for fault in faults],
            "phase": began_in,
            "cause": referee.fault,
            "problems": sorted(problems),
            "excused": sorted(set(referee.excused())),
        }

    def _draw(self, plan):
        known = robots.suited(FAULTS[self.rig.config.game], self.rig)
        ready = self.flying and self.rig.phase is Phase.IDLE and not self.rig.refusals()
        if plan:
            named = {fault.__name__: fault for fault in known + BEFORE_ARMING}
            return [named[self.random.choice(names.split(","))] for names in plan]
        if ready:
            return [self.random.choice(BEFORE_ARMING)]
        return self.random.choices(known, k=self.random.choice([1, 1, 1, 2, 2, 3]))

    def _waited(self):
        rig = self.rig
        over = rig.referee.fault or rig.phase not in ARMED
        return rig.now > self._end + 0.1 and (over or rig.now > self._end_unless_fault)

    def _run_until(self, condition, seconds):
        rig, end = self.rig, self.rig.now + seconds
        while not condition() and rig.now < end:
            due = self._agenda[0][0] if self._agenda else math.inf
            if not rig.run_until(condition, min(due, end) - rig.now) and due <= end:
                heapq.heappop(self._agenda)[-1]()
