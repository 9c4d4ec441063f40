"""PX4 1.17 with EKF2 on external poses: Offboard and Land modes, and the failsafes that matter indoors."""

import math
import struct
from collections.abc import Mapping
from typing import ClassVar

from quadgame.drivers.mavlink.channel import Message, mavlink
from quadgame.drivers.mavlink.emulator.autopilot import ACCEPTED, IDLE_DISARM_S, UNSET, Autopilot
from quadgame.drivers.mavlink.emulator.control import Gains, Target

_ESTIMATOR_STARTS_S, _CHECKS_PASS_S = 1.5, 4.0  # after it is switched on
_FLAGS_LAST_S, _POSITION_LASTS_S = 0.7, 4.6  # without a pose
_SPOOL_UP_S, _RAMP_S = 1.7, 1.5  # from arming until it says that it flies, and then until it lifts
_DETECT_LANDING_S = 1.7
_MISREAD_S, _FALSE_FLIGHT_S = 0.4, 6.0
_LANDING_RAMP_S = 1.0
_STATION_SLACK_S = 2.2  # it notices a missing heartbeat this late
_REJECTED = mavlink.MAV_RESULT_TEMPORARILY_REJECTED
_LINK_ACTIONS = {1: "hold", 2: "return", 3: "land"}
_OFFBOARD_ACTIONS = {0: "position", 3: "return", 4: "land", 5: "hold"}


