"""The pose message: one msgpack map in one ZeroMQ frame."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import msgpack

MAX_MESSAGE_BYTES = 1 << 16  # over 700 bodies; a larger message could hold the loop up


class Frame(NamedTuple):
    number: int
    time: float  # of capture, on the publisher's clock
    synthetic: bool
    poses: Mapping[str, Sequence[float]]  # by role; three or seven numbers each, not yet checked
    latency: float = 0.0  # s that had passed since capture when it was published, as far as the source knows
    signals: Sequence[str] = ()  # those of the game's `signals` that it holds


def encode(
    number: int,
    time: float,
    bodies: Mapping[str, Sequence[float]],
    synthetic: bool = False,
    latency: float = 0.0,
) -> bytes:
    message = {"frame": number, "time": time, "bodies": bodies}
    if synthetic:
        message["synthetic"] = True
    if latency:
        message["latency"] = latency
    data: bytes = msgpack.packb(message)
    return data


def decode(data: bytes, roles: Mapping[str, str] | None = None, signals: Sequence[str] = ()) -> Frame:
    """Keep the bodies that `roles` names, or all by name. Raises ValueError if it is no pose message."""
    try:
        message = msgpack.unpackb(
            data, use_list=False, strict_map_key=False, object_pairs_hook=_without_repeats
        )
        bodies, poses = message["bodies"], {}
        for role, name in zip(bodies, bodies, strict=True) if roles is None else roles.items():
            pose = bodies.get(name)
            if type(pose) is tuple and len(pose) in (3, 7):
                poses[role] = tuple(map(float, pose))
        number = int(message["frame"])
        if abs(number) >= 1 << 63:
            raise ValueError("the frame number is out of range")
        latency = float(message.get("latency", 0.0))
        if not 0 <= latency < math.inf:
            raise ValueError("the latency is negative or not finite")
        held = tuple(filter(bodies.__contains__, signals)) if signals else ()
        return Frame(number, float(message["time"]), bool(message.get("synthetic")), poses, latency, held)
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError) as error:
        raise ValueError(f"not a msgpack map with frame, time and bodies ({error!r:.80})") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Of two bodies with one name, neither can be trusted."""
    mapping = dict(pairs)
    if len(mapping) == len(pairs):
        return mapping
    counts = Counter(key for key, _ in pairs)
    return {key: value for key, value in pairs if counts[key] == 1}
