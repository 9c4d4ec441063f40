"""MCAP with JSON channels: /frames for plots, and /poses and /events in Foxglove's own schemas."""

import json
import math
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any, BinaryIO

import msgspec
import numpy as np
from mcap.writer import CompressionType, Writer

from quadgame.config.schema import Config
from quadgame.daemon.log_format import LogReader
from quadgame.errors import InputError
from quadgame.lab.frames.cells import WHOLE, cells
from quadgame.lab.frames.table import Columns, Mark, Tabulator
from quadgame.lab.logs import TimeRange

_POSES_HZ = 20
_LEVELS = {"fault": 4, "warning": 3}  # of foxglove.Log; all else is 2, INFO


def _object(**properties: Any) -> dict[str, Any]:
    """A JSON schema. Foxglove takes one type for each field, so what is missing is left out, not null."""
    typed = {name: {"type": kind} if isinstance(kind, str) else kind for name, kind in properties.items()}
    return {"type": "object", "properties": typed}


_STAMP = _object(sec="integer", nsec="integer")
_XYZ = dict.fromkeys("xyz", "number")
_POSE = _object(position=_object(**_XYZ), orientation=_object(**_XYZ, w="number"))
_POSES = _object(timestamp=_STAMP, frame_id="string", poses={"type": "array", "items": _POSE})
_LOG = _object(
    timestamp=_STAMP, level="integer", message="string", name="string", file="string", line="integer"
)


def write_mcap(
    file: BinaryIO,
    reader: LogReader,
    config: Config,
    table: Tabulator,
    blocks: Iterator[Columns],
    wanted: TimeRange,
) -> None:
    writer = Writer(file, compression=CompressionType.LZ4)
    writer.start(library="quadgame")
    writer.add_metadata("quadgame", {"config": json.dumps(config.as_data())})
    poses = _channel(writer, "/poses", "foxglove.PosesInFrame", _POSES)
    events = _channel(writer, "/events", "foxglove.Log", _LOG)
    encode = msgspec.json.Encoder().encode
    for number, block in enumerate(blocks):
        if not number:
            frames = _channel(writer, "/frames", f"quadgame.{config.game}", _frame_schema(block, table))
            fields = [(name, Any, None) for name in block]
            message = msgspec.defstruct("Frame", fields, omit_defaults=True, gc=False)
        texts = {name: np.array(choices, object) for name, choices in table.texts.items()}
        times = (_epoch(reader, table) + (block["time"] * 1e9).astype(int)).tolist()
        for time, row in zip(times, cells(block, texts, missing=None), strict=True):
            writer.add_message(frames, time, encode(message(*row)), time)
        for index in np.flatnonzero(np.diff(np.floor(block["time"] * _POSES_HZ), prepend=-1)).tolist():
            time = times[index]
            writer.add_message(poses, time, encode(_poses(time, config.bodies, block, index)), time)
    for mark in table.marks:
        if wanted.start <= mark.time <= wanted.end:
            time = _epoch(reader, table) + round(mark.time * 1e9)
            writer.add_message(events, time, encode(_event(time, mark)), time)
    writer.finish()  # type: ignore[no-untyped-call]


def _channel(writer: Writer, topic: str, name: str, schema: dict[str, Any]) -> int:
    schema_id = writer.register_schema(name, "jsonschema", json.dumps({"title": name, **schema}).encode())
    return writer.register_channel(topic, "json", schema_id)


def _frame_schema(block: Columns, table: Tabulator) -> dict[str, Any]:
    numbers = {name: "integer" if name.endswith(WHOLE) else "number" for name in block}
    return _object(**numbers | dict.fromkeys(table.texts, "string"))


def _epoch(reader: LogReader, table: Tabulator) -> int:
    """The first record's time, in nanoseconds since 1970."""
    header = reader.header or {}
    try:
        opened = datetime.fromisoformat(header["date"]).timestamp()
        return round(1e9 * (opened + max(table.began - float(header["clock"]), 0.0)))
    except (KeyError, TypeError, ValueError):
        raise InputError(f"{reader.path}: its start record has no date; quadgame did not write it") from None


def _stamp(time: int) -> dict[str, int]:
    return {"sec": time // 10**9, "nsec": time % 10**9}


def _poses(time: int, bodies: Mapping[str, str], block: Columns, index: int) -> dict[str, Any]:
    poses = []
    for role in bodies:
        position = {axis: block[f"{role}_{axis}"].item(index) for axis in "xyz"}
        orientation = {"x": 0.0, "y": 0.0, "z": 0.0, "w": 1.0}
        if f"{role}_qw" in block:
            orientation = {axis: block[f"{role}_q{axis}"].item(index) for axis in orientation}
        if not math.isnan(position["x"] + sum(orientation.values())):
            poses.append({"position": position, "orientation": orientation})
    return {"timestamp": _stamp(time), "frame_id": "field", "poses": poses}


def _event(time: int, mark: Mark) -> dict[str, Any]:
    level, name = _LEVELS.get(mark.kind, 2), f"{mark.side} {mark.kind}".strip()
    return {
        "timestamp": _stamp(time),
        "level": level,
        "message": mark.text,
        "name": name,
        "file": "",
        "line": 0,
    }
