"""Pose messages that something else publishes."""

from pathlib import Path

from quadgame.drivers.mocap.api import Emulator, MocapSettings


class ZmqSettings(MocapSettings):
    connect: str = "tcp://127.0.0.1:5556"

    def endpoint(self, folder: Path) -> str:
        return self.connect

    def bridge_command(self, folder: Path, base: Path) -> list[str] | None:
        return None

    def emulator(self, folder: Path) -> Emulator:
        from quadgame.drivers.mock.pose_publisher import PosePublisher

        return PosePublisher(self.connect)
