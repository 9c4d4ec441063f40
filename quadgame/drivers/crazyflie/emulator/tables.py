"""The firmware's parameters and log variables, which a client finds by name (param_logic.c, log.c)."""

import errno
import struct
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass

_PARAMETER_TYPES = {"B": 0x08, "H": 0x09, "b": 0x00, "f": 0x06}
_LOG_TYPES = {"B": 1, "H": 2, "I": 3, "b": 4, "h": 5, "i": 6, "f": 7, "e": 8}
_LOG_CODES = {number: code for code, number in _LOG_TYPES.items()}
_READ_ONLY = 0x40
_MOST_BLOCKS, _MOST_VARIABLES, _LONGEST_BLOCK = 16, 128, 26


class _Table:
    """Answers questions for the number of entries, and for each entry's type and name."""

    def __init__(self, types: Mapping[str, int], limits: bytes = b"") -> None:
        self.names = sorted(types)
        self._entries = [
            bytes([types[name]]) + name.replace(".", "\0").encode() + b"\0" for name in self.names
        ]
        self._summary = struct.pack("<HI", len(types), zlib.crc32(b"".join(self._entries))) + limits

    def describe(self, request: bytes) -> bytes | None:
        if request[0] == 3:
            return b"\x03" + self._summary
        if request[0] != 2:
            return None
        index = int.from_bytes(request[1:3], "little")
        return request[:3] + self._entries[index] if index < len(self._entries) else b"\x02"


class Parameters(_Table):
    def __init__(self, declared: Mapping[str, tuple[str, float]]) -> None:
        """`declared` gives each parameter's `struct` code and value."""
        self._codes = {name: code for name, (code, _) in declared.items()}
        self._read_only = {name for name in declared if name.startswith(("deck.", "system."))}
        self.values = {name: value for name, (_, value) in declared.items()}
        super().__init__(
            {
                name: _PARAMETER_TYPES[code] | _READ_ONLY * (name in self._read_only)
                for name, code in self._codes.items()
            }
        )

    def answer(self, channel: int, request: bytes) -> bytes | None:
        if channel == 0:
            return self.describe(request)
        if channel == 3:  # by name, defaults and storing are not emulated
            return None
        index = int.from_bytes(request[:2], "little")
        if index >= len(self.names):
            return request[:2] + bytes([errno.ENOENT])
        name = self.names[index]
        layout = "<" + self._codes[name]
        if channel == 1:
            return request[:2] + b"\0" + struct.pack(layout, self.values[name])
        if name in self._read_only:
            return None
        (self.values[name],) = struct.unpack_from(layout, request, 2)
        return request


@dataclass
class _Block:
    layout: str
    readers: list[Callable[[], float]]
    period_s: float = 0.0
    due_at: float = float("inf")


class Log(_Table):
    def __init__(self, declared: Mapping[str, tuple[str, Callable[[], float]]]) -> None:
        """`declared` gives each variable's `struct` code, and a function that reads it."""
        self._readers = {name: read for name, (_, read) in declared.items()}
        self.blocks: dict[int, _Block] = {}
        types = {name: _LOG_TYPES[code] for name, (code, _) in declared.items()}
        super().__init__(types, bytes([_MOST_BLOCKS, _MOST_VARIABLES]))

    def answer(self, uptime: float, channel: int, request: bytes) -> bytes | None:
        if channel == 0:
            return self.describe(request)
        request = request.ljust(2, b"\0")
        return request[:2] + bytes([self._control(uptime, request[0], request[1], request[2:])])

    def samples(self, uptime: float) -> list[bytes]:
        """One from each block that is due."""
        samples = []
        for number, block in self.blocks.items():
            if uptime >= block.due_at:
                block.due_at = max(block.due_at + block.period_s, uptime) if block.period_s else float("inf")
                values = (
                    read() if code in "fe" else int(read())
                    for code, read in zip(block.layout[1:], block.readers, strict=True)
                )
                stamp = (int(uptime * 1000) & 0xFFFFFF).to_bytes(3, "little")
                samples.append(bytes([number]) + stamp + struct.pack(block.layout, *values))
        return samples

    def _control(self, uptime: float, command: int, number: int, rest: bytes) -> int:
        """Returns an error number, or 0."""
        if command == 5:
            self.blocks.clear()
            return 0
        if command == 6:
            if number in self.blocks:
                return errno.EEXIST
            if len(self.blocks) == _MOST_BLOCKS:
                return errno.ENOMEM
            self.blocks[number] = _Block("<", [])
        if not (block := self.blocks.get(number)):
            return errno.ENOENT
        if command in (6, 7):
            return self._append(block, rest)
        if command == 2:
            del self.blocks[number]
        elif command in (3, 8):
            block.period_s = int.from_bytes(rest, "little") * (0.01 if command == 3 else 0.001)
            block.due_at = uptime + block.period_s
        elif command == 4:
            block.due_at = float("inf")
        else:
            return errno.ENOEXEC
        return 0

    def _append(self, block: _Block, variables: bytes) -> int:
        for kind, index in struct.iter_unpack("<BH", variables):
            layout = block.layout + _LOG_CODES[kind & 0x0F]
            if struct.calcsize(layout) > _LONGEST_BLOCK:
                return errno.E2BIG
            if index >= len(self.names):
                return errno.ENOENT
            block.layout = layout
            block.readers.append(self._readers[self.names[index]])
        return 0
