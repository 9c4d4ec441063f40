"""The session log's bytes. docs/log-format.md describes them."""

import functools
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

import msgpack

from quadgame.daemon.core.events import Event, Output, Record
from quadgame.errors import InputError

FORMAT_VERSION = 1
MAX_RECORD_BYTES = 64 << 20
WRONG_SHAPE = "a record has the wrong shape"

_NAME = "quadgame-log"
SIGNATURE: bytes = msgpack.packb([_NAME, FORMAT_VERSION])
_TYPES = {kind.__name__: kind for kind in (*get_args(Event), *get_args(Output))}
_MARK = 0x92  # how an array of two begins; a record has five
_packer = msgpack.Packer()
_unpack = functools.partial(msgpack.unpackb, use_list=False, strict_map_key=False)


def pack_record(time: float, event: Event, outputs: list[Output], took: float) -> bytes:
    named = [(type(output).__name__, output) for output in outputs]
    payload: bytes = _packer.pack((type(event).__name__, time, event, named, took))
    return payload


def pack_mark(kind: str, content: object) -> bytes:
    """`start`, `dropped`, `idle` or `end`."""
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
        self.idle_gaps = 0  # stretches left out, so far, in which the daemon was disarmed and nothing moved
        self.idle_frames = 0  # the frames in them
        self.offset = 0  # bytes read, after the signature
        self.damage = ""  # why reading stopped early, other than the file's end
        self.header: dict[str, Any] | None = None  # None: cut before the first record's end
        self.payloads = self._read()  # of the records, checked but still packed
        if next(self.payloads, None):
            raise InputError(f"{path}: has no start record; it was not written by quadgame")

    @property
    def complete(self) -> bool:
        return self.summary is not None and not self.dropped

    def __iter__(self) -> Iterator[Record]:
        try:
            for payload in self.payloads:
                kind, time, fields, outputs, took = _unpack(payload)
                made = [_TYPES[name](*values) for name, values in outputs]
                yield Record(time, _TYPES[kind](*fields), made, took)
        except (ValueError, TypeError, KeyError):
            self.damage = WRONG_SHAPE

    def _read(self) -> Iterator[bytes]:
        """Takes the marks itself, and yields b"" once it has the header."""
        try:
            file = self.path.open("rb")
        except OSError as error:
            raise InputError(f"{self.path}: cannot be read: {error.strerror}") from None
        with file:
            self._check(file.read(len(SIGNATURE)))
            envelopes = msgpack.Unpacker(
                file, read_size=1 << 18, max_buffer_size=MAX_RECORD_BYTES, max_array_len=2, max_map_len=0
            )
            try:
                for checksum, payload in envelopes:
                    if zlib.crc32(payload) != checksum:
                        raise ValueError
                    if payload[0] != _MARK:
                        yield payload
                    elif self.header is not None:
                        self._take_mark(*_unpack(payload))
                    else:
                        kind, content = _unpack(payload)
                        self.header = content if kind == "start" and isinstance(content, dict) else None
                        yield payload if self.header is None else b""
                    self.offset = envelopes.tell()
            except (ValueError, TypeError, IndexError, msgpack.UnpackException):
                self.damage = f"the record at byte {len(SIGNATURE) + self.offset} is damaged"

    def _take_mark(self, kind: str, content: Any) -> None:
        if kind == "end":
            self.summary = dict(content)
        elif kind == "dropped":
            self.dropped += content
        elif kind == "idle":
            self.idle_gaps, self.idle_frames = self.idle_gaps + 1, self.idle_frames + content
        else:
            raise ValueError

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
