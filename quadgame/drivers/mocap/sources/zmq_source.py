"""Pose messages that something else publishes. A bridge stands between only where they must be changed."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import field_validator

from quadgame.drivers.mocap.api import Capture, Captures, Emulator, MocapSettings, complain
from quadgame.drivers.mocap.message import MAX_MESSAGE_BYTES, decode
from quadgame.drivers.mocap.network import MAX_DRAIN

if TYPE_CHECKING:
    import zmq

ENDPOINT = re.compile(r"tcp://\w[\w.-]*:(\d{1,5})|ipc://.{1,100}", re.ASCII)
PUBLIC_KEY = re.compile(r"[0-9a-zA-Z.\-:+=^!/*?&<>()\[\]{}@%$#]{40}")  # Z85


class ZmqSettings(MocapSettings):
    connect: str = "tcp://127.0.0.1:5556"
    server_key: str | None = None  # the publisher's public CURVE key

    @field_validator("connect")
    @classmethod
    def _endpoint(cls, connect: str) -> str:
        match = ENDPOINT.fullmatch(connect)
        if not match or not 0 < int(match[1] or 1) < 65536:
            raise ValueError("write the publisher's address as tcp://HOST:PORT or a short ipc://PATH")
        return connect

    @field_validator("server_key")
    @classmethod
    def _public_key(cls, key: str | None) -> str | None:
        if key is not None and not PUBLIC_KEY.fullmatch(key):
            raise ValueError("paste, in quotes, the 40 characters that `quadgame bridge --key` prints")
        return key

    @property
    def direct(self) -> bool:
        """Whether no setting changes the messages."""
        return not self.model_dump(exclude_defaults=True, exclude={"driver", "connect", "server_key"})

    def endpoint(self, folder: Path) -> str:
        return self.connect if self.direct else super().endpoint(folder)

    def secure(self, socket: "zmq.Socket[bytes]") -> None:
        if self.direct:
            self._use_key(socket)

    def bridge_command(self, folder: Path, base: Path) -> list[str] | None:
        return None if self.direct else super().bridge_command(folder, base)

    def emulator(self, folder: Path) -> Emulator:
        from quadgame.drivers.mocap.emulators.pose_publisher import PosePublisher

        return PosePublisher(self.connect)

    def captures(self) -> Captures:
        import zmq

        with zmq.Context() as context, context.socket(zmq.SUB) as socket:
            socket.linger, socket.maxmsgsize = 0, MAX_MESSAGE_BYTES
            socket.heartbeat_ivl = socket.heartbeat_timeout = 1000  # ms; finds a publisher that lost power
            self._use_key(socket)
            socket.subscribe(b"")
            socket.connect(self.connect)
            while True:
                if not socket.poll(250):
                    yield None
                    continue
                for _ in range(MAX_DRAIN):  # the newest wins
                    data = socket.recv()
                    if not socket.poll(0):
                        break
                try:
                    frame = decode(data)
                except ValueError as error:
                    complain(f"{self.connect} sent something that is {error}")
                    continue
                bodies = [(name, pose) for name, pose in frame.poses.items() if isinstance(name, str)]
                yield Capture(frame.number, frame.time, bodies, frame.latency, frame.synthetic)

    def _use_key(self, socket: "zmq.Socket[bytes]") -> None:
        import zmq

        if self.server_key:
            socket.curve_publickey, socket.curve_secretkey = zmq.curve_keypair()
            socket.curve_serverkey = self.server_key.encode()
