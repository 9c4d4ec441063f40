"""Compares what an autopilot believes of its pose with what the mocap sees."""

import math

from quadgame.drivers.estimate_error import EstimateError
from quadgame.drivers.mavlink.miswiring import HeadingCheck, RunawayCheck
from quadgame.drivers.mavlink.vehicle import Vehicle
from quadgame.games.api import DroneSetpoint, Mode

_ARMING_OFFSET, _ARMING_TURN = 0.08, math.radians(5)
_FLYING_OFFSET, _STRAYED_S = 0.3, 0.2
_REPORT_DELAY_S = 0.15

_ON_FLOOR, _RISEN = 0.06, 0.09  # m
_RISEN_S = 0.25  # as it jumps off the floor, ArduCopter's estimate leads the mocap for less
_RUNAWAY_S = 15.0  # after lift-off. A wrong loop has shown by then, and later a gust is more likely

_REMEDY = "check its rigid body's name, heading and axes with `quadgame check --identify`"
_WRONG_HEADING = f"it leans one way while the mocap sees it lean another; {_REMEDY}"
STRAYED = (
    f"its estimate strayed over {_FLYING_OFFSET:g} m from the mocap's; the likely causes are vibration, "
    "late or jumping poses, or a wrong name or heading of its rigid body"
)


class Agreement:
    def __init__(self, vehicle: Vehicle, position_error: float) -> None:
        self._runaway, self._on_floor_at = RunawayCheck(position_error), -math.inf
        self._level_at = math.inf  # when its estimate last did not rise alone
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

    def miswiring(self, now: float, setpoint: DroneSetpoint) -> str:
        """In flight: what shows that its poses are not its own, or are turned."""
        vehicle, pose = self._vehicle, setpoint.pose
        if self.heading.wrong:
            return _WRONG_HEADING
        if pose is None or not setpoint.measured or setpoint.mode is not Mode.RUN:
            return ""
        if pose[2] < _ON_FLOOR:
            self._on_floor_at = now
            if vehicle.position[2] - pose[2] < _RISEN or now - vehicle.position_at > _REPORT_DELAY_S:
                self._level_at = now
            elif now - self._level_at > _RISEN_S:
                return f"it feels itself rise while the mocap sees it stand; {_REMEDY}"
        else:
            self._level_at = now
        runs_away = self._runaway.runs_away(now, pose, setpoint.target, setpoint.velocity)
        if runs_away and now - self._on_floor_at < _RUNAWAY_S:
            return f"it sped away from its target, on late, jumping or turned poses; {_REMEDY}"
        return ""

    def strayed_s(self, now: float) -> float:
        """For how long its estimate has been too far off to fly by."""
        return max(now - self._strayed_at - _STRAYED_S, 0.0)

    def objection(self) -> str:
        """Why it may not be armed."""
        if self.heading.wrong:
            return f"{_WRONG_HEADING}. Then tilt it by hand, to show that they agree"
        if not self.error.distance <= _ARMING_OFFSET:
            return f"its estimate is over {_ARMING_OFFSET:g} m from the mocap's; wait, or restart it in place"
        if not self.error.heading <= _ARMING_TURN:
            return "its heading is over 5 degrees from the mocap's; wait, or restart it in place"
        return ""
