"""An emulated GRBL 1.1 board: the part of the firmware that a jogging host can meet, with its buffers."""

import math
import re

from quadgame.drivers.emulation.api import FaultEffect, Mallet
from quadgame.drivers.gantry.emulator import GANTRY_FAULTS, EmulatedGantry
from quadgame.drivers.grbl.emulated_board import (
    HOMING_FEED,
    PULL_OFF,
    SOFT_LIMITS,
    STATUS_FIELDS,
    STEPS_PER_MM,
    Board,
)
from quadgame.drivers.grbl.emulated_motion import Motion
from quadgame.drivers.grbl.machine import (
    ACCELERATION,
    HOMING_DIRECTIONS,
    HOMING_ON,
    JUNCTION_DEVIATION,
    MAX_FEED,
    TRAVEL,
)
from quadgame.drivers.mount import Mount, Point

BOOTLOADER_S = 1.0
LINE_S = 0.0009  # to parse and plan one

FAULTS = GANTRY_FAULTS | {
    "lose_byte": FaultEffect(loses_position=True),
    "restart": FaultEffect(ends_play=True),  # a dip in the board's power
    "garble": FaultEffect(),  # its next line
    "limit": FaultEffect(ends_play=True),  # a limit switch is hit
    "door": FaultEffect(),
    "full_buffer": FaultEffect(),  # it reads no more lines
}

_WORD = re.compile(r"([A-Z])(-?\d+\.?\d*)")


