"""OptiTrack's NatNet stream from Motive."""

import importlib
import socket
from pathlib import Path
from typing import Annotated, Self

from quadgame.drivers.mocap import network
from quadgame.drivers.mocap.api import Captures, Emulator, MocapSettings
from quadgame.drivers.mocap.transform import Y_UP, Z_UP, Axes
from quadgame.extras import has_extra, require_extra


class NatNetSettings(MocapSettings):
    connect: Annotated[str, network.usual_port(1510)] = "127.0.0.1:1510"  # Motive's command port
    multicast: bool = False  # join the group that Motive names
    axes: Axes | None = Y_UP

    def prepared(self, base: Path) -> Self:
        require_extra("natnet", "the natnet source")
        return self

    def mocked(self, folder: Path) -> MocapSettings:
        if not has_extra("natnet"):
            return super().mocked(folder)
        address = network.mock_address(folder, socket.SOCK_DGRAM)
        return NatNetSettings(driver="natnet", connect=address, axes=Z_UP, synthetic=True)

    def emulator(self, folder: Path) -> Emulator:
        from quadgame.drivers.mocap.emulators.motive import MotiveServer

        return MotiveServer(network.split(self.connect))

    def load_client(self) -> None:
        importlib.import_module("quadgame.drivers.mocap.sources.natnet_client")

    def captures(self) -> Captures:
        from quadgame.drivers.mocap.sources.natnet_client import stream

        yield None
        yield from stream(self.connect, self.multicast)
