"""As much of a Vicon DataStream server as Vicon's client needs to read rigid bodies.

Little-endian. A block is a tag, a length and a body; a packet is a block of blocks.
"""

import contextlib
import socket
import struct
from collections.abc import Iterable, Mapping, Sequence

from quadgame.drivers.mocap.quaternions import to_matrix

PACKET, OFFER, PERIOD, SUBJECT, FRAME, SEGMENTS, LATENCY = 0x1A2B0001, 100001, 1, 2, 5, 9, 26
TICKS_PER_S = 135_000_000
POSE = struct.Struct("<III12d")  # subject, a list of one: segment, mm, rotation matrix by rows
MAX_UNSENT_BYTES = 1 << 22  # a client that falls this far behind is dropped


class DataStreamServer:
    def __init__(self, address: tuple[str, int], rate_hz: float = 100.0) -> None:
        self._listener = socket.create_server(address)
        self._listener.setblocking(False)
        self._period = _block(PERIOD, struct.pack("<q", round(TICKS_PER_S / rate_hz)))
        self._subjects: dict[str, int] = {}
        self._unsent: dict[socket.socket, bytearray] = {}

    def publish(self, number: int, time: float, bodies: Mapping[str, Sequence[float]]) -> None:
        newcomers = [name for name in bodies if name not in self._subjects]
        for name in newcomers:
            self._subjects[name] = len(self._subjects) + 1
        joined = self._accept()
        blocks = self._descriptions() if newcomers or joined else []
        blocks += [_block(FRAME, _integer(number % 2**32)), _block(LATENCY, _list([]))]
        for name, pose in bodies.items():
            millimetres = (pose[0] * 1000, pose[1] * 1000, pose[2] * 1000)
            matrix = to_matrix(pose[3:] or (0.0, 0.0, 0.0, 1.0))
            blocks.append(_block(SEGMENTS, POSE.pack(self._subjects[name], 1, 1, *millimetres, *matrix)))
        packet = _block(PACKET, b"".join(blocks))
        for client in list(self._unsent):
            if not self._send(client, packet):
                del self._unsent[client]
                client.close()

    def close(self) -> None:
        for connection in (self._listener, *self._unsent):
            connection.close()

    def _accept(self) -> bool:
        try:
            client, _ = self._listener.accept()
        except (BlockingIOError, ConnectionError):
            return False
        client.setblocking(False)
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        offer = _list(map(_integer, (PERIOD, SUBJECT, FRAME, SEGMENTS, LATENCY)))
        self._unsent[client] = bytearray(_block(PACKET, _block(OFFER, offer)))
        return True

    def _descriptions(self) -> list[bytes]:
        blocks = [self._period]
        for name, subject in self._subjects.items():
            text = _integer(len(name.encode())) + name.encode()
            root = struct.pack("<II6f", 0, 1, *[0.0] * 6) + text  # no parent, its id, its bounds
            blocks.append(_block(SUBJECT, _integer(subject) + text + _list([root]) + _list([]) + _list([])))
        return blocks

    def _send(self, client: socket.socket, packet: bytes) -> bool:
        unsent = self._unsent[client]
        unsent += packet
        try:
            with contextlib.suppress(BlockingIOError):
                del unsent[: client.send(unsent)]
                if not client.recv(65536):  # it asks for kinds of data, and gets them all anyway
                    return False
        except OSError:
            return False
        return len(unsent) < MAX_UNSENT_BYTES


def _integer(value: int) -> bytes:
    return value.to_bytes(4, "little")


def _list(items: Iterable[bytes]) -> bytes:
    parts = list(items)
    return _integer(len(parts)) + b"".join(parts)


def _block(tag: int, body: bytes) -> bytes:
    return _integer(tag) + _integer(len(body)) + body
