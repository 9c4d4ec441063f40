"""ArduCopter 4.6 with EKF3 on external poses: Guided and Land modes, and their failsafes."""

import math
from collections.abc import Mapping
from typing import ClassVar

from quadgame.drivers.mavlink.channel import Message, mavlink
from quadgame.drivers.mavlink.emulator.autopilot import (
    ACCEPTED,
    FAILED,
    IDLE_DISARM_S,
    TICK_S,
    UNSET,
    Autopilot,
)
from quadgame.drivers.mavlink.emulator.control import STILL, Gains, Shaper, Target

_ESTIMATOR_STARTS_S, _ALIGNED_S, _CHECKS_PASS_S = 4.4, 5.5, 23.5  # after it is switched on
_POSE_INTERVAL_S = 0.02  # a pose that comes sooner is dropped
_POSE_HEALTH_S, _POSITION_LASTS_S, _EKF_FAILSAFE_S = 0.3, 7.1, 8.0  # without a pose
_SPOOL_UP_S = 3.5  # from arming until the throttle lifts it
_LAND_PAUSE_S = 4.0  # every failsafe hovers before it lands
_DETECT_LANDING_S, _DISARM_S = 1.7, 0.5  # on the floor, and then in Land mode
_TAKE_OFF_DONE = 0.03  # m below its height
_SOURCES = ("EK3_SRC1_POSXY", "EK3_SRC1_POSZ", "EK3_SRC1_YAW")


