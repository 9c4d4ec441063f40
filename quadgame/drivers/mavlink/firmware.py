"""What differs between ArduCopter and PX4: their modes, and the parameters that make each safe indoors."""

from collections.abc import Mapping
from dataclasses import dataclass

from quadgame.drivers.mavlink.parameters import Requirement, between, has_bits, lacks_bits, one_of

# Ground stations use 255. If ArduCopter watched that id, an open one would hide our silence from it.
OUR_SYSTEM = 240

GUIDED, OFFBOARD, LAND, RETURN = "guided", "offboard", "land", "return"


@dataclass(frozen=True)
class Firmware:
    name: str
    modes: Mapping[int, str]  # by the heartbeat's `custom_mode`
    target_mode: int  # the number of the mode that follows targets, as the mode command takes it
    estimator_report: int  # the id of the message with its estimator's flags
    requirements: tuple[Requirement, ...]

    def mode_name(self, custom_mode: int) -> str:
        return self.modes.get(custom_mode, f"number {custom_mode}")


_FUSES = "so that it flies by the mocap alone"
_LANDS = "so that it lands when the link is lost"
_NO_RETURN = "so that no failsafe climbs to return home"
_BRAKES = "so that it brakes as hard as the shield expects"
_GENTLY = "so that it lands gently"

ARDUCOPTER = Firmware(
    name="ArduCopter",
    modes={
        **{0: "stabilize", 1: "acro", 2: "altitude hold", 3: "auto", 4: GUIDED, 5: "loiter"},
        **{6: RETURN, 9: LAND, 16: "position hold", 17: "brake", 21: RETURN, 27: RETURN},
    },
    target_mode=4,
    estimator_report=193,
    requirements=(
        one_of("AHRS_EKF_TYPE", [3], _FUSES),
        one_of("VISO_TYPE", [1], _FUSES),
        one_of("VISO_SCALE", [1], _FUSES, optional=True),
        *(one_of(f"EK3_SRC1_{source}", [6], _FUSES) for source in ("POSXY", "POSZ", "YAW")),
        *(one_of(f"EK3_SRC1_{source}", [0], _FUSES) for source in ("VELXY", "VELZ")),
        one_of("SYSID_MYGCS", [OUR_SYSTEM], _LANDS, renamed="MAV_GCS_SYSID"),
        one_of("FS_GCS_ENABLE", [5], _LANDS),
        between("FS_GCS_TIMEOUT", 0.5, 2, 2, _LANDS),
        has_bits("FS_OPTIONS", 8, "so that a failsafe does not interrupt a landing"),
        between("GUID_TIMEOUT", 0.1, 0.5, 0.5, "so that it stops soon after its targets do"),
        lacks_bits("GUID_OPTIONS", 48, "so that it holds its position"),
        one_of("FS_EKF_ACTION", [1, 3], "so that it lands when it has lost its position"),
        one_of("FS_THR_ENABLE", [3, 0], _NO_RETURN),
        one_of("BATT_FS_LOW_ACT", [1, 0], _NO_RETURN, optional=True),
        one_of("BATT_FS_CRT_ACT", [1, 0], _NO_RETURN, optional=True),
        one_of("FS_DR_ENABLE", [1, 0], _NO_RETURN, optional=True),
        one_of("FENCE_ACTION", [2, 0], _NO_RETURN, optional=True, unless=("FENCE_ENABLE", 0)),
        between("WPNAV_ACCEL", 250, 1000, 250, _BRAKES, optional=True),
        between("WPNAV_ACCEL_Z", 100, 500, 100, _BRAKES, optional=True),
        between("PSC_JERK_XY", 5, 50, 5, _BRAKES, optional=True),
        between("LAND_SPEED", 30, 70, 50, _GENTLY, optional=True),
    ),
)


def _px4_mode(main: int, sub: int = 0) -> int:
    return main << 16 | sub << 24


PX4 = Firmware(
    name="PX4",
    modes={
        **{_px4_mode(1): "manual", _px4_mode(2): "altitude", _px4_mode(3): "position", _px4_mode(5): "acro"},
        **{_px4_mode(6): OFFBOARD, _px4_mode(7): "stabilized", _px4_mode(4, 3): "hold"},
        **{_px4_mode(4, 4): "mission", _px4_mode(4, 5): RETURN, _px4_mode(4, 6): LAND},
    },
    target_mode=6,
    estimator_report=230,
    requirements=(
        one_of("EKF2_EV_CTRL", [11], _FUSES),
        one_of("EKF2_HGT_REF", [3], _FUSES),
        one_of("EKF2_GPS_CTRL", [0], _FUSES, optional=True),
        one_of("EKF2_MAG_TYPE", [5], _FUSES, optional=True),
        between("EKF2_EVP_NOISE", 0.001, 0.02, 0.01, "so that it trusts the mocap, and holds its place"),
        one_of("EKF2_BARO_CTRL", [1], "so that it can come down without poses"),
        # A rangefinder takes over as the height's reference after take-off, whatever EKF2_HGT_REF says.
        one_of("EKF2_RNG_CTRL", [0], _FUSES, optional=True),
        one_of("COM_OBL_RC_ACT", [4], _LANDS),
        between("COM_OF_LOSS_T", 0.5, 1, 1, "so that it waits for the guardian, but no longer"),
        between("COM_DISARM_LAND", 0.1, 5, 2, "so that it disarms after a landing"),
        one_of("NAV_DLL_ACT", [3, 0], _NO_RETURN),
        one_of("NAV_RCL_ACT", [3], _NO_RETURN, unless=("COM_RC_IN_MODE", 4)),
        one_of("COM_LOW_BAT_ACT", [2, 0], _NO_RETURN),
        one_of("GF_ACTION", [5, 0, 1, 2], _NO_RETURN, optional=True),
        one_of("COM_FLTT_LOW_ACT", [1, 0], _NO_RETURN, optional=True),
        one_of("COM_POS_LOW_ACT", [5, 0, 1], _NO_RETURN, optional=True, unless=("COM_POS_LOW_EPH", -1)),
        between("COM_FLT_TIME_MAX", -1, 0, -1, _NO_RETURN, optional=True),
        between("MPC_LAND_SPEED", 0.3, 0.8, 0.7, _GENTLY),
    ),
)

FIRMWARES = {3: ARDUCOPTER, 12: PX4}  # by the heartbeat's `autopilot`
