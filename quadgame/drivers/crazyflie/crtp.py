"""The CRTP packets that the driver sends. A packet is a header (port and channel) and up to 30 bytes."""

import math
import struct
from collections.abc import Iterable, Iterator, Sequence


def _header(port: int, channel: int) -> bytes:
    return bytes([port << 4 | 0x0C | channel])  # bits 2 and 3 belong to the radio


PARAMETER_TABLE, PARAMETER_READ, PARAMETER_WRITE = (_header(2, channel) for channel in range(3))
LOG_TABLE, LOG_CONTROL, LOG_DATA = (_header(5, channel) for channel in range(3))
VERSION = _header(13, 1)
POSITION, POSE = _header(6, 0), _header(6, 1) + b"\x08"
TARGET, MOTORS_OFF = _header(7, 0) + b"\x07", _header(7, 0) + b"\x00"
LEVEL = _header(7, 0) + b"\x02"
END_OF_STREAM = _header(7, 1) + bytes(5)
# Protocol 12 moved it from port 6 to port 9. A drone ignores a port that it lacks, so both are sent.
EMERGENCY_STOP = (_header(9, 1) + b"\x03", _header(6, 1) + b"\x03")

_THREE, _FOUR, _SEVEN = (struct.Struct(f"<{count}f") for count in (3, 4, 7))


def position(pose: Sequence[float]) -> bytes:
    return POSITION + _THREE.pack(*pose[:3])


def pose(position: Sequence[float], quaternion: Sequence[float]) -> bytes:
    return POSE + _SEVEN.pack(*position, *quaternion)


def target(x: float, y: float, z: float, yaw: float) -> bytes:
    return TARGET + _FOUR.pack(x, y, z, math.degrees(math.remainder(yaw, math.tau)))


def level(height: float) -> bytes:
    """A target of no roll, pitch or yaw rate."""
    return LEVEL + _FOUR.pack(0.0, 0.0, 0.0, height)


def height_of(target: bytes) -> float:
    return float(_FOUR.unpack_from(target, len(TARGET))[3 if target.startswith(LEVEL) else 2])


def land(height: float, seconds: float) -> bytes:
    """Starts the onboard planner's landing, which keeps the present heading."""
    return _header(8, 0) + struct.pack("<BBff?f", 8, 0, height, 0.0, True, seconds)


def arm(armed: bool, protocol: int) -> bytes:
    return (_header(9, 1) if protocol >= 12 else _header(13, 0)) + bytes([1, armed])


def join(packets: Iterable[bytes]) -> bytes:
    """Packets as one message to or from the link process: each follows a byte that gives its length."""
    return b"".join([bytes([len(packet)]) + packet for packet in packets])


def split(message: bytes) -> Iterator[bytes]:
    at = 0
    while at < len(message):
        end = at + 1 + message[at]
        yield message[at + 1 : end]
        at = end
