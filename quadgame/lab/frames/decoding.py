"""Unpacks a record in one call into C, which is what makes an hour of them a matter of seconds."""

import functools
import operator
from typing import Any, get_args

import msgspec

from quadgame.daemon.core.events import Ask, Event, Output


def _tagged(kind: type, fields: list[tuple[str, Any]]) -> Any:
    return msgspec.defstruct(kind.__name__, fields, tag=kind.__name__, array_like=True, gc=False)


_OUTPUT = functools.reduce(
    operator.or_,
    [_tagged(kind, [("content", msgspec.Raw if kind is Ask else kind)]) for kind in get_args(Output)],
)
_RECORD = functools.reduce(
    operator.or_,
    [
        _tagged(kind, [("time", float), ("event", kind), ("outputs", list[_OUTPUT]), ("took", float)])  # type: ignore[valid-type]
        for kind in get_args(Event)
    ],
)

# Gives what `LogReader` gives, except that each output is wrapped as `.content`, and an `Ask` stays packed.
decode_record = msgspec.msgpack.Decoder(_RECORD).decode