class EmulatedArduCopter(Autopilot):
    DEFAULTS: ClassVar[Mapping[str, float]] = {
        **{"AHRS_EKF_TYPE": 3, "VISO_TYPE": 0, "VISO_SCALE": 1, "EK3_SRC1_POSXY": 3, "EK3_SRC1_POSZ": 1},
        **{"EK3_SRC1_YAW": 1, "EK3_SRC1_VELXY": 3, "EK3_SRC1_VELZ": 3, "SYSID_MYGCS": 255},
        **{"FS_GCS_ENABLE": 0, "FS_GCS_TIMEOUT": 5, "FS_OPTIONS": 16, "GUID_TIMEOUT": 3, "GUID_OPTIONS": 0},
        **{"FS_EKF_ACTION": 1, "FS_THR_ENABLE": 1, "BATT_FS_LOW_ACT": 0, "BATT_FS_CRT_ACT": 0},
        **{"FS_DR_ENABLE": 2, "FENCE_ENABLE": 0, "FENCE_ACTION": 1, "WPNAV_ACCEL": 250, "WPNAV_ACCEL_Z": 100},
        **{"PSC_JERK_XY": 5, "LAND_SPEED": 50},
    }
    INDOORS: ClassVar[Mapping[str, float]] = {
        **{"VISO_TYPE": 1, **dict.fromkeys(_SOURCES, 6), "EK3_SRC1_VELXY": 0, "EK3_SRC1_VELZ": 0},
        **{
            "SYSID_MYGCS": 240,
            "FS_GCS_ENABLE": 5,
            "FS_GCS_TIMEOUT": 2,
            "FS_OPTIONS": 24,
            "GUID_TIMEOUT": 0.5,
        },
        **{"FS_THR_ENABLE": 3, "FS_DR_ENABLE": 1},
    }
    GAINS = Gains((1.0, 1.0, 1.0), (2.0, 2.0, 5.0), (1.0, 1.0, 1.0), 2.5, math.radians(60))
    ESTIMATOR = (1.5, 1.5, 7.0)
    MODES: ClassVar[Mapping[str, int]] = {
        **{"stabilize": 0, "altitude hold": 2, "guided": 4, "loiter": 5, "return": 6, "land": 9}
    }
    FIRST_MODE, PILOT_MODE = "stabilize", "loiter"
    AUTOPILOT = mavlink.MAV_AUTOPILOT_ARDUPILOTMEGA
    RETURN_HEIGHT = 15.0
    UNSTEADINESS = (0.02, 0.08)

    def restart(self) -> None:
        super().restart()
        self._reports[mavlink.MAVLINK_MSG_ID_EKF_STATUS_REPORT] = self._report_estimator
        self._reports[mavlink.MAVLINK_MSG_ID_GPS_GLOBAL_ORIGIN] = self._report_origin
        self._origin: Message | None = None
        self._origin_used = False  # only one is taken, even if it came too early to be kept
        self._datum_at, self._height_offset = math.inf, 0.0
        self._take_off_to: float | None = None
        self._pause_until = self._landed_at = -math.inf
        self._station_lost = False
        self._shaper = self._new_shaper()

    def _handle(self, kind: str, message: Message) -> None:
        super()._handle(kind, message)
        if kind == "SET_GPS_GLOBAL_ORIGIN" and not self._origin_used:
            self._origin_used = self.uptime > _ESTIMATOR_STARTS_S
            if self.uptime > _ALIGNED_S:
                self._origin, self._datum_at = message, self._now + 0.1

    def _command(self, message: Message) -> int:
        command = message.command
        if command == mavlink.MAV_CMD_DO_SET_MODE:
            mode = next((name for name, number in self.MODES.items() if number == message.param2), None)
            if mode is None:
                return int(FAILED)
            self._enter(mode)
        elif command == mavlink.MAV_CMD_COMPONENT_ARM_DISARM and message.param1:
            check = self._failing_check() or ("" if self._origin else "PreArm: AHRS: waiting for home")
            if not self.armed and (check or self.mode == "land"):
                self._say(check.removeprefix("Pre") or "Arm: LAND mode not armable")
                return int(FAILED)
            self._arm()
        elif command == mavlink.MAV_CMD_NAV_TAKEOFF:
            if not (self.armed and self.landed and self.mode == "guided" and message.param7 > 0):
                return int(FAILED)
            self._take_off_to = self.estimator.position[2] + message.param7
        else:
            return self._shared_command(message)
        return int(ACCEPTED)

    def _enter(self, mode: str, failure: str = "") -> None:
        if mode == self.mode:
            return
        velocity = self._shaper.velocity
        super()._enter(mode, failure)
        self._take_off_to = None
        self._pause_until = self._now + _LAND_PAUSE_S if failure else -math.inf
        self._shaper = self._new_shaper() if self.landed else self._shaper
        self._shaper.velocity = [0.0] * 3 if self.landed else velocity
        self._report_heartbeat()

    def _disarm(self, why: str = "disarmed in the air") -> None:
        super()._disarm(why)
        self._take_off_to = None

    def _hear_station(self, message: Message) -> None:
        if message.get_srcSystem() == self.parameters.get(
            "MAV_GCS_SYSID", self.parameters.get("SYSID_MYGCS")
        ):
            self._station_at, self._station_lost = self._now, False

    def _take_pose(self, message: Message) -> None:
        if not self.parameters["VISO_TYPE"] or message.usec / 1e6 - self._pose_at < _POSE_INTERVAL_S - 1e-6:
            return
        self._pose_at = message.usec / 1e6
        if self.uptime > _ALIGNED_S and all(self.parameters[source] == 6 for source in _SOURCES):
            position = message.x, -message.y, self._height_offset - message.z
            self.estimator.fuse(self._now, position, -message.yaw)

    def _take_target(self, target: Target) -> None:
        if self.mode == "guided":
            self._target, self.target_at, self._take_off_to = target, self._now, None

    def _send_parameter(self, name: str) -> None:
        value, real = self.parameters[name], mavlink.MAV_PARAM_TYPE_REAL32
        self._mav.param_value_send(name.encode(), value, real, len(self.parameters), 0xFFFF)

    def _failing_check(self) -> str:
        if self.uptime < _CHECKS_PASS_S:
            return "PreArm: Gyros inconsistent"
        if self._now - self.estimator.fused_at > _POSE_HEALTH_S:
            return "PreArm: VisOdom: not healthy"
        return self.complaint and f"PreArm: {self.complaint}"

    def _tick(self) -> None:
        if self._origin and self._now >= self._datum_at and not self.armed:
            # Its barometer takes the origin for the field's elevation, and the present height stays as an
            # offset. An origin at altitude 0 counts as none, so then this happens every second.
            self._height_offset += self.estimator.position[2]
            self._datum_at = math.inf if self._origin.altitude else self._now + 1.0
        super()._tick()

    def _supervise(self) -> None:
        parameters, now = self.parameters, self._now
        silent = self._station_at > -math.inf and now - self._station_at > parameters["FS_GCS_TIMEOUT"]
        if silent and parameters["FS_GCS_ENABLE"] and not self._station_lost:
            self._station_lost = True
            self._say("GCS Failsafe")
            if self.landed:
                self._disarm()
            elif self.mode not in ("land", self.PILOT_MODE):
                self._enter("land" if parameters["FS_GCS_ENABLE"] == 5 else "return", "link lost")
        if now - self.estimator.fused_at > _EKF_FAILSAFE_S and self.mode == "guided":
            self._say("EKF Failsafe")
            self._enter("altitude hold" if parameters["FS_EKF_ACTION"] == 2 else "land", "tracking lost")
        if self.landed and self._take_off_to is not None:
            self.landed = now - self._armed_at < _SPOOL_UP_S
            self._shaper, self._grounded_s = self._new_shaper(), 0.0
        elif not self.landed:
            self.landed, self._landed_at = self._grounded_s > _DETECT_LANDING_S, now
        elif now - max(self._armed_at, self._landed_at) > (
            _DISARM_S if self.mode == "land" else IDLE_DISARM_S
        ):
            self._disarm()

    def _wanted(self) -> Target | None:
        if self.landed:
            return None
        if self.mode != "guided":
            target = self._unguided(
                0.0 if self._now < self._pause_until else self.parameters["LAND_SPEED"] / 100
            )
            target = target._replace(position=(UNSET,) * 3)  # it brakes, and stays where that ends
        elif self._take_off_to is not None:
            target = Target((UNSET, UNSET, self._take_off_to), yaw=self._hold.yaw)
        else:
            target = self._run_on()
        return self._shaper.chase(target, TICK_S)

    def _run_on(self) -> Target:
        """It moves its target on at the last velocity, until the next one comes or its timeout ends."""
        target = self._target
        if self._now - self.target_at > self.parameters["GUID_TIMEOUT"]:
            self._target = Target(target.position, yaw=target.yaw)
            return self._target
        moving = list(zip(target.position, target.velocity, target.acceleration, strict=True))
        self._target = Target(
            [position + velocity * TICK_S for position, velocity, _ in moving],
            [velocity + acceleration * TICK_S for _, velocity, acceleration in moving],
            target.acceleration,
            target.yaw + target.yaw_rate * TICK_S,
            target.yaw_rate,
        )
        return self._target

    def _arm(self) -> None:
        if not self.armed:
            self._target = self._hold = Target(self.estimator.position, yaw=self.estimator.yaw)
        super()._arm()

    def _new_shaper(self) -> Shaper:
        level, up = self.parameters["WPNAV_ACCEL"] / 100, self.parameters["WPNAV_ACCEL_Z"] / 100
        return Shaper(self.estimator.position, STILL, (level, level, up), self.parameters["PSC_JERK_XY"])

    def _landed_state(self) -> int:
        if self.landed:
            return int(mavlink.MAV_LANDED_STATE_ON_GROUND)
        if self.mode == "land":
            return int(mavlink.MAV_LANDED_STATE_LANDING)
        climbing = (
            self._take_off_to is not None and self._shaper.position[2] < self._take_off_to - _TAKE_OFF_DONE
        )
        return int(mavlink.MAV_LANDED_STATE_TAKEOFF if climbing else mavlink.MAV_LANDED_STATE_IN_AIR)

    def _report_estimator(self) -> None:
        placed = self._now - self.estimator.fused_at < _POSITION_LASTS_S
        flags = 0x400 if self.uptime < _ALIGNED_S else 0x33F if placed else 0xA7
        self._mav.ekf_status_report_send(flags, 0, 0, 0, 0, 0)

    def _report_origin(self) -> None:
        if origin := self._origin:
            self._mav.gps_global_origin_send(origin.latitude, origin.longitude, origin.altitude)

    def _report_position(self) -> None:
        if self._origin:
            super()._report_position()
