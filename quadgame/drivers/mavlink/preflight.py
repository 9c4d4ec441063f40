"""Prepares a disarmed autopilot for flight, and says why it may not be armed yet."""

import math

from quadgame.drivers.mavlink.agreement import Agreement
from quadgame.drivers.mavlink.battery import Battery
from quadgame.drivers.mavlink.firmware import ARDUCOPTER
from quadgame.drivers.mavlink.vehicle import Vehicle

_SILENT_S = 1.0
_RESTART_S = 2.5  # with no report of its estimator. After a restart it sends none until it is asked
_ASK_EVERY_S = 1.0
_ORIGIN_S = 1.5  # within this time of getting an origin, ArduCopter adds its height to all later ones
_HAS_ATTITUDE, _HAS_POSITION = 0x01, 0x0B  # of the estimator's flags


class Preflight:
    def __init__(self, vehicle: Vehicle, battery: Battery, agreement: Agreement) -> None:
        self._vehicle, self._battery, self._agreement = vehicle, battery, agreement
        self._asked_at = self._origin_at = -math.inf
        self._level_since = math.inf  # since when its estimator has had poses with z = 0

    def hides_height(self, now: float) -> bool:
        """Whether poses must say z = 0 for now, so that ArduCopter's new origin shifts nothing."""
        return now - self._origin_at < _ORIGIN_S and not self._vehicle.armed

    def prepare(self, now: float, seen: bool) -> None:
        """Call about ten times a second while no flight is under way."""
        vehicle = self._vehicle
        if vehicle.restarted or now - vehicle.estimator_at > _RESTART_S:
            vehicle.forget(now)
            self._asked_at, self._level_since = -math.inf, math.inf
        if now - vehicle.echoed_at > _SILENT_S / 4:
            return
        if vehicle.firmware is None:
            vehicle.ask_for_heartbeat()
            return
        vehicle.ask_for_parameters()
        if vehicle.firmware is ARDUCOPTER and not (vehicle.has_origin or vehicle.armed):
            self._give_origin(now, seen)
        if now - self._asked_at > _ASK_EVERY_S:
            self._asked_at = now
            if not (vehicle.asked_for_reports and vehicle.reports_all(now)):
                vehicle.ask_for_reports(vehicle.firmware)
            elif vehicle.firmware is ARDUCOPTER and not (vehicle.passes_checks or vehicle.armed):
                vehicle.ask_for_checks()

    def _give_origin(self, now: float, seen: bool) -> None:
        """One that comes before its estimator runs is lost, and no other is taken until it restarts."""
        vehicle, self._origin_at = self._vehicle, now
        if not (seen and vehicle.estimator_flags & _HAS_ATTITUDE):
            self._level_since = math.inf
        self._level_since = min(self._level_since, now)
        if now - self._level_since > _ORIGIN_S:
            vehicle.set_origin()
        vehicle.ask_for_origin()

    def objection(self, now: float, seen: bool) -> str:
        return (
            self._no_contact(now) or self._unsafe() or self._disagreement(now, seen) or self._own_checks(now)
        )

    def _no_contact(self, now: float) -> str:
        vehicle = self._vehicle
        if now - vehicle.heard_at > 2 * _SILENT_S:
            if vehicle.other_system:
                return (
                    f"the autopilot on its link is system {vehicle.other_system}, not {vehicle.system}; "
                    "check the address, or change `system_id`"
                )
            return "no autopilot is heard; check its power, and the address or port of its link"
        if now - vehicle.echoed_at > _SILENT_S:
            return "it does not hear us; check the link towards it, and turn MAVLink 2 on and signing off"
        if not vehicle.is_multirotor:
            return "it is no multirotor with ArduCopter or PX4"
        return ""

    def _unsafe(self) -> str:
        vehicle = self._vehicle
        if vehicle.armed:
            return "it is armed; land and disarm it"
        if not vehicle.parameters.complete:
            return "its parameters are being read; wait"
        if changes := vehicle.parameters.objection():
            return f"{changes}. Then restart it"
        return self._battery.objection(vehicle.volts, vehicle.percent)

    def _disagreement(self, now: float, seen: bool) -> str:
        vehicle = self._vehicle
        if not seen:
            return "it has no pose to fly by, since it is not tracked"
        if ~vehicle.estimator_flags & _HAS_POSITION or not vehicle.reports_all(now):
            return "its estimator has not taken up our poses yet; wait, or restart it"
        if self.hides_height(now):
            return "its origin is being set; wait"
        return self._agreement.objection()

    def _own_checks(self, now: float) -> str:
        """PX4's checks are for its present mode, and so say nothing before it is armed."""
        vehicle = self._vehicle
        if vehicle.firmware is not ARDUCOPTER or (vehicle.passes_checks and vehicle.has_origin):
            return ""
        return f"its own checks fail{vehicle.warning(now)}; they take about 25 s after it is switched on"
