"""Motive's end of a unicast NatNet 3.1 stream, with rigid bodies only. It does not turn the poses y-up."""

import contextlib
import socket
import struct
from collections.abc import Mapping, Sequence

CONNECT, SERVER_INFO, REQUEST_MODELS, MODELS, FRAME = 0, 1, 4, 5, 7  # NatNet's message ids
CLOCK_HZ = 10_000_000


class MotiveServer:
    """Streams to the client that connected last."""

    def __init__(self, address: tuple[str, int], latency_s: float = 0.0) -> None:
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.bind(address)
        self._socket.setblocking(False)
        self._latency = round(latency_s * CLOCK_HZ)
        self._ids: dict[str, int] = {}
        self._client: tuple[str, int] | None = None

    def publish(self, number: int, time: float, bodies: Mapping[str, Sequence[float]]) -> None:
        for name in bodies:
            self._ids.setdefault(name, len(self._ids) + 1)
        self._answer()
        if self._client:
            self._send(FRAME, self._frame(number, time, bodies), self._client)

    def close(self) -> None:
        self._socket.close()

    def _answer(self) -> None:
        with contextlib.suppress(BlockingIOError):
            while True:
                request, sender = self._socket.recvfrom(1024)
                kind = int.from_bytes(request[:2], "little")
                if kind == CONNECT:
                    self._client = sender
                    versions = struct.pack("256s8B", b"Motive", 2, 2, 0, 0, 3, 1, 0, 0)
                    self._send(
                        SERVER_INFO, versions + struct.pack("<QH?4s", CLOCK_HZ, 1511, False, b""), sender
                    )
                elif kind == REQUEST_MODELS:
                    self._send(MODELS, self._models(), sender)

    def _models(self) -> bytes:
        return struct.pack("<I", len(self._ids)) + b"".join(
            struct.pack("<I", 1) + name.encode() + struct.pack("<xIi3fI", body, -1, 0, 0, 0, 0)
            for name, body in self._ids.items()
        )

    def _frame(self, number: int, time: float, bodies: Mapping[str, Sequence[float]]) -> bytes:
        parts = [struct.pack("<4I", number % 2**32, 0, 0, len(self._ids))]  # no marker sets or loose markers
        for name, body in self._ids.items():
            pose = bodies.get(name, (1.0, 1.0, 1.0))  # a lost body keeps a plausible pose
            parts.append(
                struct.pack("<I8fH", body, *pose[:3], *(pose[3:] or (0, 0, 0, 1)), 0.0, name in bodies)
            )
        exposed = round(time * CLOCK_HZ) + 1
        parts.append(bytes(16))  # no skeletons, labelled markers, force plates or devices
        parts.append(struct.pack("<IId3Q", 0, 0, time, exposed, exposed, exposed + self._latency))
        parts.append(bytes(6))  # flags, and the end mark
        return b"".join(parts)

    def _send(self, kind: int, body: bytes, address: tuple[str, int]) -> None:
        with contextlib.suppress(BlockingIOError):
            self._socket.sendto(struct.pack("<HH", kind, len(body)) + body, address)
