"""Two emulated drones under the real core and codecs, on the simulated clock."""

import math

from quadgame.drivers.api import Command
from quadgame.drivers.world import Fault
from quadgame.games.api import ARMED, Phase
from quadgame.sim.rig import Rig
from tests.campaign.session import configure

BOTH_LANDED = {"blue": ["landed"], "red": ["landed"]}


class Flight(Rig):
    def __init__(self, blue="qdrone2", red="qdrone2", aim=None, starts=None, rules=None, **emulator):
        planner = {"name": "tests.campaign.planners:Rammer", "aim": aim} if aim else "hover"
        rules = rules or {"flight": {"starts": starts or {}}}
        super().__init__(configure("quad", blue, red, rules, {"rate_hz": 50, **emulator}, planner))
        self.blue, self.red = self.world.airframes.values()
        self.sent = []  # (time, command) to blue
        self.observers.append(self._note)

    def _note(self, now, event, outputs):
        self.sent += [
            (now, output) for output in outputs if type(output) is Command and output.side == "blue"
        ]

    @property
    def fault(self):
        return self.core.supervisor.fault

    @property
    def separation(self):
        return math.dist(self.blue.position[:2], self.red.position[:2])

    def arm(self):
        self.run(3.2)
        assert self.order("arm") == []
        return self

    def play(self, seconds=0.0):
        self.arm().run_until(lambda: self.phase is not Phase.STARTING, 200)
        self.run(seconds)
        assert self.phase is Phase.PLAYING, self.fault
        self.sent.clear()
        return self

    def spoil(self, change, seconds=math.inf):
        """`change` makes blue's pose into what the mocap says; None hides it."""
        end = self.now + seconds

        def tamper(frame):
            poses = frame.poses | ({"blue": change(frame.poses["blue"])} if self.now < end else {})
            return [frame._replace(poses={side: pose for side, pose in poses.items() if pose})]

        self.tamper = tamper

    def suffer(self, kind, for_s=1e9, side="blue"):
        at_s = self.now - self.world.lifted_off_at
        self.world.faults.append(Fault(kind=kind, side=side, at_s=at_s, for_s=for_s))

    def seconds_to_fault(self, limit=30):
        began = self.now
        assert self.run_until(lambda: self.fault, limit)
        return self.now - began

    def outcome(self):
        """Waits for the end, and returns how the flights ended. No offence is allowed."""
        assert self.run_until(lambda: self.phase not in ARMED, 60)
        self.run_until(lambda: self.blue.grounded and self.red.grounded, 5)
        report = self.world.report()
        assert report["offences"] == []
        return report["flights"]
