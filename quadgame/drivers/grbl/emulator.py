"""An emulated GRBL 1.1 or grblHAL board: what a jogging host can meet of the firmware, faults included."""

import math
import re
from collections import deque
from collections.abc import Callable

from quadgame.drivers.emulation.api import FaultEffect, Mallet
from quadgame.drivers.gantry.emulator import GANTRY_FAULTS, EmulatedGantry
from quadgame.drivers.grbl.emulated_board import Board
from quadgame.drivers.grbl.emulated_motion import Motion
from quadgame.drivers.grbl.machine import (
    ACCELERATION,
    DOOR_OPTIONS,
    HARD_LIMITS,
    HOMING_DIRECTIONS,
    HOMING_FEED,
    HOMING_ON,
    IDLE_DELAY,
    JUNCTION_DEVIATION,
    MAX_FEED,
    NEVER_IDLE,
    PULL_OFF,
    SOFT_LIMITS,
    STATUS_FIELDS,
    STEPS_PER_MM,
    TRAVEL,
)
from quadgame.drivers.mount import MM_PER_M, Mount, Point

BOOTLOADER_S = 1.0
JOG_S = 0.005  # at the driver's default rate
RACE_S = 0.0005  # before the last step, in which a new jog comes too late to join the move
STEP_LOAD = 0.82  # the share of the processor that motion takes at the top step rate; fitted to GRBL

FAULTS = GANTRY_FAULTS | {
    "lose_byte": FaultEffect(loses_position=True),
    "restart": FaultEffect(ends_play=True),  # a dip in the board's power
    "garble": FaultEffect(),  # its next line
    "limit": FaultEffect(ends_play=True),  # a limit switch is hit
    "door": FaultEffect(),
    "full_buffer": FaultEffect(),  # it reads no more lines
}

_JOG_MODES = (("G", 21), ("G", 53), ("G", 90))
_WORD = re.compile(r"([A-Z])(-?\d+\.?\d*)")


