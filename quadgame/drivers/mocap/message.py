"""The pose message: one msgpack map in one ZeroMQ frame."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import msgpack

MAX_MESSAGE_BYTES = 1 << 20


class Frame(NamedTuple):
    number: int
    time: float  # of capture, on the publisher's clock
    synthetic: bool
    poses: Mapping[str, Sequence[float]]  # by role; three or seven numbers each, not yet judged


def encode(number: int, time: float, bodies: Mapping[str, Sequence[float]], synthetic: bool = False) -> bytes:
    message = {"frame": number, "time": time, "bodies": bodies}
    if synthetic:
        message["synthetic"] = True
    data: bytes = msgpack.packb(message)
    return data


def decode(data: bytes, roles: Mapping[str, str]) -> Frame:
    """Keep the bodies that `roles` names. Raises ValueError for anything that is not a pose message."""
    try:
        message = msgpack.unpackb(data, use_list=False)
        bodies, poses = message["bodies"], {}
        for role, name in roles.items():
            pose = bodies.get(name)
            if type(pose) is tuple and len(pose) in (3, 7):
                poses[role] = tuple(map(float, pose))
        number = int(message["frame"])
        if abs(number) >= 1 << 63:
            raise ValueError("the frame number is out of range")
        return Frame(number, float(message["time"]), bool(message.get("synthetic")), poses)
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError) as error:
        raise ValueError(f"not a msgpack map with frame, time and bodies ({error!r:.80})") from None
