"""Vicon Tracker's end of the UDP Object Stream."""

import contextlib
import socket
import struct
from collections.abc import Mapping, Sequence

from quadgame.drivers.mocap.quaternions import to_euler_xyz

HEADER = struct.Struct("<IB")  # frame number, items
ITEM = struct.Struct("<BH24s6d")  # kind, bytes that follow, name, position in mm, Euler angles
BLOCK_BYTES = 1024  # of a datagram; Tracker also offers 256 and 512


class ObjectStream:
    def __init__(self, address: tuple[str, int]) -> None:
        self._address = address
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.bind((address[0], 0))
        self._socket.setblocking(False)

    def publish(self, number: int, time: float, bodies: Mapping[str, Sequence[float]]) -> None:
        for datagram in datagrams(number, bodies, BLOCK_BYTES):
            with contextlib.suppress(BlockingIOError):
                self._socket.sendto(datagram, self._address)

    def close(self) -> None:
        self._socket.close()


def datagrams(number: int, bodies: Mapping[str, Sequence[float]], block_bytes: int) -> list[bytes]:
    items = [_item(name, pose) for name, pose in bodies.items()]
    room = (block_bytes - HEADER.size) // ITEM.size
    shares = [items[start : start + room] for start in range(0, len(items) or 1, room)]
    return [
        (HEADER.pack(number % 2**32, len(share)) + b"".join(share)).ljust(block_bytes, b"\0")
        for share in shares
    ]


def _item(name: str, pose: Sequence[float]) -> bytes:
    angles = to_euler_xyz(pose[3:] or (0.0, 0.0, 0.0, 1.0))
    return ITEM.pack(0, 72, name.encode(), pose[0] * 1000, pose[1] * 1000, pose[2] * 1000, *angles)
