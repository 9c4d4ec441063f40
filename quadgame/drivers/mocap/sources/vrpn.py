"""Trackers on a VRPN server, as Motive, Vicon Tracker and many other systems offer."""

import socket
import struct
import time
from pathlib import Path
from typing import Annotated

from quadgame.drivers.mocap import network
from quadgame.drivers.mocap.api import SILENCE_S, Captures, Emulator, MocapSettings
from quadgame.drivers.mocap.frame_builder import FrameBuilder

COOKIE = b"vrpn: ver. 07.38  0".ljust(24, b"\0")  # each side sends it first; the 0 asks for no logging
HEADER = struct.Struct(">6i")  # length with the header, seconds, microseconds, sender, type, sequence
POSE = struct.Struct(">ii7d")  # sensor, padding, metres, quaternion
NAMES_SENDER, NAMES_TYPE = -1, -2  # types of message that give the name of the id in their sender field
POSE_TYPE = "vrpn_Tracker Pos_Quat"
_LONGEST_MESSAGE = 64_000
_NOT_SEEN = (0.0, 0.0, 0.0)


class VrpnSettings(MocapSettings):
    connect: Annotated[str, network.usual_port(3883)] = "127.0.0.1:3883"

    def mocked(self, folder: Path) -> MocapSettings:
        address = network.mock_address(folder, socket.SOCK_STREAM)
        return VrpnSettings(driver="vrpn", connect=address, synthetic=True)

    def emulator(self, folder: Path) -> Emulator:
        from quadgame.drivers.mocap.emulators.vrpn_server import VrpnServer

        return VrpnServer(network.split(self.connect))

    def captures(self) -> Captures:
        yield None
        decoder = Decoder()
        try:
            with network.connect(self.connect, SILENCE_S) as server:
                server.send(COOKIE)  # we offer no UDP port, so the poses come on this connection
                heard = now = time.perf_counter()
                while now - heard < SILENCE_S:
                    data = network.receive_stream(server, max(min(decoder.frames.due - now, 0.1), 0.0))
                    now = time.perf_counter()
                    decoder.add(now, data)
                    if capture := decoder.frames.take(now):
                        heard = now
                    yield capture
        except OSError as error:
            raise ConnectionError(
                f"cannot reach VRPN at {self.connect} ({error}): turn its streaming on, and check the address"
            ) from None
        raise ConnectionError(f"VRPN at {self.connect} sends no poses: is a rigid body enabled and in view?")


class Decoder:
    """Reads a server's bytes into `frames`. I/O-free."""

    def __init__(self) -> None:
        self.frames = FrameBuilder()
        self._unread, self._greeted = b"", False
        self._senders: dict[int, str] = {}
        self._pose_type: int | None = None
        self._last: dict[str, tuple[float, ...]] = {}

    def add(self, now: float, received: bytes) -> None:
        data, at = self._unread + received, 0
        if not self._greeted and len(data) >= len(COOKIE):
            if not data.startswith(COOKIE[:13]):  # up to the major version
                raise ConnectionError("it is no VRPN 7 server")
            self._greeted, at = True, len(COOKIE)
        while self._greeted and at + HEADER.size <= len(data):
            length, seconds, microseconds, sender, kind, _ = HEADER.unpack_from(data, at)
            if not HEADER.size <= length <= _LONGEST_MESSAGE:
                raise ConnectionError("its stream is damaged")
            if (end := at + length + -length % 8) > len(data):
                break
            if kind == self._pose_type and length >= HEADER.size + POSE.size:
                sensor, _, *pose = POSE.unpack_from(data, at + HEADER.size)
                self._add_pose(now, sender, sensor, seconds + microseconds / 1e6, tuple(pose))
            elif kind in (NAMES_SENDER, NAMES_TYPE):
                name = data[at + HEADER.size + 4 : at + length].partition(b"\0")[0].decode(errors="replace")
                if kind == NAMES_SENDER:
                    self._senders[sender] = name
                elif name == POSE_TYPE:
                    self._pose_type = sender
            at = end
        self._unread = data[at:]

    def _add_pose(self, now: float, sender: int, sensor: int, stamp: float, pose: tuple[float, ...]) -> None:
        """VRPN has no flag for an occlusion. A server then repeats the last pose, or sends none."""
        if name := self._senders.get(sender):
            name = f"{name}/{sensor}" if sensor else name
            self.frames.add(now, name, stamp, _NOT_SEEN if pose == self._last.get(name) else pose)
            self._last[name] = pose
