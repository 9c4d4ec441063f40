"""Rigid bodies from Qualisys Track Manager (QTM), decoded by Qualisys' own `qtm-rt`.

The package's client would decode every frame of a backlog, so the socket is kept here.
"""

import importlib
import socket
import struct
import time
from pathlib import Path
from typing import Annotated, Any, Self
from xml.etree import ElementTree

from quadgame.drivers.mocap import network
from quadgame.drivers.mocap.api import SILENCE_S, Capture, Captures, Emulator, MocapSettings
from quadgame.drivers.mocap.quaternions import from_matrix, transposed
from quadgame.drivers.mocap.transform import Unit
from quadgame.extras import has_extra, require_extra

_ASK_NAMES = "getparameters 6d"


class QualisysSettings(MocapSettings):
    connect: Annotated[str, network.usual_port(22223)] = "127.0.0.1:22223"  # QTM's base port, plus one
    units: Unit | None = "mm"

    def prepared(self, base: Path) -> Self:
        require_extra("qualisys", "the qualisys source")
        return self

    def mocked(self, folder: Path) -> MocapSettings:
        if not has_extra("qualisys"):
            return super().mocked(folder)
        address = network.mock_address(folder, socket.SOCK_STREAM)
        return QualisysSettings(driver="qualisys", connect=address, synthetic=True)

    def emulator(self, folder: Path) -> Emulator:
        from quadgame.drivers.mocap.emulators.qtm import QtmServer

        return QtmServer(network.split(self.connect))

    def load_client(self) -> None:
        importlib.import_module("qtm_rt")

    def captures(self) -> Captures:
        yield None
        session = Session()
        try:
            with network.connect(self.connect, SILENCE_S) as server:
                heard = time.perf_counter()
                while time.perf_counter() - heard < SILENCE_S:
                    if commands := session.commands():
                        server.send(commands)
                    if capture := session.add(network.receive_stream(server, 0.1)):
                        heard = time.perf_counter()
                    yield capture
        except OSError as error:
            raise ConnectionError(
                f"cannot reach QTM at {self.connect} ({error}): start it, and check the address"
            ) from None
        raise ConnectionError(
            f"QTM at {self.connect} sends no rigid bodies: start a preview with Calculate 6DOF on"
        )


class Session:
    """The conversation with QTM. I/O-free."""

    def __init__(self) -> None:
        from qtm_rt import Receiver
        from qtm_rt.packet import QRTPacketType as Kind

        self._commands = ["version 1.25", _ASK_NAMES, "streamframes allframes 6d"]
        self._names: list[str] | None = None  # in the order of the stream; None while they are asked for
        self._newest: Any = None
        self._receiver = Receiver(
            dict.fromkeys(Kind, lambda packet: None)
            | {
                Kind.PacketError: self._on_error,
                Kind.PacketXML: self._on_names,
                Kind.PacketData: lambda packet: setattr(self, "_newest", packet),
                Kind.PacketEvent: lambda event: self._ask_names(),  # the bodies may have been edited
            }
        )

    def commands(self) -> bytes:
        """What to send now."""
        texts, self._commands = self._commands, []
        return b"".join(struct.pack("<II", len(text) + 9, 1) + text.encode() + b"\0" for text in texts)

    def add(self, data: bytes) -> Capture | None:
        """The newest frame in these bytes, once its bodies have names."""
        try:
            self._receiver.data_received(data)
            packet, self._newest = self._newest, None
            if self._names is None or not (component := packet and packet.get_6d()):
                return None
        except (ValueError, struct.error, ElementTree.ParseError) as error:
            raise ConnectionError(f"its stream cannot be decoded: {error}") from None
        if len(component[1]) != len(self._names):
            self._ask_names()
            return None
        bodies = [
            (name, (*position, *from_matrix(transposed(matrix))))
            for name, (position, (matrix,)) in zip(self._names, component[1], strict=True)
        ]
        return Capture(packet.framenumber, packet.timestamp / 1e6, bodies)

    def _ask_names(self) -> None:
        if self._names is not None:
            self._names = None
            self._commands.append(_ASK_NAMES)

    def _on_names(self, xml: bytes) -> None:
        self._names = [
            (name.text or "").strip() for name in ElementTree.fromstring(xml).findall("*/Body/Name")
        ]
        self._newest = None  # it came before these names

    def _on_error(self, text: bytes) -> None:
        raise ConnectionError(f"it answers '{text.decode(errors='replace')}'")
