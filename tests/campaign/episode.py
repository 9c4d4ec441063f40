"""Some faults, let loose on a session at one moment, and what came of them."""

import heapq
import math
import random

from quadgame.games.api import ARMED, Phase
from tests.campaign.faults import FAULTS


class Episode:
    def __init__(self, rig, number):
        self.rig, self.random = rig, random.Random(f"episode {number}")
        self.flying = rig.config.game == "quad"
        self.share_logged = 1.0
        self._agenda, self._end = [], rig.now

    def duration(self):
        uniform = self.random.uniform
        return self.random.choice([uniform(0.01, 0.2), uniform(0.01, 0.2), uniform(0.2, 0.6), 1.0, math.inf])

    def driven_side(self):
        return self.random.choice(self.rig.config.lineup.driven)

    def after(self, seconds, action):
        heapq.heappush(self._agenda, (self.rig.now + seconds, self.random.random(), action))

    def lasts(self, seconds):
        self._end = max(self._end, self.rig.now + seconds)

    def run(self, plan=()):
        rig, began_in = self.rig, self.rig.phase
        faults = self.random.choices(FAULTS[rig.config.game], k=self.random.choice([1, 1, 1, 2, 2, 3]))
        if plan:
            named = {fault.__name__: fault for fault in FAULTS[rig.config.game]}
            faults = [named[self.random.choice(names.split(","))] for names in plan]
        must_fault = faults[0](self) and len(faults) == 1 and began_in is Phase.PLAYING
        for fault in faults[1:]:
            delay = self.random.uniform(0, 0.8)
            self.after(delay, lambda fault=fault: fault(self))
            self.lasts(delay)
        self._run_until(lambda: rig.now > self._end + 0.1 or (must_fault and rig.referee.fault), 10.0)
        noticed = bool(rig.referee.fault)
        rig.order("stop")
        self._run_until(lambda: rig.phase not in ARMED and rig.now > self._end, 60.0)
        self._run_until(rig.referee.at_rest, 15.0)

        problems = rig.referee.verdict() | set(rig.log.replay(self.share_logged))
        if must_fault and not noticed:
            problems.add("it went unnoticed")
        return {
            "faults": [fault.__name__ for fault in faults],
            "phase": began_in,
            "problems": sorted(problems),
            "excused": sorted(set(rig.referee.excused())),
        }

    def _run_until(self, condition, seconds):
        rig, end = self.rig, self.rig.now + seconds
        while not condition() and rig.now < end:
            due = self._agenda[0][0] if self._agenda else math.inf
            if not rig.run_until(condition, min(due, end) - rig.now) and due <= end:
                heapq.heappop(self._agenda)[-1]()
