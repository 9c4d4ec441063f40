"""A NatNet client round the `natnet` package's decoders.

The package's own client listens on every interface, answers each frame with a keep-alive and decodes every
frame of a backlog, so the sockets are kept here.
"""

import contextlib
import socket
import struct
import time
from typing import Any

from natnet import Device, ForcePlate, NatNetError, ServerInfo, Skeleton, Version, data_descriptions
from natnet.packet_buffer import PacketBuffer

from quadgame.drivers.mocap import network
from quadgame.drivers.mocap.api import SILENCE_S, Capture, Captures, complain

HEADER = struct.Struct("<HH")  # kind, bytes that follow
CONNECT, SERVER_INFO, REQUEST_MODELS, MODELS, FRAME, KEEP_ALIVE = 0, 1, 4, 5, 7, 10
CONNECTION = struct.Struct("<QH?4s")  # ends the server info: clock in Hz, data port, multicast or not, group
BODY = struct.Struct("<I8fH")  # id, position, quaternion, marker error, flags
TIMES = struct.Struct("<IId3Q")  # timecode; s; exposed, received and sent in ticks of the clock
TRACKING_VALID = 1
POSITION_BYTES, LABELLED_MARKER_BYTES = 12, 26
REQUEST_PERIOD_S = 0.5
WANTED_VERSION = (4, 2, 0, 0)  # a newer Motive then sends this layout
SUFFIX_BYTES = 54  # from the timecode to the end of a frame, since 4.1
RIGID_BODY, FORCE_PLATE = 1, 3  # kinds of description
FORCE_PLATE_FLOATS = 2 + 3 + 12 * 12 + 4 * 3  # size, origin, calibration, corners; the package has 3 corners
_DESCRIPTIONS = {
    0: data_descriptions.MarkerSetDescription,
    RIGID_BODY: data_descriptions.RigidBodyDescription,
    2: data_descriptions.SkeletonDescription,
    4: data_descriptions.DeviceDescription,
    5: data_descriptions.CameraDescription,
}


class _Buffer(PacketBuffer):  # type: ignore[misc]
    pointer: int

    def read(self, layout: str) -> tuple[Any, ...]:
        layout = "<" + layout.replace("L", "Q")  # the package asks for a C long, which has 4 bytes on Windows
        values = struct.unpack_from(layout, self.data, self.pointer)
        self.pointer += struct.calcsize(layout)
        return values

    def read_float32_array(self, count: int) -> tuple[float, ...]:
        return self.read(f"{count}f")  # the package would first build a format of `count` letters

    def read_string(self, max_length: int | None = None, static_length: bool = False) -> str:
        if self.pointer >= len(self.data):  # the package would go on for as long as a damaged count says
            raise ValueError("the packet is cut short")
        return str(super().read_string(max_length, static_length))