class EmulatedGrbl(EmulatedGantry):
    state: str
    _boots_at: float
    _parses_at: float

    def __init__(self, mount: Mount, baud: int, mallet: Mallet, board: Board) -> None:
        mount, self._settings = board.build(mount, mallet.envelope)
        super().__init__(mount, baud)
        self._board, self._carriage = board, mount.to_machine(*mallet.start)
        self.motion = Motion(
            self._pair(MAX_FEED, 1 / 60), self._pair(ACCELERATION), self._settings[JUNCTION_DEVIATION]
        )
        self.homings = 0
        self._received = bytearray()
        self._door_open = self._stuck = self._garble = False
        self._power_up(-BOOTLOADER_S)

    def opened(self, now: float) -> None:
        self._to_host.take(math.inf)
        if self._board.resets_on_open:
            self._power_up(now)

    def suffer(self, now: float, fault: str, begins: bool) -> None:
        super().suffer(now, fault, begins)
        self._now = now
        if fault == "door":
            self._door_open = begins
            if begins:
                self._open_door()
        elif fault == "full_buffer":
            self._stuck = begins
        elif begins and fault == "restart":
            self._power_up(now)
        elif begins and fault == "garble":
            self._garble = True
        elif begins and fault == "limit":
            self._alarm(1)
            self._say("[MSG:Reset to continue]")
            self._deaf = True

    def advance(self, now: float, dt: float) -> None:
        self._now, data = now, self._from_host.take(now)
        if self._boots_at < math.inf:  # the bootloader swallows what comes
            if now >= self._boots_at:
                self._boots_at = math.inf
                self._greet()
            return
        for byte in data:
            self._interrupt(byte)
        if self.motion.moving:
            self._step(*self.motion.advance(dt))
        if not self.motion.moving and self.state in ("Jog", "Home"):
            self._arrive()
        suspended = self.state in ("Door", "Home") or self.motion.cancelling or self._deaf or self._stuck
        has_room = len(self.motion.blocks) < self._board.planner_blocks
        if not suspended and has_room and now >= self._parses_at and b"\n" in self._received:
            line, _, self._received = self._received.partition(b"\n")
            self._parses_at = now + LINE_S
            if answer := self._execute(line.decode().strip().upper()):
                self._say(answer)

    def _power_up(self, now: float) -> None:
        self._now = self._parses_at = now
        self._boots_at = now + BOOTLOADER_S
        self.motion.halt((0.0, 0.0))
        self.state = "Alarm" if self._settings[HOMING_ON] else "Idle"
        self._deaf = False  # after a hard limit it heeds nothing but a reset
        self._door_due = False  # it opened during a jog

    def _greet(self) -> None:
        self._received.clear()
        self._deaf = self._door_due = False
        self._offset_due = True
        self._say("\r\nGrbl 1.1h ['$' for help]")
        if self.state == "Alarm":
            self._say("[MSG:'$H'|'$X' to unlock]")
        else:
            self.state = "Idle"
            if self._door_open:
                self._open_door()

    def _interrupt(self, byte: int) -> None:
        """Real-time commands are picked out of the stream as it arrives."""
        if byte == 0x18:
            if self.motion.moving:
                self._alarm(6 if self.state == "Home" else 3)
            self._greet()
        elif byte == ord("?"):
            if self.state != "Home" and not self._deaf:
                self._report()
        elif byte == ord("~"):
            if self.state == "Door" and not self._door_open:
                self.state = "Idle"
        elif byte > 0x7F:
            if byte == 0x85 and self.state == "Jog":
                self.motion.cancelling = True
        elif len(self._received) < self._board.receive_bytes:
            self._received.append(byte)
        else:
            self.overflows += 1

    def _execute(self, line: str) -> str:
        if line.startswith("$J="):
            return self._jog(line[3:]) if self.state in ("Idle", "Jog") else "error:8"
        if line in ("$H", "$I") and self.state == "Jog":
            return "error:8"
        if line == "$H":
            return self._home()
        if line == "$I":
            options = "VZ+" if self._settings[HOMING_DIRECTIONS] else "V+"
            self._say("[VER:1.1h.20190830:]")
            self._say(f"[OPT:{options},{self._board.planner_blocks},{self._board.receive_bytes}]")
        elif line == "$$":
            for number, value in self._settings.items():
                self._say(f"${number}={value:.3f}" if number >= STEPS_PER_MM else f"${number}={value:g}")
        elif line:
            return "error:3" if line[0] == "$" else "error:20" if self.state == "Idle" else "error:9"
        return "ok"

    def _jog(self, text: str) -> str:
        if _WORD.sub("", text):
            return "error:2"
        words = [(letter, float(number)) for letter, number in _WORD.findall(text)]
        if any(
            letter not in "XYF" and (letter, value) not in (("G", 90), ("G", 21)) for letter, value in words
        ):
            return "error:16"
        values, target = dict(words), list(self.motion.end)
        if values.get("F", 0) <= 0:
            return "error:22"
        for axis, letter in enumerate("XY"):
            if letter in values:
                steps = self._settings[STEPS_PER_MM + axis]
                target[axis] = round((values[letter] + self._board.work_offset_mm[axis]) * steps) / steps
                if (
                    self._settings[SOFT_LIMITS]
                    and not 0 <= target[axis] * self._inward(axis) <= self._settings[TRAVEL + axis]
                ):
                    return "error:15"
        self.motion.queue((target[0], target[1]), values["F"] / 60)
        if self.motion.moving:
            self.state = "Jog"
        return "ok"

    def _home(self) -> str:
        """The `ok` comes when it is done."""
        if not self._settings[HOMING_ON]:
            return "error:5"
        if self._door_open:
            return "error:13"
        self.state, self.homings = "Home", self.homings + 1
        self.motion.halt(self._carriage)
        self.motion.queue((0.0, 0.0), self._settings[HOMING_FEED] / 60)
        pull_off = self._settings[PULL_OFF]
        self.motion.queue((pull_off * self._inward(0), pull_off * self._inward(1)), 10.0)
        return ""

    def _inward(self, axis: int) -> int:
        """The sign of the coordinates. The switches are at zero."""
        return 1 if int(self._settings[HOMING_DIRECTIONS]) >> axis & 1 else -1

    def _arrive(self) -> None:
        if self.state == "Home" and math.dist(self._carriage, self.motion.position) > 1:
            self._alarm(9)
            self._greet()
            return
        if self.state == "Home":
            self._say("ok")
        self.state, self._door_due = "Door" if self._door_due else "Idle", False

    def _open_door(self) -> None:
        if self.state == "Home":
            self._alarm(7)
            self._greet()
        elif self.state != "Alarm":
            self._say("[MSG:Check Door]")
            if self.state == "Jog":
                self._door_due = self.motion.cancelling = True
            else:
                self.state = "Door"

    def _alarm(self, code: int) -> None:
        self.motion.halt(self.motion.position)
        self.state = "Alarm"
        self._say(f"ALARM:{code}")

    def _report(self) -> None:
        mask, offset, (x_mm, y_mm) = (
            int(self._settings[STATUS_FIELDS]),
            self._board.work_offset_mm,
            self.motion.position,
        )
        fields = [f"Door:{self._door_open:d}" if self.state == "Door" else self.state]
        if mask & 1:
            fields.append(f"MPos:{x_mm:.3f},{y_mm:.3f},0.000")
        else:
            fields.append(f"WPos:{x_mm - offset[0]:.3f},{y_mm - offset[1]:.3f},0.000")
        if mask & 2:
            free_blocks = self._board.planner_blocks - len(self.motion.blocks)
            fields.append(f"Bf:{free_blocks},{self._board.receive_bytes - len(self._received)}")
        fields.append(f"FS:{60 * self.motion.speed:.0f},0")
        if self._door_open:
            fields.append("Pn:D")
        if self._offset_due:
            fields.append(f"WCO:{offset[0]:.3f},{offset[1]:.3f},0.000")
        self._offset_due = False
        self._say(f"<{'|'.join(fields)}>")

    def _say(self, line: str) -> None:
        data = line.encode()
        if self._garble:
            data, self._garble = b"\xfe" + data[1:], False
        self._to_host.put(self._now, data + b"\r\n")

    def _pair(self, first: int, scale: float = 1.0) -> Point:
        return scale * self._settings[first], scale * self._settings[first + 1]
