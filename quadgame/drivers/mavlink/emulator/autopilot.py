"""What the two emulated autopilots share: the link, the reports, the battery, arming and the motors."""

import math
import random
from collections.abc import Callable, Mapping
from typing import ClassVar

from quadgame.drivers.emulation.airframe import GRAVITY, Airframe
from quadgame.drivers.emulation.api import EmulatedDrone
from quadgame.drivers.mavlink.channel import Channel, Message, mavlink
from quadgame.drivers.mavlink.emulator.control import Gains, PositionLoop, Target, limit
from quadgame.drivers.mavlink.emulator.estimator import Estimator

TICK_S = 0.02  # of its control loop
UNSET = math.nan  # an axis of a target's position that is not held
IDLE_DISARM_S = 10.0

_FULL_CELL, _EMPTY_CELL, _SAG = 4.2, 3.45, 0.15  # V
_LOW_CHARGE, _RESERVE_S = 0.15, 60.0  # at which it counts as low, and the flight that is left then
_CHANGE_CHARGE, _CHANGE_S = 0.35, 4.0  # with less, its battery is changed when it has stood for so long
_NOISE = 0.2  # of packets are lost or damaged on a noisy link
_DRIFT, _HARMFUL_DRIFT = 0.3, 0.1  # m/s and m
_WARM_S = 60.0  # for which it has been switched on when the emulation begins
_ERROR_KEPT = math.exp(-TICK_S / 1.0)  # from one tick to the next
_MOST_TILT = math.radians(30)
_PILOT_WAITS_S, _PILOT_SPEED = 2.0, 0.3  # the safety pilot hovers, and then comes down

ACCEPTED, FAILED = mavlink.MAV_RESULT_ACCEPTED, mavlink.MAV_RESULT_FAILED


