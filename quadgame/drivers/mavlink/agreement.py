"""Compares what an autopilot believes of its pose with what the mocap sees."""

import math

from quadgame.drivers.estimate_error import EstimateError
from quadgame.drivers.mavlink.heading import HeadingCheck
from quadgame.drivers.mavlink.vehicle import Vehicle
from quadgame.games.api import DroneSetpoint

_ARMING_OFFSET, _ARMING_TURN = 0.08, math.radians(5)
_FLYING_OFFSET, _STRAYED_S = 0.3, 0.2
_REPORT_DELAY_S = 0.15

WRONG_HEADING = (
    "it leans one way while the mocap sees it lean another; check its rigid body's name and heading with "
    "`quadgame check --identify`"
)
STRAYED = (
    f"its estimate strayed over {_FLYING_OFFSET:g} m from the mocap's; the likely causes are vibration, "
    "late or jumping poses, or a wrong name or heading of its rigid body"
)


class Agreement:
    def __init__(self, vehicle: Vehicle) -> None:
        self.error, self.heading = EstimateError(), HeadingCheck()
        self._vehicle = vehicle
        self._strayed_at, self._attitude_at = math.inf, -math.inf

    def compare(self, now: float, setpoint: DroneSetpoint) -> None:
        vehicle, pose = self._vehicle, setpoint.pose
        if pose is None or now - vehicle.position_at > _REPORT_DELAY_S:
            self._strayed_at = math.inf
            return
        self.error.compare(now, (*vehicle.position, vehicle.yaw), (*pose[:3], pose[5]))
        strays = self.error.distance > _FLYING_OFFSET + _REPORT_DELAY_S * math.hypot(*setpoint.velocity[:3])
        self._strayed_at = min(self._strayed_at, now) if strays else math.inf
        if setpoint.measured and vehicle.attitude_at > self._attitude_at + _REPORT_DELAY_S / 2:
            self._attitude_at = vehicle.attitude_at
            self.heading.compare(now, vehicle.tilt, pose[3:5])

    def strayed_s(self, now: float) -> float:
        """For how long its estimate has been too far off to fly by."""
        return max(now - self._strayed_at - _STRAYED_S, 0.0)

    def objection(self) -> str:
        """Why it may not be armed."""
        if self.heading.wrong:
            return f"{WRONG_HEADING}. Then tilt it by hand, to show that they agree"
        if not self.error.distance <= _ARMING_OFFSET:
            return f"its estimate is over {_ARMING_OFFSET:g} m from the mocap's; wait, or restart it in place"
        if not self.error.heading <= _ARMING_TURN:
            return "its heading is over 5 degrees from the mocap's; wait, or restart it in place"
        return ""
