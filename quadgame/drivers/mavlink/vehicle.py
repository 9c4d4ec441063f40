"""One autopilot as seen over its link: what it last reported, and the messages that it can be sent.

Everything here is in our frame (x forward, y left, z up). MAVLink's is north, east, down.
"""

import math
import struct
from collections.abc import Callable, Sequence

from quadgame.drivers.mavlink.channel import Channel, Message, mavlink
from quadgame.drivers.mavlink.firmware import FIRMWARES, OUR_SYSTEM, PX4, Firmware
from quadgame.drivers.mavlink.parameters import Parameters

_AUTOPILOT = mavlink.MAV_COMP_ID_AUTOPILOT1
_KILL = 21196  # makes a disarm work in flight
_UNKNOWN_COVARIANCE = [math.nan] + [0.0] * 20
_UNKNOWN_VOLTS = 0xFFFF
_ORIGIN = 470_000_000, 80_000_000, 100_000  # any place will do, but ArduCopter's height drifts at altitude 0
_REPORT_RATES = {  # Hz
    mavlink.MAVLINK_MSG_ID_LOCAL_POSITION_NED: 10,
    mavlink.MAVLINK_MSG_ID_ATTITUDE: 10,
    mavlink.MAVLINK_MSG_ID_EXTENDED_SYS_STATE: 5,
    mavlink.MAVLINK_MSG_ID_SYS_STATUS: 2,
}
_ESTIMATOR_RATE = 5
_NEEDED = [mavlink.mavlink_map[message].msgname for message in _REPORT_RATES]
_STALE_S = 2.0
_MULTIROTORS = {
    getattr(mavlink, f"MAV_TYPE_{name}")
    for name in ("QUADROTOR", "HEXAROTOR", "OCTOROTOR", "TRICOPTER", "DECAROTOR", "DODECAROTOR")
}
_WARNING_LASTS_S = 3.0  # for this long, a warning may explain what happens


