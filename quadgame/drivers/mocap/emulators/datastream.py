"""As much of a Vicon DataStream server as Vicon's client needs to read rigid bodies.

Little-endian. A block is a tag, a length and a body; a packet is a block of blocks.
"""

import struct
from collections.abc import Iterable, Mapping, Sequence

from quadgame.drivers.mocap.emulators.tcp_server import TcpServer
from quadgame.drivers.mocap.quaternions import to_matrix

PACKET, OFFER, PERIOD, SUBJECT, FRAME, SEGMENTS, LATENCY = 0x1A2B0001, 100001, 1, 2, 5, 9, 26
TICKS_PER_S, RATE_HZ = 135_000_000, 100
POSE = struct.Struct("<III12d")  # subject, a list of one: segment, mm, rotation matrix by rows


class DataStreamServer(TcpServer):
    def __init__(self, address: tuple[str, int]) -> None:
        super().__init__(address)
        offer = _list(map(_integer, (PERIOD, SUBJECT, FRAME, SEGMENTS, LATENCY)))
        self._greeting = _block(PACKET, _block(OFFER, offer))
        self._period = _block(PERIOD, struct.pack("<q", TICKS_PER_S // RATE_HZ))
        self._subjects: dict[str, int] = {}

    def publish(self, number: int, time: float, bodies: Mapping[str, Sequence[float]]) -> None:
        newcomers = [name for name in bodies if name not in self._subjects]
        for name in newcomers:
            self._subjects[name] = len(self._subjects) + 1
        joined = self.accept(self._greeting)
        blocks = self._descriptions() if newcomers or joined else []
        blocks += [_block(FRAME, _integer(number % 2**32)), _block(LATENCY, _list([]))]
        for name, pose in bodies.items():
            millimetres = (pose[0] * 1000, pose[1] * 1000, pose[2] * 1000)
            matrix = to_matrix(pose[3:] or (0.0, 0.0, 0.0, 1.0))
            blocks.append(_block(SEGMENTS, POSE.pack(self._subjects[name], 1, 1, *millimetres, *matrix)))
        packet = _block(PACKET, b"".join(blocks))
        for client in self.clients:
            self.exchange(client, packet)  # it asks for kinds of data, and gets them all anyway

    def _descriptions(self) -> list[bytes]:
        blocks = [self._period]
        for name, subject in self._subjects.items():
            text = _integer(len(name.encode())) + name.encode()
            root = struct.pack("<II6f", 0, 1, *[0.0] * 6) + text  # no parent, its id, its bounds
            blocks.append(_block(SUBJECT, _integer(subject) + text + _list([root]) + _list([]) + _list([])))
        return blocks


def _integer(value: int) -> bytes:
    return value.to_bytes(4, "little")


def _list(items: Iterable[bytes]) -> bytes:
    parts = list(items)
    return _integer(len(parts)) + b"".join(parts)


def _block(tag: int, body: bytes) -> bytes:
    return _integer(tag) + _integer(len(body)) + body
