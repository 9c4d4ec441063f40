"""What a Crazyflie says of itself: its firmware, parameters and reports, and how to ask for each."""

import math
import re
import struct
from collections.abc import Iterable, Mapping, Sequence
from enum import IntFlag, auto
from typing import NamedTuple

from quadgame.drivers.crazyflie import crtp
from quadgame.drivers.crazyflie.exchange import Request, Script

_PARAMETER_CODES = {0: "b", 1: "h", 2: "i", 3: "q", 6: "f", 7: "d", 8: "B", 9: "H", 10: "I", 11: "Q"}
_LOG_TYPES = {"H": 2, "b": 4, "f": 7}
_POSE_FIX = (2025, 12)
_PROTOCOL_AFTER_POSE_FIX = 11  # 2025.09 and 2025.12 both speak protocol 10


class Flags(IntFlag):
    """The bits of `supervisor.info`."""

    CAN_ARM = auto()
    ARMED = auto()
    SELF_ARMING = auto()
    CAN_FLY = auto()
    FLYING = auto()
    TUMBLED = auto()
    LOCKED = auto()
    CRASHED = auto()


_ABLE = int(Flags.CAN_ARM | Flags.ARMED)


class _Block(NamedTuple):
    """Log variables that the drone reports together."""

    number: int
    period_ms: int
    layout: str
    names: tuple[str, ...]


# Numbers and layouts are fixed, so that the guardian can read the reports that the daemon asked for.
_STATE = _Block(
    1, 30, "Hffff", ("supervisor.info", *(f"stateEstimate.{name}" for name in ("x", "y", "z", "yaw")))
)
_BATTERY = _Block(2, 200, "fb", ("pm.vbat", "pm.state"))
_STATE_REPORT, _BATTERY_REPORT = (struct.Struct("<5x" + block.layout) for block in (_STATE, _BATTERY))


class _Entry(NamedTuple):
    id: bytes
    type: int


_Table = dict[str, _Entry]


class Onboard:
    def __init__(self) -> None:
        self.protocol, self.release = 0, ""
        self.takes_full_poses = False
        self.parameters: dict[str, float] = {}
        self.flags = Flags(0)
        self.estimate = (0.0, 0.0, 0.0, 0.0)  # x, y, z, yaw
        self.reported_at = -math.inf
        self.able_at = -math.inf  # when it last was armed, or could be
        self.volts: float | None = None
        self.charging = False
        self._parameter_table: _Table = {}
        self._log_table: _Table = {}
        self._known_tables: dict[bytes, _Table] = {}  # by checksum: a new battery needs no new download

    @property
    def state(self) -> str:
        """In a word."""
        named = (Flags.LOCKED, Flags.CRASHED, Flags.TUMBLED, Flags.FLYING, Flags.ARMED)
        return next((str(flag.name).lower() for flag in named if flag in self.flags), "disarmed")

    def take_report(self, now: float, packet: bytes) -> bool:
        """Returns whether the log packet held a new state."""
        if len(packet) == _STATE_REPORT.size and packet[1] == _STATE.number:
            info, x, y, z, yaw = _STATE_REPORT.unpack(packet)
            self.flags, self.reported_at = Flags(info & 0xFF), now
            self.estimate = (x, y, z, math.radians(yaw))
            if info & _ABLE:
                self.able_at = now
            return True
        if len(packet) == _BATTERY_REPORT.size and packet[1] == _BATTERY.number:
            self.volts, power_state = _BATTERY_REPORT.unpack(packet)
            self.charging = power_state in (1, 2)
        return False

    def identify(self) -> Script[None]:
        protocol, release = yield [(crtp.VERSION + bytes([question]), 2) for question in range(2)]
        self.protocol = int.from_bytes(protocol[:1])
        self.release = release.decode(errors="replace").strip("\0 ")
        date = re.match(r"(\d{4})\.(\d+)", self.release)
        self.takes_full_poses = self.protocol >= _PROTOCOL_AFTER_POSE_FIX or bool(
            date and (int(date[1]), int(date[2])) >= _POSE_FIX
        )

    def read_tables(self) -> Script[None]:
        """Learn the ids of the parameters and log variables, which differ from build to build."""
        self._parameter_table = yield from self._read_table(crtp.PARAMETER_TABLE)
        self._log_table = yield from self._read_table(crtp.LOG_TABLE)

    def lacks(self, parameters: Iterable[str]) -> list[str]:
        """Which of these parameters, and of the log variables that a flight needs, its build lacks."""
        missing = [name for name in parameters if name not in self._parameter_table]
        return missing + [name for name in _STATE.names if name not in self._log_table]

    def read(self, names: Iterable[str]) -> Script[None]:
        """Into `parameters`. Those that it lacks are left out."""
        entries = {name: self._parameter_table[name] for name in names if name in self._parameter_table}
        replies = yield [(crtp.PARAMETER_READ + entry.id, 3) for entry in entries.values()]
        self.parameters = {
            name: struct.unpack_from(_layout(entry), reply, 1)[0]
            for (name, entry), reply in zip(entries.items(), replies, strict=True)
        }

    def write(self, values: Mapping[str, float]) -> Script[None]:
        """Until it restarts: storing a parameter takes another command, which is never sent."""
        entries = ((self._parameter_table[name], value) for name, value in values.items())
        yield [
            (crtp.PARAMETER_WRITE + entry.id + struct.pack(_layout(entry), value), 3)
            for entry, value in entries
        ]

    def start_reports(self) -> Script[None]:
        blocks = [block for block in (_STATE, _BATTERY) if set(block.names) <= set(self._log_table)]
        yield [(crtp.LOG_CONTROL + b"\x05", 2)]  # deletes what another program asked for
        yield [self._create(block) for block in blocks]
        yield [(crtp.LOG_CONTROL + bytes([3, block.number, block.period_ms // 10]), 3) for block in blocks]

    def reset_estimate(self, pose: Sequence[float]) -> Script[None]:
        """Restart its Kalman filter at x, y, z and yaw. Sent positions alone, it keeps this heading."""
        yield from self.write(dict(zip(INITIAL_POSE, pose, strict=True)))
        yield from self.write({"kalman.resetEstimation": 1})

    def _create(self, block: _Block) -> Request:
        variables = zip(block.layout, block.names, strict=True)
        wanted = b"".join(bytes([_LOG_TYPES[code]]) + self._log_table[name].id for code, name in variables)
        return crtp.LOG_CONTROL + bytes([6, block.number]) + wanted, 3

    def _read_table(self, header: bytes) -> Script[_Table]:
        (summary,) = yield [(header + b"\x03", 2)]
        if summary not in self._known_tables:
            ids = [index.to_bytes(2, "little") for index in range(int.from_bytes(summary[:2], "little"))]
            replies = yield [(header + b"\x02" + id, 4) for id in ids]
            self._known_tables[summary] = {
                reply[1:].rstrip(b"\0").replace(b"\0", b".").decode(errors="replace"): _Entry(id, reply[0])
                for id, reply in zip(ids, replies, strict=True)
            }
        return self._known_tables[summary]


INITIAL_POSE = tuple(f"kalman.initial{name}" for name in ("X", "Y", "Z", "Yaw"))


def _layout(parameter: _Entry) -> str:
    return "<" + _PARAMETER_CODES[parameter.type & 0x0F]