class EmulatedPx4(Autopilot):
    # An int here is an integer parameter, which PX4 sends in its own way.
    DEFAULTS: ClassVar[Mapping[str, float]] = {
        **{"EKF2_EV_CTRL": 0, "EKF2_HGT_REF": 1, "EKF2_GPS_CTRL": 7, "EKF2_MAG_TYPE": 0, "EKF2_RNG_CTRL": 1},
        **{"COM_OBL_RC_ACT": 0, "COM_OF_LOSS_T": 1.0, "COM_DISARM_LAND": 2.0, "COM_DL_LOSS_T": 10},
        **{"NAV_DLL_ACT": 0, "NAV_RCL_ACT": 2, "COM_RC_IN_MODE": 3, "COM_LOW_BAT_ACT": 0, "GF_ACTION": 2},
        **{"COM_FLTT_LOW_ACT": 0, "COM_POS_LOW_ACT": 3, "COM_POS_LOW_EPH": -1.0, "COM_FLT_TIME_MAX": -1},
        **{"MPC_LAND_SPEED": 0.7, "EKF2_EVP_NOISE": 0.1, "EKF2_BARO_CTRL": 1},
    }
    INDOORS: ClassVar[Mapping[str, float]] = {
        **{"EKF2_EV_CTRL": 11, "EKF2_HGT_REF": 3, "EKF2_GPS_CTRL": 0, "EKF2_MAG_TYPE": 5, "EKF2_RNG_CTRL": 0},
        **{"COM_OBL_RC_ACT": 4, "NAV_RCL_ACT": 3, "EKF2_EVP_NOISE": 0.01},
    }
    GAINS = Gains((0.95, 0.95, 1.0), (1.8, 1.8, 4.0), (0.4, 0.4, 2.0), 2.8, math.radians(200))
    ESTIMATOR = (3.0, 0.15, 1.0)
    MODES: ClassVar[Mapping[str, int]] = {
        **{"position": 0x00030000, "offboard": 0x00060000},
        **{"hold": 0x03040000, "return": 0x05040000, "land": 0x06040000},
    }
    FIRST_MODE, PILOT_MODE = "hold", "position"
    AUTOPILOT = mavlink.MAV_AUTOPILOT_PX4
    RETURN_HEIGHT = 30.0
    UNSTEADINESS = (0.11, 0.25)
    STREAMS: ClassVar[Mapping[int, float]] = {  # the few that we read, as on a link in its normal mode
        mavlink.MAVLINK_MSG_ID_SYS_STATUS: 1.0,
        mavlink.MAVLINK_MSG_ID_ATTITUDE: 1 / 15,
        mavlink.MAVLINK_MSG_ID_LOCAL_POSITION_NED: 1.0,
        mavlink.MAVLINK_MSG_ID_EXTENDED_SYS_STATE: 1.0,
        mavlink.MAVLINK_MSG_ID_ESTIMATOR_STATUS: 2.0,
    }

    def restart(self) -> None:
        super().restart()
        self._reports[mavlink.MAVLINK_MSG_ID_ESTIMATOR_STATUS] = self._report_estimator
        self._landed_at = self._lifts_at = math.inf
        self._mode_before, self._misread = self.mode, False

    def _command(self, message: Message) -> int:
        if message.command == mavlink.MAV_CMD_DO_SET_MODE:
            wanted = int(message.param2) << 16 | int(message.param3) << 24
            mode = next((name for name, number in self.MODES.items() if number == wanted), None)
            if mode is None or (mode == "offboard" and self.armed and self._targets_lost()):
                return int(_REJECTED)
            self._enter(mode)
        elif message.command == mavlink.MAV_CMD_COMPONENT_ARM_DISARM and message.param1:
            if not self.armed and self._failing_check():
                self._say("Arming denied: Resolve system health failures first"[:50])
                return int(_REJECTED)
            if not self.armed:
                self._landed_at = self._lifts_at = math.inf
                self._mode_before, self._misread = self.mode, False
            self._arm()
        else:
            return self._shared_command(message)
        return int(ACCEPTED)

    def _disarm(self, why: str = "disarmed in the air") -> None:
        if self.armed and self.mode == "land":
            self.mode = self._mode_before
        super()._disarm(why)

    def _hear_station(self, message: Message) -> None:
        if message.type == mavlink.MAV_TYPE_GCS:
            self._station_at = self._now

    def _take_pose(self, message: Message) -> None:
        if self.uptime > _ESTIMATOR_STARTS_S and self.parameters["EKF2_EV_CTRL"] == 11:
            self.estimator.fuse(self._now, (message.x, -message.y, -message.z), -message.yaw)

    def _take_target(self, target: Target) -> None:
        self.target_at = self._now
        if self.mode == "offboard":
            self._target = target

    def _send_parameter(self, name: str) -> None:
        value, kind = self.parameters[name], mavlink.MAV_PARAM_TYPE_REAL32
        if isinstance(self.DEFAULTS[name], int):
            value, kind = struct.unpack("<f", struct.pack("<i", int(value)))[0], mavlink.MAV_PARAM_TYPE_INT32
        self._mav.param_value_send(name.encode(), value, kind, len(self.parameters), 0)

    def _targets_lost(self) -> bool:
        return self._now - self.target_at > self.parameters["COM_OF_LOSS_T"]

    def _failing_check(self) -> str:
        if self.uptime < _CHECKS_PASS_S or self._now - self.estimator.fused_at > _FLAGS_LAST_S:
            return "Preflight Fail: horizontal position unstable"
        if self.mode != "offboard" or self._targets_lost():
            return "Preflight Fail: No offboard signal"
        return self.complaint and f"Preflight Fail: {self.complaint}"

    def _supervise(self) -> None:
        parameters, now, blind_s = self.parameters, self._now, self._now - self.estimator.fused_at
        if self.mode == "offboard":
            if self._targets_lost():
                self._fail_safe(_OFFBOARD_ACTIONS[int(parameters["COM_OBL_RC_ACT"])], "link lost")
            elif blind_s > _POSITION_LASTS_S:
                self._fail_safe("land", "tracking lost")
            elif (
                parameters["NAV_DLL_ACT"]
                and now - self._station_at > parameters["COM_DL_LOSS_T"] + _STATION_SLACK_S
            ):
                self._fail_safe(_LINK_ACTIONS[int(parameters["NAV_DLL_ACT"])], "link lost")
        if not self.landed:
            if self.mode == "land" and self._grounded_s > _DETECT_LANDING_S:
                self.landed, self._landed_at = True, now
        elif self._landed_at < math.inf:
            lapsed = blind_s > _POSITION_LASTS_S and now - self._landed_at > _MISREAD_S
            if lapsed and not self._misread:  # without poses it seems to climb
                self.landed, self._misread, self._grounded_s = False, True, -_FALSE_FLIGHT_S
            elif 0 < parameters["COM_DISARM_LAND"] < now - self._landed_at:
                self._disarm()
        elif self.mode == "offboard" and now - self._armed_at > _SPOOL_UP_S:
            self.landed, self._lifts_at = False, now + _RAMP_S  # even for a target on the floor
        elif now - self._armed_at > IDLE_DISARM_S:
            self._disarm()

    def _fail_safe(self, mode: str, why: str) -> None:
        self._say("Failsafe activated")
        self._enter(mode, why)

    def _wanted(self) -> Target | None:
        """It follows a target as it is, however old, until its timeout."""
        if self.landed or self._now < self._lifts_at:
            return None
        if self.mode == "offboard":
            return self._target
        ramp = min((self._now - self._mode_at) / _LANDING_RAMP_S, 1.0)
        target = self._unguided(ramp * self.parameters["MPC_LAND_SPEED"])
        if self._now - self.estimator.fused_at > _POSITION_LASTS_S:
            return target._replace(position=(UNSET,) * 3)
        return target

    def _landed_state(self) -> int:
        if self.landed:
            return int(mavlink.MAV_LANDED_STATE_ON_GROUND)
        return int(
            mavlink.MAV_LANDED_STATE_LANDING if self.mode == "land" else mavlink.MAV_LANDED_STATE_IN_AIR
        )

    def _report_estimator(self) -> None:
        flags = 0x12F if self._now - self.estimator.fused_at < _FLAGS_LAST_S else 0x005
        self._mav.estimator_status_send(round(self.uptime * 1e6), flags, *[0] * 8)