class Autopilot(EmulatedDrone):
    """Its frame is ours (x forward, y left, z up); it converts to north, east, down at the link."""

    DEFAULTS: ClassVar[Mapping[str, float]]  # the firmware's own
    INDOORS: ClassVar[Mapping[str, float]]  # what the bring-up page has the user set
    GAINS: ClassVar[Gains]
    ESTIMATOR: ClassVar[tuple[float, float, float]]
    MODES: ClassVar[Mapping[str, int]]  # `custom_mode` by name
    FIRST_MODE: ClassVar[str]
    PILOT_MODE: ClassVar[str]
    AUTOPILOT: ClassVar[int]
    RETURN_HEIGHT: ClassVar[float]
    UNSTEADINESS: ClassVar[tuple[float, float]]  # m/s^2 of error, level and vertical, from noisy sensors
    STREAMS: ClassVar[Mapping[int, float]] = {}  # the periods of what it sends unasked

    def __init__(self, airframe: Airframe, system: int, cells: int) -> None:
        super().__init__(airframe)
        self._system, self._cells = system, cells
        self.parameters = {**self.DEFAULTS, **self.INDOORS}
        self.charge = 1.0
        self._faults: set[str] = set()
        self._capacity_s = 0.0
        self._random, self._errors = random.Random(repr(airframe.position)), [0.0] * 3
        self.complaint = ""  # a failing check of its own, which keeps it from arming
        self._channel = Channel(system, mavlink.MAV_COMP_ID_AUTOPILOT1)
        self._mav = self._channel.mav
        self._now = self._tick_at = self._in_use_at = 0.0
        self._reports: dict[int, Callable[[], None]] = {
            mavlink.MAVLINK_MSG_ID_HEARTBEAT: self._report_heartbeat,
            mavlink.MAVLINK_MSG_ID_SYS_STATUS: self._report_health,
            mavlink.MAVLINK_MSG_ID_ATTITUDE: self._report_attitude,
            mavlink.MAVLINK_MSG_ID_LOCAL_POSITION_NED: self._report_position,
            mavlink.MAVLINK_MSG_ID_EXTENDED_SYS_STATE: self._report_landed_state,
        }
        self.launch()

    def launch(self) -> None:
        self.restart()
        self._booted_at, self.spent = self._now - _WARM_S, False

    def set_faults(self, faults: set[str]) -> None:
        super().set_faults(faults)
        if self.battery_low:
            self.charge_s = min(self.charge_s, 0.0)
        if self.charge_s < math.inf:
            self._capacity_s = max(self._capacity_s, self.charge_s, 1.0)
            per_s = (1 - _LOW_CHARGE) / self._capacity_s if self.charge_s > 0 else _LOW_CHARGE / _RESERVE_S
            self.charge = _LOW_CHARGE + per_s * self.charge_s
        if self.charge >= _CHANGE_CHARGE or self.armed or not self.airframe.grounded:
            self._in_use_at = self._now
        self.spent |= self._now - self._in_use_at > _CHANGE_S
        if faults == self._faults:
            return
        begun, self._faults = faults - self._faults, faults
        self.complaint = "Gyro 0 uncalibrated" * ("arming_refused" in faults)
        self.estimator.drift = _DRIFT * ("estimate_drifts" in faults)
        if "safety_pilot" in begun:
            self.take_by_hand()
        if "restart" in begun:
            self._disarm("it restarted")
            self.restart()

    def restart(self) -> None:
        self.armed, self.landed, self.mode = False, True, self.FIRST_MODE
        self.estimator = Estimator(self.airframe, *self.ESTIMATOR)
        self.target_at = -math.inf
        self._booted_at = self._armed_at = self._mode_at = self._now
        self._station_at = self._pose_at = -math.inf  # the last heartbeat of a ground station, and last pose
        self._grounded_s = 0.0
        self._target = self._hold = Target((0.0, 0.0, 0.0))
        self._loop = PositionLoop(self.GAINS)
        self._motors = 0.0, 0.0, 0.0, 0.0
        self._periods = {mavlink.MAVLINK_MSG_ID_HEARTBEAT: 1.0, **self.STREAMS}
        self._due = dict.fromkeys(self._periods, 0.0)

    @property
    def uptime(self) -> float:
        return self._now - self._booted_at

    def take_by_hand(self) -> None:
        """The safety pilot flips the transmitter's mode switch, and lands it."""
        if self.armed:
            self._enter(self.PILOT_MODE, "its safety pilot")

    def receive(self, now: float, data: bytes) -> None:
        for message in self._channel.parse(self._carry(data, "uplink_lost")):
            self.commanded_at = now
            if getattr(message, "target_system", 0) in (0, self._system):
                self._handle(message.get_type(), message)

    def transmit(self, now: float) -> bytes:
        return self._carry(self._channel.flush(), "downlink_lost")

    def advance(self, now: float, dt: float) -> None:
        self._now = now
        if now >= self._tick_at - 1e-6:
            self._tick_at = max(self._tick_at + TICK_S, now)
            self._tick()
        self.airframe.advance(dt, *self._motors)

    # What each firmware does in its own way.

    def _command(self, message: Message) -> int:
        raise NotImplementedError

    def _hear_station(self, message: Message) -> None:
        raise NotImplementedError

    def _take_pose(self, message: Message) -> None:
        raise NotImplementedError

    def _take_target(self, target: Target) -> None:
        raise NotImplementedError

    def _send_parameter(self, name: str) -> None:
        raise NotImplementedError

    def _failing_check(self) -> str:
        raise NotImplementedError

    def _supervise(self) -> None:
        """Failsafes, the landing detector and automatic disarming. Called on each tick while armed."""
        raise NotImplementedError

    def _wanted(self) -> Target | None:
        """What its position loop follows. None idles the motors."""
        raise NotImplementedError

    def _landed_state(self) -> int:
        raise NotImplementedError

    # The rest is shared.

    def _carry(self, data: bytes, outage: str) -> bytes:
        """What the link lets through."""
        if not data or self.stalled or outage in self._faults:
            return b""
        if "link_noisy" in self._faults and self._random.random() < _NOISE:
            damaged = bytearray(data)
            damaged[self._random.randrange(len(data))] ^= self._random.randrange(256)
            return self._random.choice([b"", bytes(damaged)])
        return data

    def _handle(self, kind: str, message: Message) -> None:
        if kind == "VISION_POSITION_ESTIMATE":
            self._take_pose(message)
        elif kind == "SET_POSITION_TARGET_LOCAL_NED":
            if message.coordinate_frame == mavlink.MAV_FRAME_LOCAL_NED:
                self._take_target(_target_of(message))
        elif kind == "TIMESYNC" and not message.tc1:
            self._mav.timesync_send(round(self.uptime * 1e9) + 1, message.ts1)
        elif kind == "HEARTBEAT":
            self._hear_station(message)
        elif kind == "PARAM_REQUEST_READ" and message.param_id in self.parameters:
            self._send_parameter(message.param_id)
        elif kind == "COMMAND_LONG":
            self._mav.command_ack_send(message.command, self._command(message))

    def _shared_command(self, message: Message) -> int:
        command, number = message.command, int(message.param1)
        if command == mavlink.MAV_CMD_REQUEST_MESSAGE and number in self._reports:
            self._reports[number]()
        elif command == mavlink.MAV_CMD_SET_MESSAGE_INTERVAL and number and number in self._reports:
            self._periods[number], self._due[number] = message.param2 / 1e6, self._now
        elif command == mavlink.MAV_CMD_RUN_PREARM_CHECKS and not self.armed:
            if check := self._failing_check():
                self._say(check)
        elif command == mavlink.MAV_CMD_NAV_LAND:
            self._enter("land")
        elif command == mavlink.MAV_CMD_COMPONENT_ARM_DISARM and not number:
            if not self.landed and message.param2 != 21196:
                return int(FAILED)
            self._disarm("e-stop")
        else:
            return int(FAILED)
        return int(ACCEPTED)

    def _arm(self) -> None:
        if not self.armed:
            self.armed, self.failure, self._armed_at = True, "", self._now
            self._loop = PositionLoop(self.GAINS)

    def _disarm(self, why: str = "disarmed in the air") -> None:
        if self.armed and not self.airframe.grounded:
            self.failure = why
        self.armed, self.landed, self._motors = False, True, (0.0, 0.0, 0.0, 0.0)

    def _enter(self, mode: str, failure: str = "") -> None:
        self.failure = self.failure or failure
        if mode != self.mode:
            self.mode, self._mode_at = mode, self._now
            self._target = self._hold = Target(self.estimator.position, yaw=self.estimator.yaw)

    def _unguided(self, descent: float) -> Target:
        """The target in a mode that takes none from us. A return is shown only by its climb."""
        (x, y, z), yaw = self._hold.position, self._hold.yaw
        if self.mode == "return":
            return Target(
                (x, y, UNSET), (0.0, 0.0, limit(self.RETURN_HEIGHT - self.estimator.position[2], 2.5))
            )
        if self.mode == "land":
            return Target((x, y, UNSET), (0.0, 0.0, -descent), yaw=yaw)
        if self.failure == "its safety pilot" and self._now - self._mode_at > _PILOT_WAITS_S:
            if self._grounded_s > 1.0:
                self._disarm()
            return Target((x, y, UNSET), (0.0, 0.0, -_PILOT_SPEED), yaw=yaw)
        return Target((x, y, z), yaw=yaw)

    def _tick(self) -> None:
        self.estimator.predict(self._now, TICK_S)
        self._grounded_s = self._grounded_s + TICK_S if self.airframe.grounded else 0.0
        if self.armed:
            if self.estimator.drifted > _HARMFUL_DRIFT:
                self.failure = self.failure or "its estimate drifted"
            if self.charge <= 0:
                self._disarm("low battery")
            self._supervise()
        target = self._wanted() if self.armed else None
        self._motors = self._motors_for(target) if target and self.armed else (0.0, 0.0, 0.0, 0.0)
        for number, due in self._due.items():
            if self._now >= due - 1e-6:
                self._due[number] = self._now + self._periods[number]
                self._reports[number]()

    def _motors_for(self, target: Target) -> tuple[float, float, float, float]:
        wanted, yaw_rate = self._loop.steer(self.estimator, target, TICK_S)
        for axis, error in enumerate(self._errors):
            fresh = self.UNSTEADINESS[axis // 2] * math.sqrt(1 - _ERROR_KEPT**2)
            self._errors[axis] = self._random.gauss(_ERROR_KEPT * error, fresh)
        along_x, along_y, up = map(sum, zip(wanted, self._errors, strict=True))
        cos, sin = math.cos(self.estimator.yaw), math.sin(self.estimator.yaw)
        roll = limit(math.atan2(along_x * sin - along_y * cos, GRAVITY), _MOST_TILT)
        pitch = limit(math.atan2(along_x * cos + along_y * sin, GRAVITY), _MOST_TILT)
        thrust = (GRAVITY + limit(up, GRAVITY)) / math.cos(self.airframe.roll) / math.cos(self.airframe.pitch)
        return thrust, roll, pitch, yaw_rate

    def _say(self, text: str) -> None:
        self._mav.statustext_send(mavlink.MAV_SEVERITY_CRITICAL, text.encode())

    def _report_heartbeat(self) -> None:
        base_mode = (
            mavlink.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED | self.armed * mavlink.MAV_MODE_FLAG_SAFETY_ARMED
        )
        state = mavlink.MAV_STATE_ACTIVE if self.armed else mavlink.MAV_STATE_STANDBY
        self._mav.heartbeat_send(
            mavlink.MAV_TYPE_QUADROTOR, self.AUTOPILOT, base_mode, self.MODES[self.mode], state
        )

    def _report_health(self) -> None:
        charge, check = max(self.charge, 0.0), mavlink.MAV_SYS_STATUS_PREARM_CHECK
        volts = self._cells * (_EMPTY_CELL + (_FULL_CELL - _EMPTY_CELL) * charge - _SAG * (not self.landed))
        health = check * (self.armed or not self._failing_check())
        self._mav.sys_status_send(
            check, check, health, 0, round(volts * 1000), -1, round(charge * 100), *[0] * 6
        )

    def _report_attitude(self) -> None:
        frame = self.airframe
        self._mav.attitude_send(
            round(self.uptime * 1e3), frame.roll, -frame.pitch, -self.estimator.yaw, 0, 0, 0
        )

    def _report_position(self) -> None:
        (x, y, z), (u, v, w) = self.estimator.position, self.estimator.velocity
        self._mav.local_position_ned_send(round(self.uptime * 1e3), x, -y, -z, u, -v, -w)

    def _report_landed_state(self) -> None:
        self._mav.extended_sys_state_send(mavlink.MAV_VTOL_STATE_UNDEFINED, self._landed_state())


def _target_of(message: Message) -> Target:
    """A set bit of the mask says to ignore a field."""
    mask = message.type_mask
    return Target(
        (UNSET,) * 3 if mask & 0x007 else (message.x, -message.y, -message.z),
        (0.0,) * 3 if mask & 0x038 else (message.vx, -message.vy, -message.vz),
        (0.0,) * 3 if mask & 0x1C0 else (message.afx, -message.afy, -message.afz),
        -message.yaw,
        0.0 if mask & 0x800 else -message.yaw_rate,
    )