class Decoder:
    """What Motive has said so far. I/O-free."""

    def __init__(self) -> None:
        self.version: Version | None = None
        self.group: tuple[str, int] | None = None  # where Motive multicasts, if it does
        self._since_4_1 = self._newer_than_wanted = False
        self._clock_hz = 0
        self._models = b""
        self._names: dict[int, str] | None = None

    def add(self, datagrams: list[bytes]) -> Capture | None:
        """The newest frame among these, once the bodies have names."""
        newest = {
            HEADER.unpack_from(data)[0]: data[HEADER.size :] for data in datagrams if len(data) >= HEADER.size
        }
        try:
            if SERVER_INFO in newest:
                self._read_server_info(newest[SERVER_INFO])
            if self.version is not None and newest.get(MODELS, self._models) != self._models:
                self._names, self._models = self._read_names(_Buffer(newest[MODELS])), newest[MODELS]
            if FRAME in newest and self._names is not None:
                return self._read_frame(newest[FRAME], self._names)
        except (struct.error, ValueError, NatNetError) as error:
            complain(f"cannot decode a NatNet {self.version} packet ({type(error).__name__}): update natnet")
        return None

    def _read_server_info(self, data: bytes) -> None:
        buffer = _Buffer(data)
        version = ServerInfo.read_from_buffer(buffer, None).nat_net_protocol_version
        if version.major < 3:
            raise ConnectionError(f"this Motive speaks NatNet {version}: 3.0 (Motive 2.0) or later is needed")
        self._since_4_1 = version >= Version(4, 1)
        self._newer_than_wanted = (version.major, version.minor) > WANTED_VERSION[:2]
        self._clock_hz, port, multicast, group = CONNECTION.unpack_from(data, buffer.pointer)
        self.version, self.group = version, (socket.inet_ntoa(group), port) if multicast else None

    def _read_names(self, buffer: _Buffer) -> dict[int, str]:
        """The rigid bodies' names by id. Since 4.1, other descriptions are skipped by their size."""
        names = {}
        for _ in range(buffer.read("I")[0]):
            (kind,) = buffer.read("I")
            size = buffer.read("I")[0] if self._since_4_1 else 0
            start = buffer.pointer
            if kind == RIGID_BODY:
                name = buffer.read_string()
                names[buffer.read("I")[0]] = name
            buffer.pointer = start + size
            if self._since_4_1:
                continue
            if kind == FORCE_PLATE:
                buffer.read("I"), buffer.read_string(), buffer.read(f"{FORCE_PLATE_FLOATS}f2I")
                for _ in range(buffer.read("I")[0]):
                    buffer.read_string()
            elif kind in _DESCRIPTIONS:
                _DESCRIPTIONS[kind].read_from_buffer(buffer, self.version)
            else:
                break  # its length is unknown, but the names so far are right
        return names

    def _read_frame(self, data: bytes, names: dict[int, str]) -> Capture:
        """Steps over the markers: `DataFrame` makes an object of each, which takes longer than the rest."""
        buffer = _Buffer(data)
        (number,) = buffer.read("I")
        for _ in range(self._count(buffer)):  # marker sets: a name, then positions
            buffer.pointer = data.index(0, buffer.pointer) + 1
            _take(buffer, buffer.read("I")[0] * POSITION_BYTES)
        _take(buffer, self._count(buffer) * POSITION_BYTES)  # unlabelled markers
        bodies = [
            (names[body[0]], body[1:8] if body[-1] & TRACKING_VALID else (0.0, 0.0, 0.0))
            for body in BODY.iter_unpack(_take(buffer, self._count(buffer) * BODY.size))
            if body[0] in names
        ]
        if self._since_4_1:
            self._skip_sections(buffer)
        else:
            self._pass_over(buffer, (Skeleton,))
            _take(buffer, self._count(buffer) * LABELLED_MARKER_BYTES)
            self._pass_over(buffer, (ForcePlate, Device))
        *_, captured, exposed, _, sent = TIMES.unpack_from(data, buffer.pointer)
        latency = (sent - exposed) / self._clock_hz if exposed and self._clock_hz else 0.0
        return Capture(number, captured, bodies, latency)

    def _count(self, buffer: _Buffer) -> int:
        return int(buffer.read("II" if self._since_4_1 else "I")[0])  # the section's size came with 4.1

    def _skip_sections(self, buffer: _Buffer) -> None:
        """Skips skeletons, assets, labelled markers, force plates and devices, and what later versions add.

        Motive may announce a later version and still send the layout that was asked for, so sections beyond
        those five are counted by the bytes that are left.
        """
        for _ in range(5):
            _take(buffer, buffer.read("II")[1])
        while self._newer_than_wanted and len(buffer.data) - buffer.pointer >= SUFFIX_BYTES + 8:
            _take(buffer, buffer.read("II")[1])

    def _pass_over(self, buffer: _Buffer, sections: tuple[Any, ...]) -> None:
        for section in sections:
            for _ in range(self._count(buffer)):
                section.read_from_buffer(buffer, self.version)


def _take(buffer: _Buffer, size: int) -> memoryview:
    buffer.pointer += size
    return memoryview(buffer.data[buffer.pointer - size : buffer.pointer])


def stream(address: str, multicast: bool) -> Captures:
    """Until Motive falls silent."""
    decoder = Decoder()
    try:
        host, port = network.split(address)
        server = (socket.gethostbyname(host), port)
        with contextlib.ExitStack() as stack:
            interface = _interface_towards(server)
            sockets = [stack.enter_context(socket.socket(socket.AF_INET, socket.SOCK_DGRAM))]
            sockets[0].bind((interface, 0))  # not connected, as frames may come from another port
            sockets[0].setblocking(False)
            heard, asked, greeted = time.perf_counter(), 0.0, False
            while (now := time.perf_counter()) - heard < SILENCE_S:
                if now - asked > REQUEST_PERIOD_S or (decoder.version is not None and not greeted):
                    asked, greeted = now, decoder.version is not None
                    for request in _requests(greeted):
                        sockets[0].sendto(request, server)
                if multicast and decoder.group and len(sockets) == 1:
                    sockets.append(stack.enter_context(socket.socket(socket.AF_INET, socket.SOCK_DGRAM)))
                    join(sockets[1], decoder.group, interface)
                capture = decoder.add(network.receive(sockets, 0.1, server[0]))
                if capture:
                    heard = time.perf_counter()
                yield capture
    except OSError as error:
        raise ConnectionError(f"cannot use Motive at {address}: {error}") from None
    if decoder.version is None:
        raise ConnectionError(f"Motive does not answer at {address}: enable streaming, and check the address")
    if decoder.group and not multicast:
        raise ConnectionError(
            "Motive multicasts: set its Transmission Type to Unicast, or `multicast: true` here"
        )
    raise ConnectionError(f"Motive at {address} sends no frames: is it live, and is a firewall in the way?")


def _requests(greeted: bool) -> list[bytes]:
    """The models are asked for again and again, as bodies can be added or renamed at any time."""
    if not greeted:
        greeting = b"Ping".ljust(265, b"\0") + bytes(WANTED_VERSION) + bytes(2)
        return [HEADER.pack(CONNECT, len(greeting)) + greeting]
    return [HEADER.pack(kind, 1) + b"\0" for kind in (KEEP_ALIVE, REQUEST_MODELS)]


def _interface_towards(server: tuple[str, int]) -> str:
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.connect(server)  # sends nothing
        return str(probe.getsockname()[0])


def join(listener: socket.socket, group: tuple[str, int], interface: str) -> None:
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    listener.bind(("", group[1]))
    membership = socket.inet_aton(group[0]) + socket.inet_aton(interface)
    listener.setsockopt(socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, membership)
    listener.setblocking(False)