class Vehicle:
    def __init__(self, system: int) -> None:
        self.system = system
        self._channel = Channel(OUR_SYSTEM, mavlink.MAV_COMP_ID_ONBOARD_COMPUTER)
        self._mav, self.flush = self._channel.mav, self._channel.flush
        self._pinged_at = -math.inf
        self.echoed_at = -math.inf  # when the newest ping that came back was sent
        self.heard_at = -math.inf
        self.other_system = 0  # the system id of another autopilot on this link
        self._readers: dict[str, Callable[[float, Message], None]] = {
            "HEARTBEAT": self._read_heartbeat,
            "TIMESYNC": self._read_echo,
            "LOCAL_POSITION_NED": self._read_position,
            "ATTITUDE": self._read_attitude,
            "SYS_STATUS": self._read_health,
            "EKF_STATUS_REPORT": self._read_estimator,
            "ESTIMATOR_STATUS": self._read_estimator,
            "EXTENDED_SYS_STATE": self._read_landed_state,
            "PARAM_VALUE": self._read_parameter,
            "COMMAND_ACK": self._read_acknowledgement,
            "GPS_GLOBAL_ORIGIN": self._read_origin,
            "STATUSTEXT": self._read_text,
        }
        self.forget(-math.inf)

    def forget(self, now: float) -> None:
        """Drop all that a restart of the autopilot could have changed."""
        self.firmware: Firmware | None = None
        self.parameters = Parameters(())
        self.is_multirotor = True
        self.armed, self.mode = False, ""
        self.state_after = -math.inf  # `armed` and `mode` show all that was sent before this time
        self.landed_state: int = mavlink.MAV_LANDED_STATE_UNDEFINED
        self.position, self.position_at = (math.nan,) * 3, -math.inf
        self.tilt, self.yaw, self.attitude_at = (0.0, 0.0), math.nan, -math.inf
        self.estimator_flags, self.estimator_at = 0, now
        self.passes_checks = self.has_origin = self.restarted = self.asked_for_reports = False
        self.volts: float | None = None
        self.percent: int | None = None
        self.took_off_at = -math.inf  # when it last accepted the command
        self._uptime_ms = 0
        self._read_at: dict[str, float] = {}
        self._warning, self._warned_at = "", -math.inf

    def warning(self, now: float) -> str:
        """Its own last complaint, if that is recent, to append to ours."""
        return f' (it says "{self._warning}")' if now - self._warned_at < _WARNING_LASTS_S else ""

    def telemetry(self, estimate_error: float) -> dict[str, float | str]:
        values = {
            "firmware": self.firmware.name if self.firmware else None,
            "state": self.mode and f"{self.mode} mode, {'armed' if self.armed else 'disarmed'}",
            "battery_v": self.volts and round(self.volts, 1),
            "battery_percent": self.percent,
            "estimate_error_m": round(estimate_error, 2) if math.isfinite(estimate_error) else None,
        }
        return {name: value for name, value in values.items() if value is not None and value != ""}

    def reports_all(self, now: float) -> bool:
        return all(now - self._read_at.get(kind, -math.inf) < _STALE_S for kind in _NEEDED) and (
            self.estimator_flags != 0 and now - self.estimator_at < _STALE_S
        )

    def receive(self, now: float, data: bytes) -> None:
        for message in self._channel.parse(data):
            if message.get_srcComponent() != _AUTOPILOT:
                continue
            if message.get_srcSystem() != self.system:
                self.other_system = message.get_srcSystem()
                continue
            self.heard_at = now
            if reader := self._readers.get(message.get_type()):
                self._read_at[message.get_type()] = now
                reader(now, message)

    def send_heartbeat(self) -> None:
        self._mav.heartbeat_send(
            mavlink.MAV_TYPE_GCS, mavlink.MAV_AUTOPILOT_INVALID, 0, 0, mavlink.MAV_STATE_ACTIVE
        )

    def ping(self, now: float) -> None:
        """Both autopilots echo TIMESYNC, which shows that the link works both ways and is not delayed."""
        self._pinged_at = now
        self._mav.timesync_send(0, round(now * 1e9))

    def send_pose(self, now: float, pose: Sequence[float]) -> None:
        x, y, z, roll, pitch, yaw = pose
        self._mav.vision_position_estimate_send(
            round(now * 1e6), x, -y, -z, roll, -pitch, -math.remainder(yaw, math.tau), _UNKNOWN_COVARIANCE
        )

    def send_target(
        self, now: float, target: Sequence[float], velocity: Sequence[float], acceleration: Sequence[float]
    ) -> None:
        """The fourth values of `target` and `velocity` are for yaw."""
        (x, y, z, yaw), (u, v, w, yaw_rate), (along_x, along_y, along_z) = target, velocity, acceleration
        self._mav.set_position_target_local_ned_send(
            *(round(now * 1e3) % 2**32, self.system, _AUTOPILOT, mavlink.MAV_FRAME_LOCAL_NED, 0),
            *(x, -y, -z, u, -v, -w, along_x, -along_y, -along_z, -math.remainder(yaw, math.tau), -yaw_rate),
        )

    def ask_for_heartbeat(self) -> None:
        """Its own come once a second, and PX4 does not let that be changed."""
        self._command(mavlink.MAV_CMD_REQUEST_MESSAGE, mavlink.MAVLINK_MSG_ID_HEARTBEAT)

    def ask_for_reports(self, firmware: Firmware) -> None:
        """The rates last until it restarts."""
        self.asked_for_reports = True
        for message, rate in (_REPORT_RATES | {firmware.estimator_report: _ESTIMATOR_RATE}).items():
            self._command(mavlink.MAV_CMD_SET_MESSAGE_INTERVAL, message, 1e6 / rate)

    def ask_for_parameters(self) -> None:
        for name in self.parameters.to_ask():
            self._mav.param_request_read_send(self.system, _AUTOPILOT, name.encode(), -1)

    def ask_for_checks(self) -> None:
        self._command(mavlink.MAV_CMD_RUN_PREARM_CHECKS)

    def set_origin(self) -> None:
        self._mav.set_gps_global_origin_send(self.system, *_ORIGIN)

    def ask_for_origin(self) -> None:
        self._command(mavlink.MAV_CMD_REQUEST_MESSAGE, mavlink.MAVLINK_MSG_ID_GPS_GLOBAL_ORIGIN)

    def set_mode(self, mode: int) -> None:
        self._command(mavlink.MAV_CMD_DO_SET_MODE, mavlink.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED, mode)

    def arm(self) -> None:
        self._command(mavlink.MAV_CMD_COMPONENT_ARM_DISARM, 1)

    def disarm(self) -> None:
        """It refuses this unless it knows that it has landed."""
        self._command(mavlink.MAV_CMD_COMPONENT_ARM_DISARM, 0)

    def kill(self) -> None:
        self._command(mavlink.MAV_CMD_COMPONENT_ARM_DISARM, 0, _KILL)

    def take_off(self, height: float) -> None:
        self._command(mavlink.MAV_CMD_NAV_TAKEOFF, 0, 0, 0, 0, 0, 0, height)

    def land(self) -> None:
        """Unlike a change of mode, this is the same for both, and PX4 takes it even without a position."""
        self._command(mavlink.MAV_CMD_NAV_LAND)

    def _command(self, command: int, *values: float) -> None:
        self._mav.command_long_send(self.system, _AUTOPILOT, command, 0, *values, *[0] * (7 - len(values)))

    def _read_heartbeat(self, now: float, message: Message) -> None:
        firmware = FIRMWARES.get(message.autopilot)
        if firmware and firmware is not self.firmware:
            self.firmware, self.parameters = firmware, Parameters(firmware.requirements)
        self.is_multirotor = firmware is not None and message.type in _MULTIROTORS
        self.armed = bool(message.base_mode & mavlink.MAV_MODE_FLAG_SAFETY_ARMED)
        self.mode = firmware.mode_name(message.custom_mode) if firmware else ""
        self.state_after = self.echoed_at

    def _read_echo(self, now: float, message: Message) -> None:
        sent_at = message.ts1 / 1e9
        if message.tc1 and self.echoed_at < sent_at <= self._pinged_at + 1e-6:  # others' pings are no echo
            self.echoed_at = sent_at

    def _read_position(self, now: float, message: Message) -> None:
        self.position, self.position_at = (message.x, -message.y, -message.z), now

    def _read_attitude(self, now: float, message: Message) -> None:
        self.restarted |= message.time_boot_ms < self._uptime_ms - 1000  # datagrams may overtake each other
        self.yaw, self._uptime_ms = -message.yaw, message.time_boot_ms
        if math.isfinite(message.roll + message.pitch):
            self.tilt, self.attitude_at = (message.roll, -message.pitch), now

    def _read_health(self, now: float, message: Message) -> None:
        millivolts = message.voltage_battery
        self.volts = millivolts / 1000 if 0 < millivolts < _UNKNOWN_VOLTS else None
        self.percent = message.battery_remaining if message.battery_remaining >= 0 else None
        self.passes_checks = bool(
            message.onboard_control_sensors_health & mavlink.MAV_SYS_STATUS_PREARM_CHECK
        )

    def _read_estimator(self, now: float, message: Message) -> None:
        self.estimator_flags, self.estimator_at = message.flags, now

    def _read_landed_state(self, now: float, message: Message) -> None:
        self.landed_state = message.landed_state

    def _read_parameter(self, now: float, message: Message) -> None:
        value = message.param_value
        if self.firmware is PX4 and message.param_type != mavlink.MAV_PARAM_TYPE_REAL32:
            (value,) = struct.unpack("<i", struct.pack("<f", value))  # it sends an integer's own bytes
        self.parameters.note(message.param_id, value)

    def _read_acknowledgement(self, now: float, message: Message) -> None:
        if (message.command, message.result) == (mavlink.MAV_CMD_NAV_TAKEOFF, mavlink.MAV_RESULT_ACCEPTED):
            self.took_off_at = now

    def _read_origin(self, now: float, message: Message) -> None:
        self.has_origin = True

    def _read_text(self, now: float, message: Message) -> None:
        vague = message.text.startswith("Arming denied: Resolve")  # PX4 gives the reason apart
        if message.severity <= mavlink.MAV_SEVERITY_WARNING and not message.chunk_seq and not vague:
            self._warning, self._warned_at = "".join(filter(str.isprintable, message.text)).strip(), now
