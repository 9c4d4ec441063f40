"""GRBL's protocol: start-up, homing, flow control, stopping, and its failures.

To halt, the driver stops sending and lets the short queue run out. It never cancels a jog (0x85): that can
lock GRBL up, and lets the jogs in its receive buffer start the mallet again.
"""

import math
from collections import deque
from enum import Enum, auto

from quadgame.drivers.api import Codec, Command, RobotStatus
from quadgame.drivers.grbl import replies
from quadgame.drivers.grbl.jogs import JogStream
from quadgame.drivers.grbl.machine import Machine
from quadgame.drivers.mount import Point
from quadgame.games.api import MalletSetpoint, Mode, RobotPhase

# These act at once, and take no room in the receive buffer.
ASK_STATUS, RESET, HAL_STOP = b"?", b"\x18", b"\x19"

BANNER_S = 2.5  # an Arduino's bootloader takes up to 2 s
# A reset's one byte may be lost, so it is repeated until the banner comes. A reset in motion stops the steps
# at once, but GRBL greets up to 0.8 s later, and ignores the repeats meanwhile.
RESET_AGAIN_S, RESET_REPEATS = 0.12, 2
HOMING_S = 180.0  # GRBL is silent while it homes, and raises its own alarm if it finds no switch
POLL_S, QUICK_POLL_S = 0.2, 0.02
STUCK_S = 0.05  # at rest with a line unanswered; a sound board takes one in a millisecond
FRAME_OVERDUE = 1.25  # jog periods without a command, after which jogs are sent between frames
MOST_REFUSED = 50  # jogs in a row; a jog that started as an ordinary move costs a few
MAX_IN_FLIGHT_BYTES = 160  # in a bigger receive buffer, jogs would only grow old

_WAITING = "waiting for GRBL to start"
_NO_BANNER = "GRBL sends no greeting: check `port`, `baud` and the board's power"
_SILENT = "GRBL has stopped answering: check the cable and the board's power"
_UNANSWERED = "GRBL left a line unanswered, so its buffer is full or a byte was lost: check the cable"
_UNASKED = "GRBL answered a line that was not sent: check that nothing else uses the port"
_BLIND_QUEUE = (
    "GRBL can queue more than `max_queue_ms` of jogs, and does not say how many it has: "
    "set $10=3, or 511 on grblHAL"
)
_NO_OFFSET = "GRBL reports work coordinates without their offset: set $10=511 on grblHAL, or else $10=3"
_DOOR = "GRBL's safety door is open: close it"
_HOLD = "GRBL's feed hold was pressed"


class Step(Enum):
    CLOSED = auto()
    BOOTING = auto()  # until the banner
    SETTLING = auto()  # until it stands still and has answered every line
    READING = auto()  # its settings
    RESTING = auto()
    HOMING = auto()
    STREAMING = auto()


