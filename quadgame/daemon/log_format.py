"""The session log's bytes. docs/log-format.md describes them."""

import functools
import operator
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, get_args

import msgpack
import msgspec

from quadgame.daemon.core.events import CallHook, Event, Output, Record
from quadgame.daemon.log_upgrade import Upgrade
from quadgame.errors import InputError

FORMAT_VERSION = 2
MAX_RECORD_BYTES = 64 << 20
WRONG_SHAPE = "a record has the wrong shape"

_NAME = "quadgame-log"
SIGNATURE: bytes = msgpack.packb([_NAME, FORMAT_VERSION])
_EVENTS = {kind.__name__: kind for kind in get_args(Event)}
_OUTPUTS = {kind.__name__: kind for kind in get_args(Output)} | {"Tell": CallHook}  # its name in format 1
_MARK = 0x92  # how an array of two begins; a record has five
_packer = msgpack.Packer()
_unpack = functools.partial(msgpack.unpackb, use_list=False, strict_map_key=False)


def _tagged_union(layouts: dict[str, list[tuple[str, Any]]]) -> Any:
    """A type for msgspec: an array that begins with one of the names, and goes on with that name's fields."""
    structs = (
        msgspec.defstruct(name, fields, tag=name, array_like=True, gc=False)
        for name, fields in layouts.items()
    )
    return functools.reduce(operator.or_, structs)


_OUTPUT = _tagged_union({name: [("content", kind)] for name, kind in _OUTPUTS.items()})
_AFTER_EVENT = [("outputs", list[_OUTPUT]), ("took", float)]  # type: ignore[valid-type]
_RECORD = _tagged_union(
    {name: [("time", float), ("event", kind), *_AFTER_EVENT] for name, kind in _EVENTS.items()}
)
_decode = msgspec.msgpack.Decoder(_RECORD).decode


def decode_records(payloads: Iterable[bytes]) -> Iterator[Record]:
    """Checks each payload against the types in events.py, and raises ValueError if it does not fit them."""
    for one in map(_decode, payloads):
        outputs = []
        for output in one.outputs:  # a plain loop and `tuple.__new__` save a tenth of a long log's reading
            outputs.append(output.content)
        yield tuple.__new__(Record, (one.time, one.event, outputs, one.took))


def pack_record(time: float, event: Event, outputs: list[Output], took: float) -> bytes:
    named = [(type(output).__name__, output) for output in outputs]
    payload: bytes = _packer.pack((type(event).__name__, time, event, named, took))
    return payload


def pack_mark(kind: str, content: object) -> bytes:
    """`start`, `dropped`, `idle` or `end`."""
    payload: bytes = msgpack.packb((kind, content))
    return payload


def sealed(payload: bytes) -> bytes:
    """The payload with its checksum, as the file holds it."""
    envelope: bytes = msgpack.packb((zlib.crc32(payload), payload))
    return envelope


class LogReader:
    """Streams a log's records in the present format, up to the last whole one."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.format = FORMAT_VERSION  # that the file has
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
            if self.format == 1 and self.header:
                upgrade = Upgrade(self.header)
                yield from upgrade.records(decode_records(self.payloads))
                yield from upgrade.final_score(self.summary or {})
            else:
                yield from decode_records(self.payloads)
        except (ValueError, TypeError, KeyError):
            self.damage = WRONG_SHAPE

    def _read(self) -> Iterator[bytes]:
        """Yields b"" once it has the header, and then each record's payload. Marks set attributes."""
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
        if signature[:-1] != SIGNATURE[:-1]:
            raise InputError(
                f"{self.path}: not a quadgame session log; `quadgame run` prints the path of its own"
            )
        self.format = signature[-1]
        if not 1 <= self.format <= FORMAT_VERSION:
            raise InputError(
                f"{self.path}: log format {self.format}, but this quadgame reads up to "
                f"{FORMAT_VERSION}; upgrade it"
            )
