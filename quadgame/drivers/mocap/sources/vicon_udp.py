"""Vicon Tracker's UDP Object Stream. It needs no SDK."""

import math
import socket
import struct
import time
from pathlib import Path
from typing import Annotated, Self

from pydantic import field_validator

from quadgame.drivers.mocap import network
from quadgame.drivers.mocap.api import SILENCE_S, Capture, Captures, Emulator, MocapSettings, complain
from quadgame.drivers.mocap.message import MAX_MESSAGE_BYTES
from quadgame.drivers.mocap.quaternions import from_euler_xyz
from quadgame.drivers.mocap.timing import CaptureClock
from quadgame.drivers.mocap.transform import Unit
from quadgame.errors import InputError

HEADER = struct.Struct("<IB")  # frame number, items
ITEM = struct.Struct("<BH24s6d")  # kind, bytes that follow, name, mm, intrinsic XYZ Euler angles in radians
OBJECT = (0, 72)  # the kind and size of an item that holds a pose
REST_OF_FRAME_S = 0.002  # how long a full datagram waits for another of the same frame
MAX_REORDER = 50  # frames; a number further back is a restart


class ViconUdpSettings(MocapSettings):
    listen: Annotated[str, network.usual_port(51001)] = "127.0.0.1:51001"
    peer: str | None = None  # the only host that is heard; needed unless `listen` is loopback
    units: Unit | None = "mm"

    @field_validator("peer")
    @classmethod
    def _host(cls, peer: str | None) -> str | None:
        return peer and network.split(network.with_port(peer, 51001))[0]

    def prepared(self, base: Path) -> Self:
        # Not a validator, since logs whose configuration has no `peer` must still open.
        if not self.peer and not network.is_loopback(network.split(self.listen)[0]):
            raise InputError(
                f"any host on the network could send poses to {self.listen}, and so steer the robots; "
                "set `peer` to the address of the computer that runs Tracker"
            )
        return self

    def mocked(self, folder: Path) -> MocapSettings:
        return ViconUdpSettings(
            driver="vicon_udp", listen=network.mock_address(folder, socket.SOCK_DGRAM), synthetic=True
        )

    def emulator(self, folder: Path) -> Emulator:
        from quadgame.drivers.mocap.emulators.object_stream import ObjectStream

        return ObjectStream(network.split(self.listen))

    def captures(self) -> Captures:
        yield None
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as listener:
            try:
                peer = socket.gethostbyname(self.peer) if self.peer else None
                listener.bind(network.split(self.listen))
            except OSError as error:
                raise InputError(
                    f"cannot listen on {self.listen} for {self.peer or 'Tracker'} ({error}): "
                    "give an address of this computer, and a port that nothing else uses"
                ) from None
            listener.setblocking(False)
            frames, clock = FrameAssembler(), CaptureClock()
            while True:
                waiting = frames.waiting
                datagrams = network.receive([listener], REST_OF_FRAME_S if waiting else SILENCE_S, peer)
                arrival = time.perf_counter()
                if not datagrams and not waiting:
                    frames = FrameAssembler()
                    complain(f"nothing comes to {self.listen}: point Tracker's UDP Object Stream at it")
                try:
                    frame = frames.add(datagrams) if datagrams else frames.flush()
                except ValueError as error:
                    complain(f"{self.listen} receives {error}: is something else sending to this port?")
                    frame = None
                if frame:
                    yield Capture(frame[0], clock.stamp(frame[0], arrival), _bodies(frame[1]))
                elif not frames.waiting:
                    yield None


class FrameAssembler:
    """Joins the datagrams of a frame. Nothing marks the last, unless it has room left."""

    def __init__(self) -> None:
        self.waiting = False  # for more of the current frame
        self._number = -1
        self._items = b""
        self._sizes = (0, 0)  # bytes of items in the two frames before, as one may have lost a datagram

    def add(self, datagrams: list[bytes]) -> tuple[int, bytes] | None:
        """The number and items of the newest frame that these complete. ValueError if all are foreign."""
        frame = None
        ours = [data for data in datagrams if _is_object_stream(data)]
        if not ours:
            raise ValueError("datagrams that are not Tracker's object stream")
        for data in ours:
            number, count = HEADER.unpack_from(data)
            if self._number - MAX_REORDER < number < self._number:
                continue
            if number != self._number:
                frame = self.flush() or frame
                self._sizes = (self._sizes[1], len(self._items))
                self._number, self._items, self.waiting = number, b"", True
            end = HEADER.size + count * ITEM.size
            if len(self._items) < MAX_MESSAGE_BYTES:  # or a sender whose number is stuck fills the memory
                self._items += data[HEADER.size : end]
            if len(data) - end >= ITEM.size or len(self._items) == max(self._sizes):
                frame = self.flush() or frame
        return frame

    def flush(self) -> tuple[int, bytes] | None:
        """The current frame as it stands, unless it has been given out."""
        waiting, self.waiting = self.waiting, False
        return (self._number, self._items) if waiting else None


def _is_object_stream(data: bytes) -> bool:
    if len(data) < HEADER.size:
        return False
    count = HEADER.unpack_from(data)[1]
    if len(data) < HEADER.size + count * ITEM.size:
        return False
    return ITEM.unpack_from(data, HEADER.size)[:2] == OBJECT if count else len(data) in (256, 512, 1024)


def _bodies(items: bytes) -> list[tuple[str, tuple[float, ...]]]:
    return [
        (
            name.partition(b"\0")[0].decode(errors="replace"),
            (x, y, z, *from_euler_xyz(about_x, about_y, about_z)),
        )
        for kind, size, name, x, y, z, about_x, about_y, about_z in ITEM.iter_unpack(items)
        if (kind, size) == OBJECT and math.isfinite(about_x + about_y + about_z)
    ]
