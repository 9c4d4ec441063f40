"""The lines that GRBL sends, and what its codes mean."""

import re
from typing import NamedTuple

from quadgame.drivers.mount import Point

MAX_LINE_BYTES = 1024

BANNER = re.compile(rb"Grbl(?:HAL)? (\d+\.\d+)")  # may follow noise from the reset on the same line
CODE = re.compile(rb"(error|ALARM):(\d+)")
SETTING = re.compile(rb"\$(\d+)=(-?\d+(?:\.\d+)?)")
OPTIONS = re.compile(rb"\[OPT:([^,\]]*),(\d+),(\d+).*\]")
OF_NO_INTEREST = re.compile(rb"\[.*\]|\$\d+=.*|>.*")  # messages, text settings, and startup lines' echoes
DOOR_MESSAGE = b"[MSG:Check Door]"

_REPORT = re.compile(rb"<(Idle|Run|Jog|Home|Alarm|Check|Sleep|Tool|Hold:\d|Door:\d)((?:\|[^|<>]+)+)>")

_CHECK_SWITCHES = "check the limit switches and their wiring"
_CHECK_CABLE = "a byte was lost or changed on the way, so check the cable"
_CHECK_TRAVEL = "check `origin_mm`, `axes` and $130 and $131"
_MEANINGS = {
    "ALARM:1": "a limit switch was hit: clear the gantry's way and check its belts",
    "ALARM:2": f"a move beyond the travel: {_CHECK_TRAVEL}",
    "ALARM:3": "a reset in motion: check the reset input's wiring",
    "ALARM:6": "a reset while homing: check the reset input's wiring",
    "ALARM:7": "the door opened while homing: close it",
    "ALARM:8": f"homing could not leave a switch: raise $27, or {_CHECK_SWITCHES}",
    "ALARM:9": f"homing found no switch: {_CHECK_SWITCHES}; stock GRBL homes Z first, so rebuild it for X, Y",
    "ALARM:10": f"homing failed (grblHAL: its e-stop is pressed): {_CHECK_SWITCHES}",
    "error:5": "homing is disabled: set $22=1",
    "error:8": "it was not idle: check that nothing else commands it",
    "error:13": "the door is open: close it",
    "error:15": f"a jog beyond the travel: {_CHECK_TRAVEL}, and the cable",
    **dict.fromkeys((f"error:{code}" for code in (1, 2, 3, 9, 20)), f"a broken line: {_CHECK_CABLE}"),
    "error:16": f"a bad jog: {_CHECK_CABLE}",
    "error:22": f"a jog without a feed rate: {_CHECK_CABLE}",
}


class Report(NamedTuple):
    """The answer to `?`."""

    state: str  # such as Idle, Jog, Alarm or Door:1
    position: Point  # mm
    is_work_position: bool  # by $10; otherwise a machine position
    work_offset: Point | None  # sent now and then, and in the first report after a reset
    free_blocks: int | None
    door_open: bool


class Lines:
    """Joins the pieces in which bytes arrive into whole lines."""

    def __init__(self) -> None:
        self._rest = b""

    def take(self, data: bytes) -> list[bytes]:
        lines = (self._rest + data).split(b"\n")
        self._rest = lines.pop()
        if len(self._rest) > MAX_LINE_BYTES:
            lines.append(self._rest)
            self._rest = b""
        return [stripped for line in lines if (stripped := line.strip())]


def parse_report(line: bytes) -> Report | None:
    """Parses a status report. Returns None for any other line, and for a broken report."""
    if not (found := _REPORT.fullmatch(line)):
        return None
    fields = dict(field.partition(b":")[::2] for field in found[2][1:].split(b"|"))
    try:
        return Report(
            state=found[1].decode(),
            position=_point(fields.get(b"MPos") or fields[b"WPos"]),
            is_work_position=b"WPos" in fields,
            work_offset=_point(fields[b"WCO"]) if b"WCO" in fields else None,
            free_blocks=int(fields[b"Bf"].split(b",")[0]) if b"Bf" in fields else None,
            door_open=b"D" in fields.get(b"Pn", b""),
        )
    except (KeyError, ValueError):
        return None


def explain(code: str) -> str:
    """Returns the meaning and the remedy of a line such as ALARM:1 or error:15."""
    return f"GRBL sent {code}, {_MEANINGS.get(code, 'which its manual explains')}"


def _point(text: bytes) -> Point:
    x_mm, y_mm, *_ = text.split(b",")
    return float(x_mm), float(y_mm)
