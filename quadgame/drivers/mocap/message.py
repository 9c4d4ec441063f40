"""The pose message: one msgpack map in one ZeroMQ frame."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, NamedTuple

import msgpack
import msgspec

MAX_MESSAGE_BYTES = 1 << 16  # over 700 bodies; a larger message could hold the loop up


class Frame(NamedTuple):
    number: int
    time: float  # of capture, on the publisher's clock
    synthetic: bool
    poses: Mapping[str, Sequence[float]]  # by role; three or seven numbers each, not yet checked
    latency: float = 0.0  # s that had passed since capture when it was published, as far as the source knows
    signals: Sequence[str] = ()  # those of the game's `signals` that it holds


class _Message(msgspec.Struct, gc=False):
    frame: int
    time: float
    bodies: dict[str, Annotated[tuple[float, ...], msgspec.Meta(max_length=7)]]
    synthetic: bool = False
    latency: float = 0.0


_read_strictly = msgspec.msgpack.Decoder(_Message).decode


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
        message = _read_leniently(data) if roles is None else _read(data, roles.values())
        if not -(1 << 63) < message.frame < 1 << 63:
            raise ValueError("the frame number is out of range")
        if not 0.0 <= message.latency < math.inf:
            raise ValueError("the latency is negative or not finite")
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError) as error:
        raise ValueError(f"not a msgpack map with frame, time and bodies ({error!r:.80})") from None
    bodies, poses, held = message.bodies, {}, []
    for role, name in zip(bodies, bodies, strict=True) if roles is None else roles.items():
        if name in bodies and len(bodies[name]) in (3, 7):
            poses[role] = bodies[name]
    for signal in signals:
        if signal in bodies:
            held.append(signal)
    return Frame(message.frame, message.time, message.synthetic, poses, message.latency, tuple(held))


def _read(data: bytes, names: Iterable[str]) -> _Message:
    """Reads a usual message in one call, which is quicker but cannot tell that a name comes twice."""
    for name in names:
        if data.count(name.encode()) > 1:
            return _read_leniently(data)
    try:
        return _read_strictly(data)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return _read_leniently(data)


def _read_leniently(data: bytes) -> _Message:
    """Ignores keys of any kind that it does not know. A body that has no numbers gets an empty pose."""
    fields = msgpack.unpackb(data, use_list=False, strict_map_key=False, object_pairs_hook=_without_repeats)
    bodies = {name: _numbers(pose) for name, pose in fields["bodies"].items() if type(name) is str}
    synthetic, latency = bool(fields.get("synthetic")), float(fields.get("latency", 0.0))
    return _Message(int(fields["frame"]), float(fields["time"]), bodies, synthetic, latency)


def _numbers(pose: Any) -> tuple[float, ...]:
    try:
        return tuple(map(float, pose)) if type(pose) is tuple else ()
    except (ValueError, TypeError):
        return ()


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Of two bodies with one name, neither can be trusted."""
    mapping = dict(pairs)
    if len(mapping) == len(pairs):
        return mapping
    counts = Counter(key for key, _ in pairs)
    return {key: value for key, value in pairs if counts[key] == 1}
