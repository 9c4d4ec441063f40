"""Any robot that has no driver here: its commands are published over ZeroMQ, one per frame."""

from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

import msgpack
from pydantic import Field

from quadgame.drivers.api import Codec, Command, RobotSettings, RobotStatus
from quadgame.drivers.emulation.airframe import Airframe
from quadgame.drivers.emulation.api import DRONE_FAULTS, Device, FaultEffect, Mallet
from quadgame.drivers.links.publisher import PublisherLink
from quadgame.drivers.zmq_robot.emulator import EmulatedZmqDrone, EmulatedZmqGantry
from quadgame.games.api import DroneEnvelope, Envelope, Mode, Profile, RobotPhase

_READY, _ACTIVE = RobotStatus(RobotPhase.READY), RobotStatus(RobotPhase.ACTIVE)


class ZmqRobotSettings(RobotSettings):
    bind: Annotated[str, Field(pattern=r"^(tcp://.+:(\d+|\*)|ipc://.+)$")]

    games = ("quad", "hockey")
    faults: ClassVar = {"quad": DRONE_FAULTS, "hockey": {"jam": FaultEffect()}}

    @property
    def profile(self) -> Profile:
        return Profile(name="zmq robot", needs_poses=False)

    def claims(self) -> dict[str, str]:
        if self.bind.startswith("ipc"):
            return {"bind": self.bind}
        port = self.bind.rpartition(":")[2]
        return {} if port in ("*", "0") else {"bind": f"TCP port {port}"}

    def mocked(self, folder: Path, side: str) -> Self:
        return self.model_copy(update={"bind": f"ipc://{folder / side}"})

    def codec(self, envelope: Envelope) -> "ZmqRobot":
        return ZmqRobot("velocity" if isinstance(envelope, DroneEnvelope) else "speed")

    def emulator(self, body: Airframe | Mallet, options: Any) -> Device:
        return EmulatedZmqDrone(body) if isinstance(body, Airframe) else EmulatedZmqGantry(body)

    def link(self) -> PublisherLink:
        return PublisherLink(self.bind)


class ZmqRobot(Codec):
    def __init__(self, velocity_key: str) -> None:
        self.status, self._velocity_key, self._packer = _READY, velocity_key, msgpack.Packer()

    def command(self, now: float, command: Command) -> bytes:
        self.status = _READY if command.mode is Mode.OFF or command.mode is Mode.ESTOP else _ACTIVE
        message: bytes = self._packer.pack(
            {
                "frame": command.frame,
                "state": command.state,
                "source": command.source,
                "mode": command.mode,
                "target": command.target,
                self._velocity_key: command.velocity,
            }
        )
        return message
