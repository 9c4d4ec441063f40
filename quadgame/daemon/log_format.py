"""The session log's bytes. docs/log-format.md describes them."""

import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, get_args

import msgpack

from quadgame.daemon.events import Event, Output
from quadgame.errors import InputError

FORMAT_VERSION = 1
MAX_RECORD_BYTES = 64 << 20

_NAME = "quadgame-log"
SIGNATURE: bytes = msgpack.packb([_NAME, FORMAT_VERSION])
_TYPES = {kind.__name__: kind for kind in (*get_args(Event), *get_args(Output))}
_packer = msgpack.Packer()


class Record(NamedTuple):
    time: float
    event: Event
    outputs: list[Output]
    took: float  # s from the event until its commands were written


def pack_record(time: float, event: Event, outputs: list[Output], took: float) -> bytes:
    named = [(type(output).__name__, output) for output in outputs]
    payload: bytes = _packer.pack((type(event).__name__, time, event, named, took))
    return payload


def pack_mark(kind: str, content: object) -> bytes:
    """`start`, `dropped` or `end`."""
    payload: bytes = msgpack.packb((kind, content))
    return payload


def sealed(payload: bytes) -> bytes:
    envelope: bytes = msgpack.packb((zlib.crc32(payload), payload))
    return envelope


class LogReader:
    """Streams a log's records, up to the last whole one."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.summary: dict[str, Any] | None = None  # from the end mark, once it is reached
        self.dropped = 0  # records that the daemon could not store, so far
        self.damage = ""  # why reading stopped early, other than the file's end
        self._payloads = self._read()
        first = next(self._payloads, None)
        self.header: dict[str, Any] | None = None  # None: cut before the first record's end
        if first is not None:
            if len(first) != 2 or first[0] != "start" or not isinstance(first[1], dict):
                raise InputError(f"{path}: has no start record; it was not written by quadgame")
            self.header = first[1]

    @property
    def complete(self) -> bool:
        return self.summary is not None and not self.dropped

    def __iter__(self) -> Iterator[Record]:
        try:
            for kind, *content in self._payloads:
                if kind == "end":
                    (self.summary,) = content
                elif kind == "dropped":
                    self.dropped += content[0]
                else:
                    time, fields, outputs, took = content
                    made = [_TYPES[name](*values) for name, values in outputs]
                    yield Record(time, _TYPES[kind](*fields), made, took)
        except (ValueError, TypeError, KeyError, IndexError):
            self.damage = "a record has the wrong shape"

    def _read(self) -> Iterator[tuple[Any, ...]]:
        try:
            file = self.path.open("rb")
        except OSError as error:
            raise InputError(f"{self.path}: cannot be read: {error.strerror}") from None
        with file:
            self._check(file.read(len(SIGNATURE)))
            envelopes = msgpack.Unpacker(
                file, read_size=1 << 18, max_buffer_size=MAX_RECORD_BYTES, max_array_len=2, max_map_len=0
            )
            offset = 0
            try:
                for checksum, payload in envelopes:
                    if zlib.crc32(payload) != checksum:
                        raise ValueError
                    yield tuple(msgpack.unpackb(payload, use_list=False, strict_map_key=False))
                    offset = envelopes.tell()
            except (ValueError, TypeError, msgpack.UnpackException):
                self.damage = f"the record at byte {len(SIGNATURE) + offset} is damaged"

    def _check(self, signature: bytes) -> None:
        if SIGNATURE.startswith(signature):
            return
        if signature[:-1] == SIGNATURE[:-1]:
            raise InputError(
                f"{self.path}: log format {signature[-1]}, but this quadgame reads up to "
                f"{FORMAT_VERSION}; upgrade it"
            )
        raise InputError(
            f"{self.path}: not a quadgame session log; `quadgame run` prints the path of its own"
        )
