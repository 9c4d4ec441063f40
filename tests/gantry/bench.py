"""A hockey configuration on the simulated clock, with what the tests ask of its blue robot."""

import math

from quadgame.config.loading import Overrides, load_config
from quadgame.drivers.world import Fault
from quadgame.games.api import Phase
from quadgame.sim.rig import Rig


class Sweeper:
    """Runs from corner to corner at full speed, so that every fault meets a moving mallet."""

    def __init__(self, rules, rng):
        self._back, self._front, self._side = rules.reach
        self._time = 0.0

    def observe(self, state, executed, dt):
        self._time += dt

    def plan(self, state, budget):
        leg = int(self._time / 0.35)
        return (self._back, self._front)[leg // 2 % 2], (self._side, -self._side)[leg % 2]


class Bench(Rig):
    def __init__(self, name, *assignments, real=False, both=False):
        """Red is a person, unless `both` robots sweep. `real` has the core take the table for real."""
        overrides = ["players.blue.planner.name=tests.gantry.bench:Sweeper", *assignments]
        overrides += ["players.red.planner.name=tests.gantry.bench:Sweeper"] * both
        config = load_config(name, Overrides({}, overrides))
        red = config.players["red"].model_copy(update={} if both else {"planner": None, "robot": None})
        config = config.model_copy(update={"players": {**config.players, "red": red}})
        super().__init__(config, real=real)
        self.device, self.codec = self.world.devices["blue"], self.codecs["blue"]
        self.sent = []  # (time, bytes) to blue's robot
        receive = self.device.receive
        self.device.receive = lambda now, data: (self.sent.append((now, data)), receive(now, data))

    def _step(self, end):
        super()._step(min(end, self.now + 0.005))  # replies must not wait for a slow mocap's next frame

    @property
    def mallet(self):
        return tuple(self.world.table.mallets["blue"][:2].tolist())

    @property
    def cause(self):
        return self.core.supervisor.cause

    def sent_since(self, time):
        return b"".join(data for when, data in self.sent if when >= time)

    def speed(self):
        return float(max(abs(self.world.table.mallets["blue"][2:])))

    def play(self):
        """Until the mallet is at speed."""
        self.start()
        assert self.phase is Phase.PLAYING, self.cause
        assert self.run_until(lambda: self.speed() > 0.9 * self.config.rules.top_speed[0], 3)
        return self

    def suffer(self, kind, for_s=None):
        self.world.schedule(Fault(kind=kind, at_s=self.now, for_s=for_s))

    def reaches(self, phase, seconds=6):
        return self.run_until(lambda: self.phase is phase, seconds)

    def travel(self, seconds):
        """The length of the mallet's path over that time."""
        places = [self.mallet]
        self.run_until(lambda: places.append(self.mallet), seconds)
        return sum(map(math.dist, places, places[1:]))

    def top_speed(self, seconds):
        speeds = []
        self.run_until(lambda: speeds.append(self.speed()), seconds)
        return max(speeds)

    def refusal(self, seconds=3):
        self.run(seconds)
        return " ".join(self.order("arm"))