class EmulatedGrbl(EmulatedGantry):
    state: str
    _agenda: deque[tuple[float, Callable[[], None]]]  # what it does next, and when; until then it is deaf
    _parsed: float
    _report_due: bool

    def __init__(self, mount: Mount, baud: int, mallet: Mallet, board: Board) -> None:
        mount, self._settings = board.build(mount, mallet.envelope)
        super().__init__(mount, baud)
        self._board, self._carriage = board, mount.to_machine(*mallet.start)
        self._firmware, self._hal = board.figures, board.firmware == "grblhal"
        limits = self._pair(MAX_FEED, 1 / 60), self._pair(ACCELERATION)
        self.motion = Motion(*limits, self._settings[JUNCTION_DEVIATION], self._firmware.segments)
        # The planner holds the braking distance, and behind it lie the segments, each as long as a jog.
        braking_s = max(mallet.envelope.speed) * MM_PER_M / (2 * min(limits[1]))
        self.lag_s = braking_s * (2 if board.corexy else 1) + JOG_S * self._firmware.segments
        waits = not self._hal and self._settings[IDLE_DELAY] != NEVER_IDLE
        self._dwell_s = self._settings[IDLE_DELAY] / 1000 if waits else 0.0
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
        elif begins and fault == "limit" and not self._agenda:
            self._alarm(1, then=self._await_reset)

    def advance(self, now: float, dt: float) -> None:
        self._now, data = now, self._from_host.take(now)
        for byte in data:
            if not self._agenda:
                self._interrupt(byte)
            elif byte == 0x18 and self._hal and self._agenda[-1][1] == self._await_reset:
                self._agenda.append((now, self._restart))  # GRBL forgets a reset that comes this early
        while self._agenda and self._agenda[0][0] <= now:
            self._agenda.popleft()[1]()
        if self._agenda:
            return
        if self.motion.moving:
            self._move(dt)
        if now < self._frozen_until:
            return
        if self._report_due and self.state != "Home" and not self._deaf:
            self._report()
        self._report_due = False
        if not self.motion.moving and self.state in ("Jog", "Run", "Home") and not self._stranded:
            self._arrive()
        suspended = self.state in ("Door", "Home") or self.motion.cancelling or self._stranded
        reads = not (suspended or self._deaf or self._stuck or self._locked or self._agenda)
        has_room = len(self.motion.blocks) < self._firmware.planner_blocks
        if not (reads and has_room and b"\n" in self._received):
            self._parsed = 0.0
            return
        self._parsed += dt * (1 - STEP_LOAD * min(self._step_share, 1)) / self._firmware.line_s
        if self._parsed >= 1:  # of the first line
            line, _, self._received = self._received.partition(b"\n")
            self._parsed %= 1
            if answer := self._execute(line.decode().strip().upper()):
                self._say(answer)

    def _move(self, dt: float) -> None:
        """Turns the motors. After its last step, GRBL waits `$1` in an interrupt; twice after a cancel."""
        cancelled, turned = self.motion.cancelling, self.motion.advance(dt)
        self._step(*self._to_axes(turned))
        steps = max(map(abs, turned)) * self._settings[STEPS_PER_MM]
        self._step_share = steps / (self._firmware.steps_per_s * dt) if self.motion.moving else 0.0
        if self._step_share > 1:  # the step interrupt leaves no time for the serial port
            self._garble = True
        if not self.motion.moving and self.state != "Home":
            self._cancelled, self._frozen_until = cancelled, self._now + (1 + cancelled) * self._dwell_s

    def _power_up(self, now: float) -> None:
        self._now, self._parsed = now, 0.0
        self._agenda = deque([(now + BOOTLOADER_S, self._greet)])
        self.motion.halt((0.0, 0.0))
        self.state = "Alarm" if self._settings[HOMING_ON] else "Idle"
        self._forget()

    def _forget(self) -> None:
        self._received.clear()
        self._deaf = False  # after a hard limit it heeds nothing but a reset
        self._door_due = False  # GRBL's door opened during a jog
        self._stranded = False  # grblHAL's did, which leaves it in Jog
        self._locked = False  # GRBL says Idle, but reads no line until a cycle start or a reset
        self._cancelled = self._report_due = False
        self._frozen_until = -math.inf
        self._step_share = 0.0  # of the top step rate

    def _restart(self) -> None:
        self._agenda.append((self._now + self._dwell_s, self._greet))

    def _await_reset(self) -> None:
        self._say("[MSG:Reset to continue]")
        self._deaf = True

    def _greet(self) -> None:
        self._forget()
        self._offset_due = True
        self._say(f"\r\n{self._firmware.banner}")
        if self.state == "Alarm":
            self._say("[MSG:'$H'|'$X' to unlock]")
        else:
            self.state = "Idle"
            if self._door_open:
                self._open_door()

    def _interrupt(self, byte: int) -> None:
        """Real-time commands are picked out of the stream as it arrives."""
        if byte == 0x18:
            if self.state in ("Jog", "Run", "Home"):
                self._alarm(6 if self.state == "Home" else 3, then=self._restart)
            else:
                self._restart()
        elif byte == ord("?"):
            self._report_due = True
        elif byte == ord("~"):
            self._locked = False
            if self.state == "Door" and not self._door_open:
                self.state = "Idle"
        elif byte == 0x19 and self._hal:  # stop
            self._received.clear()
            self.motion.halt(self.motion.position)
            self._stranded &= self._door_open
        elif byte > 0x7F:
            if byte == 0x85 and self.state == "Jog":
                self._cancel()
        elif len(self._received) < self._firmware.receive_bytes:
            self._received.append(byte)
        else:
            self.overflows += 1

    def _cancel(self) -> None:
        if self._hal:  # GRBL keeps the jogs that it has not parsed yet, and runs them next
            self._received.clear()
        if self.motion.moving:
            self.motion.cancelling = True
        elif not self._cancelled:
            self._cancelled, self._frozen_until = True, self._frozen_until + self._dwell_s
        elif self._now > self._frozen_until - self._dwell_s:  # it is handled too late, once the state is Idle
            self._locked = self._dwell_s > 0

    def _execute(self, line: str) -> str:
        if line.startswith("$J="):
            return self._jog(line[3:]) if self.state in ("Idle", "Jog") else "error:8"
        if line in ("$H", "$I") and self.state in ("Jog", "Run"):
            return "error:8"
        if line == "$H":
            return self._home()
        if line == "$I":
            options = "V" + "C" * self._board.corexy + "Z" * bool(self._settings[HOMING_DIRECTIONS])
            self._say("[VER:1.1f.20260817:]" if self._hal else "[VER:1.1h.20190830:]")
            self._say(f"[OPT:{options}+,{self._firmware.planner_blocks},{self._firmware.receive_bytes}]")
            if self._hal:
                self._say("[FIRMWARE:grblHAL]")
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
        if any(word[0] not in "XYF" and word not in _JOG_MODES for word in words):
            return "error:16"
        values, target = dict(words), list(self._to_axes(self.motion.end))
        if values.get("F", 0) <= 0:
            return "error:22"
        offset = (0.0, 0.0) if ("G", 53) in words else self._board.work_offset_mm
        for axis, letter in enumerate("XY"):
            if letter in values:
                steps = self._settings[STEPS_PER_MM + axis]
                target[axis] = round((values[letter] + offset[axis]) * steps) / steps
                if self._settings[SOFT_LIMITS] and not self._within_travel(axis, target[axis]):
                    return "error:15"
        # If the steps end while this line is planned, the main loop starts it as an ordinary move.
        too_late = self.state == "Jog" and self.motion.ends_within(RACE_S)
        feed = values["F"] / 60 * (math.sqrt(2) if self._hal and self._board.corexy else 1)
        self.motion.queue(self._to_motors((target[0], target[1])), feed)
        if self.motion.blocks:
            self.state = "Run" if too_late else "Jog"
        return "ok"

    def _within_travel(self, axis: int, place: float) -> bool:
        """With hard limits on, grblHAL keeps the pull-off clear of each end."""
        margin = self._settings[PULL_OFF] if self._hal and self._settings[HARD_LIMITS] else 0.0
        near = 0.0 if self._settings[HOMING_DIRECTIONS] else margin  # zero is then where homing ends
        return near <= place * self._inward(axis) <= self._settings[TRAVEL + axis] - margin

    def _to_motors(self, point: Point) -> Point:
        """A CoreXY's planner works in the motors' travel."""
        return (point[0] + point[1], point[0] - point[1]) if self._board.corexy else point

    def _to_axes(self, point: Point) -> Point:
        return ((point[0] + point[1]) / 2, (point[0] - point[1]) / 2) if self._board.corexy else point

    def _home(self) -> str:
        """Starts homing. Its `ok` comes when it is done."""
        if not self._settings[HOMING_ON]:
            return "error:5"
        if self._door_open:
            return "error:13"
        self.state, self.homings = "Home", self.homings + 1
        self.motion.halt(self._to_motors(self._carriage))
        self.motion.queue((0.0, 0.0), self._settings[HOMING_FEED] / 60)
        pull_off = self._settings[PULL_OFF]
        self.motion.queue(self._to_motors((pull_off * self._inward(0), pull_off * self._inward(1))), 10.0)
        return ""

    def _inward(self, axis: int) -> int:
        """The sign of the coordinates within the travel, since the homing switches are at zero."""
        return 1 if int(self._settings[HOMING_DIRECTIONS]) >> axis & 1 else -1

    def _arrive(self) -> None:
        if self.state == "Home" and math.dist(self._carriage, self._to_axes(self.motion.position)) > 1:
            self._alarm(9, then=self._restart)
            return
        if self.state == "Home":
            self._say("ok")
        self.state, self._door_due = "Door" if self._door_due else "Idle", False

    def _open_door(self) -> None:
        if self.state == "Home":
            self._alarm(7, then=self._restart)
        elif self.state == "Jog" and self._hal and int(self._settings.get(DOOR_OPTIONS, 0)) & 1:
            return  # it is set to ignore the door unless a program runs
        elif self.state != "Alarm":
            self._say("[MSG:Check Door]")
            if self.state in ("Jog", "Run"):
                self.motion.cancelling = self.motion.moving
                self._stranded = self._hal and self.state == "Jog"
                self._door_due = not self._stranded
            else:
                self.state = "Door"

    def _alarm(self, code: int, then: Callable[[], None]) -> None:
        """Stops the steps at once. GRBL first holds moving motors for `$1` ms, even if that is 255."""
        holds = self.state in ("Jog", "Run") and not self._hal
        told_at = self._now + holds * self._settings[IDLE_DELAY] / 1000
        self.motion.halt(self.motion.position)
        self.state = "Alarm"
        self._agenda.append((told_at, lambda: self._say(f"ALARM:{code}")))
        self._agenda.append((told_at + self._firmware.alarm_s, then))

    def _report(self) -> None:
        mask, offset = int(self._settings[STATUS_FIELDS]), self._board.work_offset_mm
        x_mm, y_mm = self._to_axes(self.motion.position)
        fields = [f"Door:{self._door_open:d}" if self.state == "Door" else self.state]
        if mask & 1:
            fields.append(f"MPos:{x_mm:.3f},{y_mm:.3f},0.000")
        else:
            fields.append(f"WPos:{x_mm - offset[0]:.3f},{y_mm - offset[1]:.3f},0.000")
        if mask & 2:
            free_blocks = self._firmware.planner_blocks - len(self.motion.blocks)
            fields.append(f"Bf:{free_blocks},{self._firmware.receive_bytes - len(self._received)}")
        fields.append(f"FS:{60 * self.motion.speed:.0f},0")
        if self._door_open and (mask & 16 or not self._hal):  # only grblHAL can turn these two fields off
            fields.append("Pn:D")
        if self._offset_due and (mask & 32 or not self._hal):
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
