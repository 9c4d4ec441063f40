"""A robot driver with its emulator, for a drone that holds its own position and speaks JSON lines over TCP.

robot: {driver: json_drone, listen: "0.0.0.0:19000", peer: 192.168.2.20}
"""

import json
from typing import ClassVar

from quadgame.drivers.api import Codec, RobotSettings, RobotStatus
from quadgame.drivers.emulation.api import EmulatedDrone, FaultEffect
from quadgame.drivers.links.tcp import TcpLink
from quadgame.games.api import Mode, RobotPhase
from quadgame.games.quad.profile import DroneProfile

ABSENT = RobotStatus(RobotPhase.NOT_READY, "not connected; switch it on")


class JsonDroneSettings(RobotSettings):
    listen: str
    peer: str

    games = ("quad",)
    faults: ClassVar = {"quad": {"link_down": FaultEffect()}}

    @property
    def profile(self):
        return DroneProfile(name="JSON drone", needs_poses=False, size=(0.2, 0.2), ceiling=2.0, speed=1.0)

    def claims(self):
        return {"listen": self.listen}

    def mocked(self, folder, side):
        return self.model_copy(update={"listen": "127.0.0.1:0", "peer": "127.0.0.1"})

    def codec(self, envelope):
        return JsonDrone()

    def link(self):
        return TcpLink(self.listen, self.peer)

    def emulator(self, body, options):
        return EmulatedJsonDrone(body)


class JsonDrone(Codec):
    """Sends a line for each setpoint. The drone answers each with its battery's voltage."""

    status, connected, unread = ABSENT, False, b""

    def opened(self, now):
        self.connected, self.unread = True, b""

    def closed(self, now, reason):
        lost = RobotStatus(RobotPhase.LOST, f"its link broke ({reason})")
        armed = self.status.phase in (RobotPhase.ACTIVE, RobotPhase.LOST)
        self.connected, self.status = False, lost if armed else ABSENT

    def receive(self, now, data):
        *lines, self.unread = (self.unread + data).split(b"\n")
        if lines and lines[-1].startswith(b"{"):  # the guardian may begin in the middle of a line
            self.telemetry = {"battery_v": round(json.loads(lines[-1])["volts"], 1)}
        return b""

    def command(self, now, command):
        setpoint = command.drone
        if setpoint.mode in (Mode.OFF, Mode.ESTOP):
            self.status = RobotStatus(RobotPhase.READY) if self.connected else ABSENT
        elif self.connected and self.status.phase is not RobotPhase.LOST:
            self.status = RobotStatus(RobotPhase.ACTIVE)
        line = json.dumps({"mode": setpoint.mode, "target": setpoint.target, "velocity": setpoint.velocity})
        return line.encode() + b"\n"


class EmulatedJsonDrone(EmulatedDrone):
    order, unread, reply = None, b"", b""

    def receive(self, now, data):
        *lines, self.unread = (self.unread + data).split(b"\n")
        if lines:
            self.order, self.commanded_at = json.loads(lines[-1]), now
            self.reply = json.dumps({"volts": 7.0 + self.charge_s / 400}).encode() + b"\n"

    def transmit(self, now):
        reply, self.reply = self.reply, b""
        return reply

    def advance(self, now, dt):
        if self.order and self.order["mode"] not in ("off", "estop"):
            self.airframe.follow(dt, self.order["target"], self.order["velocity"])
        else:
            self.airframe.advance(dt, thrust=0.0, roll=0.0, pitch=0.0, yaw_rate=0.0)
            if self.order and self.airframe.position[2] > 0.06:
                self.failure = "e-stop" if self.order["mode"] == "estop" else "disarmed in the air"
