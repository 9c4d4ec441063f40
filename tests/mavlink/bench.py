"""The codec and one emulated autopilot on a simulated clock, with no game round them."""

from quadgame.drivers.api import Command
from quadgame.drivers.emulation.airframe import Airframe
from quadgame.drivers.mavlink.battery import Battery
from quadgame.drivers.mavlink.channel import Channel
from quadgame.drivers.mavlink.codec import MavlinkCodec
from quadgame.drivers.mavlink.emulator.arducopter import EmulatedArduCopter
from quadgame.drivers.mavlink.emulator.px4 import EmulatedPx4
from quadgame.games.api import Mode, Phase

EMULATORS = {"arducopter": EmulatedArduCopter, "px4": EmulatedPx4}
STEP_S = 0.0125


class Bench:
    def __init__(self, firmware, cells=4, system=1):
        self.frame = Airframe(1.0, -0.5, 2.5)
        self.drone = EMULATORS[firmware](self.frame, system, cells)
        self.codec = MavlinkCodec(1, Battery(4, 3.5), 0.25)
        self.now, self.mode = 0.0, Mode.OFF
        self.target, self.velocity = [1.0, -0.5, 0.0, 2.5], [0.0] * 4
        self.see = lambda pose: pose
        self.up = self.down = lambda data: data  # what the link makes of the bytes, each way
        self.sent, self._tap = [], Channel(1, 1)

    @property
    def phase(self):
        return self.codec.status.phase

    @property
    def reason(self):
        return self.codec.status.reason

    def run(self, seconds, until=lambda: False):
        end, frame = self.now + seconds, self.frame
        while self.now < end and not until():
            for _ in range(2):
                self.now += STEP_S / 2
                self.drone.advance(self.now, STEP_S / 2)
            self.codec.receive(self.now, self.down(self.drone.transmit(self.now)))
            self.target = [at + rate * STEP_S for at, rate in zip(self.target, self.velocity, strict=True)]
            pose = self.see((*frame.position, frame.roll, frame.pitch, frame.yaw))
            orders = self.mode, tuple(self.target), tuple(self.velocity), pose, False, pose is not None
            data = self.codec.command(self.now, Command("blue", 0, Phase.IDLE, "safety", *orders))
            self.sent += self._tap.parse(data)
            self.drone.receive(self.now, self.up(data))
        return until()

    def reaches(self, phase, seconds=10):
        assert self.run(seconds, lambda: self.phase == phase), self.codec.status
        return self

    def arm(self):
        self.reaches("ready")
        self.mode, self.target = Mode.RUN, [*self.frame.position[:2], 0.8, self.frame.yaw]
        return self.reaches("starting")

    def fly(self):
        self.arm().reaches("active").run(3)
        return self

    def land(self):
        self.mode, self.velocity = Mode.LAND, [0.0, 0.0, -0.2, 0.0]
        self.reaches("not_ready", 15)
        assert self.frame.grounded and not self.drone.armed
        self.mode, self.velocity = Mode.OFF, [0.0] * 4
        return self

    def commands(self):
        return [message.command for message in self.sent if message.get_type() == "COMMAND_LONG"]
