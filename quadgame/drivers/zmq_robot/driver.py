"""Any robot that has no driver here: its commands are published over ZeroMQ, one per frame."""

import math
from pathlib import Path
from typing import Annotated, ClassVar, Self

import msgpack
import zmq
from pydantic import Field

from quadgame.drivers.api import Command, LinkListener, RobotSettings, RobotStatus
from quadgame.errors import InputError
from quadgame.games.api import Envelope, Mode, RobotPhase

_READY, _ACTIVE = RobotStatus(RobotPhase.READY), RobotStatus(RobotPhase.ACTIVE)


class ZmqRobotSettings(RobotSettings):
    bind: Annotated[str, Field(pattern=r"^(tcp://.+:(\d+|\*)|ipc://.+)$")]

    games: ClassVar[tuple[str, ...]] = ("quad", "hockey")
    self_flying: ClassVar[bool] = True

    def claims(self) -> dict[str, str]:
        if self.bind.startswith("ipc"):
            return {"bind": self.bind}
        port = self.bind.rpartition(":")[2]
        return {} if port in ("*", "0") else {"bind": f"TCP port {port}"}

    def mocked(self, folder: Path, side: str) -> Self:
        return self.model_copy(update={"bind": f"ipc://{folder / side}"})

    def codec(self, envelope: Envelope) -> "ZmqRobot":
        # A drone's second vector is its target's velocity; a mallet's is its speed limits.
        return ZmqRobot("velocity" if len(envelope.low) == 3 else "speed")

    def link(self) -> "PublisherLink":
        return PublisherLink(self.bind)


class ZmqRobot:
    wake_at = math.inf

    def __init__(self, velocity_key: str) -> None:
        self.status = _READY
        self._velocity_key = velocity_key
        self._packer = msgpack.Packer()

    def opened(self, now: float) -> None: ...

    def closed(self, now: float, reason: str) -> None: ...

    def receive(self, now: float, data: bytes) -> bytes:
        return b""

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

    def poll(self, now: float) -> bytes:
        return b""


class PublisherLink:
    descriptor = None

    def __init__(self, address: str) -> None:
        self.address = address
        self._socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.PUB)
        self._socket.setsockopt(zmq.LINGER, 100)
        self._socket.setsockopt(zmq.SNDHWM, 64)  # a stalled subscriber must not collect old commands

    def open(self, listener: LinkListener) -> None:
        try:
            self._socket.bind(self.address)
        except zmq.ZMQError as error:
            raise InputError(
                f"cannot bind {self.address}: {error.strerror}. It must be an address of this computer "
                "that no other program uses"
            ) from None
        self.address = self._socket.getsockopt_string(zmq.LAST_ENDPOINT)
        listener.opened()

    def send(self, data: bytes) -> None:
        self._socket.send(data)  # a PUB socket drops rather than blocks

    def close(self) -> None:
        self._socket.close()