class GrblCodec(Codec):
    def __init__(self, machine: Machine, stream: JogStream, timeout_s: float, inherited: bool) -> None:
        """`inherited` is True if the port was open already, so that the board may be homing or jogging."""
        self._inherited = inherited
        self._machine, self._stream, self._timeout_s = machine, stream, timeout_s
        self._lines = replies.Lines()
        self._unanswered: deque[bytes] = deque()
        self._step, self._mode = Step.CLOSED, Mode.OFF
        self._position: Point = (0.0, 0.0)
        self._answered_at = self._reported_at = self._frame_overdue_at = 0.0
        self._last_reported: Point | None = None
        self._stop_sent = False  # grblHAL got its stop command, and is reset once it is idle
        self._refused = 0  # jogs in a row
        self._resting_since = math.inf  # while it settles, with no answer since
        self._checked = False  # its settings were read, and nothing has gone wrong since
        self._armed = self._homed = self._located = False  # located: the mocap agreed after homing
        self._resets_left = 0  # still to be sent, unless its banner comes first
        self._problem = _WAITING  # why it cannot be armed
        self._guard = ""  # the door or the feed hold, if one of them has stopped it
        self._fault = ""  # what ended this game
        self._poll_at = math.inf
        self._update_status()

    @property
    def wake_at(self) -> float:  # type: ignore[override]
        """When the next poll is due, or the next jog if frames come more slowly than jogs."""
        if self._step is not Step.STREAMING:
            return self._poll_at
        return min(self._poll_at, max(self._stream.due, self._frame_overdue_at))

    @property
    def _room(self) -> int:
        """Bytes that may still be sent."""
        return min(self._machine.receive_bytes, MAX_IN_FLIGHT_BYTES) - sum(map(len, self._unanswered))

    def opened(self, now: float) -> None:
        self._lines, self._problem = replies.Lines(), _WAITING
        self._await_banner(now)  # opening resets most boards; `poll` resets the others
        if self._inherited:
            self._resets_left, self._poll_at = 1 + RESET_REPEATS, now
        self._update_status()

    def closed(self, now: float, reason: str) -> None:
        self._fail(now, reason)
        self._step, self._poll_at = Step.CLOSED, math.inf
        self._update_status()

    def receive(self, now: float, data: bytes) -> bytes:
        answer = b""
        for line in self._lines.take(data):
            if line == b"ok" and self._step is Step.STREAMING and self._unanswered:
                self._unanswered.popleft()
                self._answered_at, self._refused = now, 0
            else:
                answer += self._hear(now, line)
                self._update_status()
        return answer

    def command(self, now: float, command: Command) -> bytes:
        setpoint, self._frame_overdue_at = command.mallet, now + FRAME_OVERDUE * self._stream.period
        answer = b""
        if self._step is not Step.STREAMING or command.mode is not self._mode:
            answer = self._change_mode(now, command.mode) if command.mode is not self._mode else b""
            if self._armed and self._step is Step.RESTING and not self._guard:
                answer += self._prepare(now, setpoint)
            self._update_status()
        if self._step is Step.STREAMING:
            self._stream.order(now, setpoint.target, setpoint.speed)
            answer += self._jog(now)
        return answer

    def poll(self, now: float) -> bytes:
        answer = b""
        if now >= self._poll_at:
            answer = self._poll(now)
            self._update_status()
        if self._step is Step.STREAMING and now >= self._frame_overdue_at:
            answer += self._jog(now)
        return answer

    def _poll(self, now: float) -> bytes:
        if self._step is Step.BOOTING:
            if self._resets_left:
                return self._reset(now, self._resets_left - 1)
            if self._problem == _WAITING and now - self._answered_at > 1.5 * BANNER_S:
                self._problem = _NO_BANNER
            if self._checked:
                return self._fail(now, _NO_BANNER)
            self._poll_at = now + BANNER_S
            return RESET
        if self._step is Step.HOMING:
            return self._fail(now, f"GRBL has not homed in {HOMING_S:g} s: check the switches and the cable")
        if now - self._reported_at > self._timeout_s + POLL_S:
            return self._fail(now, _SILENT)
        if self._unanswered and not self._guard and now - self._answered_at > self._timeout_s:
            return self._fail(now, _UNANSWERED if now - self._reported_at < 2 * POLL_S else _SILENT)
        settling = self._step is Step.SETTLING and not self._guard
        pacing = self._step is Step.STREAMING and self._stream.could_pile_up(self._machine.planner_blocks)
        self._poll_at = now + (QUICK_POLL_S if settling or pacing else POLL_S)
        return ASK_STATUS

    def _change_mode(self, now: float, mode: Mode) -> bytes:
        self._mode = mode
        if mode in (Mode.OFF, Mode.ESTOP):
            self._armed = self._homed = self._located = False
            if mode is Mode.OFF:
                self._fault = ""
        elif mode is Mode.RUN and not self._armed and not self._fault:
            self._armed = self.status.phase is RobotPhase.READY
            self._fault = "" if self._armed else self.status.reason
        # Only a reset ends homing. For an e-stop it also stops the steps at once and empties both buffers.
        moving = self._step in (Step.STREAMING, Step.SETTLING)
        if (self._step is Step.HOMING and mode is not Mode.RUN) or (moving and mode is Mode.ESTOP):
            return self._reset(now, repeats=RESET_REPEATS)
        if self._step is Step.STREAMING and mode in (Mode.OFF, Mode.HALT):
            return self._settle(now)
        return b""

    def _prepare(self, now: float, setpoint: MalletSetpoint) -> bytes:
        """Take the next step towards following targets: home, check the position, then stream."""
        if not self._homed:
            if setpoint.mode is not Mode.RUN:
                return b""
            self._step, self._poll_at = Step.HOMING, now + HOMING_S
            return self._send(now, b"$H\n")
        if not self._located:
            if setpoint.pose is None:
                return b""
            if misplaced := self._machine.misplaced(self._position, setpoint.pose):
                return self._fail(now, misplaced)
            self._located = True
        if setpoint.mode is not Mode.HALT:
            self._step = Step.STREAMING
            self._stream.start(now, self._machine, self._position)
        return b""

    def _jog(self, now: float) -> bytes:
        return self._send(now, *self._stream.jogs(now, self._room))

    def _send(self, now: float, *lines: bytes) -> bytes:
        if not self._unanswered:
            self._answered_at = now
        self._unanswered.extend(lines)
        return b"".join(lines)

    def _hear(self, now: float, line: bytes) -> bytes:
        if banner := replies.BANNER.search(line):
            return self._greeted(now, float(banner[1]))
        if self._step in (Step.BOOTING, Step.CLOSED):
            return b""  # from before the reset
        if line == b"ok":
            return self._acknowledged(now)
        jogging = self._unanswered and self._unanswered[0].startswith(b"$J")
        if line == b"error:8" and jogging and self._refused < MOST_REFUSED:
            # A jog that is planned just as the steps end runs as an ordinary move, and blocks jogs meanwhile.
            self._refused += 1
            self._stream.dropped()
            return self._acknowledged(now)
        if report := replies.parse_report(line):
            return self._reported(now, report)
        if replies.CODE.fullmatch(line):
            return self._fail(now, replies.explain(line.decode()))
        if line == replies.DOOR_MESSAGE:
            return self._blocked(now, _DOOR)
        if self._machine.learn(line) or replies.OF_NO_INTEREST.fullmatch(line):
            return b""
        # Jogs have no checksum, so a cable that garbles replies cannot be trusted with them.
        return self._fail(now, "GRBL sent a garbled line: check `baud`, and shield the cable from the motors")

    def _greeted(self, now: float, version: float) -> bytes:
        if version < 1.1:
            return self._fail(now, f"GRBL {version} cannot jog: install 1.1 or grblHAL")
        if self._stop_sent:  # the stop command may restart grblHAL, which keeps its position
            self._await_banner(now)
        if self._step is not Step.BOOTING:
            self._fail(now, "GRBL restarted and lost its position: check the board's power and the cable")
        self._reported_at = now
        return self._settle(now)

    def _acknowledged(self, now: float) -> bytes:
        if not self._unanswered:
            return self._fail(now, _UNASKED)
        self._unanswered.popleft()
        self._answered_at = now
        self._resting_since = math.inf
        if self._unanswered or self._step in (Step.SETTLING, Step.STREAMING):
            return b""
        if self._step is Step.HOMING:
            self._homed, self._reported_at = True, now
        elif problem := self._machine.check():
            return self._fail(now, problem)
        else:
            self._checked = True
        return self._settle(now)

    def _reported(self, now: float, report: replies.Report) -> bytes:
        self._reported_at, state = now, report.state
        still, self._last_reported = report.position == self._last_reported, report.position
        self._machine.work_offset = report.work_offset or self._machine.work_offset
        if self._step is Step.HOMING:
            return b""
        if state == "Alarm" and self._homed:
            return self._fail(now, "GRBL is locked by an alarm: check the limit switches")
        if self._guard and state == "Jog" and still and self._machine.is_hal:
            # After its door opens, grblHAL stays in Jog, where a reset would lose the position. Its stop
            # command drops all jogs, and ends that state once the door is shut.
            self._stop_sent = True
            return HAL_STOP
        if self._stop_sent and state == "Idle":
            return self._reset(now)
        if state.startswith(("Door", "Hold")) or report.door_open:
            self._blocked(now, _HOLD if state.startswith("Hold") else _DOOR)
            # Cycle start would run the jogs in its receive buffer. A reset at rest drops them and keeps
            # the position.
            released = state in ("Door:0", "Hold:0")
            return self._reset(now) if released or (state == "Door:1" and self._unanswered) else b""
        if self._step is Step.STREAMING and report.free_blocks is not None:
            self._stream.queued(now, self._machine.planner_blocks - report.free_blocks)
        if self._step is not Step.SETTLING:
            return b""
        if state not in ("Idle", "Alarm") or not still:  # it may say Idle just before it starts a queued move
            return b""
        if not self._unanswered:
            return self._settled(now, report)
        # Jogs in a blocked buffer would run whenever it clears, and only a reset drops them.
        self._resting_since = min(self._resting_since, now)
        return self._fail(now, _UNANSWERED) if now - self._resting_since > STUCK_S else b""

    def _settled(self, now: float, report: replies.Report) -> bytes:
        if self._guard and self._armed and self._mode in (Mode.RUN, Mode.LAND):
            return b""  # stay blocked until the core has heard of it
        self._guard = ""
        if not self._checked:
            self._step = Step.READING
            self._machine.forget()
            return self._send(now, b"$I\n", b"$$\n")
        if report.free_blocks is None and self._stream.could_pile_up(self._machine.planner_blocks):
            return self._fail(now, _BLIND_QUEUE)
        if (position := self._machine.position(report)) is None:
            return self._fail(now, _NO_OFFSET)
        self._step, self._problem, self._position = Step.RESTING, "", position
        return b""

    def _blocked(self, now: float, reason: str) -> bytes:
        self._guard = reason
        return self._settle(now) if self._step in (Step.RESTING, Step.STREAMING) else b""

    def _settle(self, now: float) -> bytes:
        self._step, self._poll_at = Step.SETTLING, now + QUICK_POLL_S
        self._resting_since, self._last_reported = math.inf, None
        return ASK_STATUS

    def _reset(self, now: float, repeats: int = 0) -> bytes:
        self._await_banner(now)
        if repeats:
            self._resets_left, self._poll_at = repeats, now + RESET_AGAIN_S
        return RESET

    def _await_banner(self, now: float) -> None:
        self._resets_left, self._refused, self._stop_sent = 0, 0, False
        self._step, self._answered_at, self._poll_at = Step.BOOTING, now, now + BANNER_S
        self._unanswered.clear()

    def _fail(self, now: float, reason: str) -> bytes:
        """Ends any game, and resets the board: at once if it may be moving, or else after a pause."""
        may_move = self._armed or (self._checked and bool(self._unanswered))
        if self._armed:
            self._fault = reason
        self._problem, self._guard = reason, ""
        self._checked = self._armed = self._homed = self._located = False
        if may_move:
            return self._reset(now, repeats=RESET_REPEATS)
        self._await_banner(now)
        return b""

    def _update_status(self) -> None:
        if self._fault:
            self.status = RobotStatus(RobotPhase.LOST, self._fault)
        elif self._armed and self._guard:
            self.status = RobotStatus(RobotPhase.BLOCKED, self._guard)
        elif self._armed:
            self.status = RobotStatus(RobotPhase.ACTIVE if self._located else RobotPhase.STARTING)
        elif reason := self._guard or self._problem:
            self.status = RobotStatus(RobotPhase.NOT_READY, reason)
        else:
            self.status = RobotStatus(RobotPhase.READY, self._machine.advice(self._stream.period))
