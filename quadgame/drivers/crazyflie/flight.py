"""One flight of a Crazyflie, from arming until its motors have stopped."""

import math

from quadgame.drivers.api import RobotStatus
from quadgame.drivers.crazyflie import crtp
from quadgame.drivers.crazyflie.exchange import Exchange
from quadgame.drivers.crazyflie.landing import LevelDescent, OnboardLanding
from quadgame.drivers.crazyflie.lead import Lead
from quadgame.drivers.crazyflie.onboard import Flags, Onboard
from quadgame.drivers.crazyflie.pace import Pace
from quadgame.drivers.crazyflie.poses import PoseFeed
from quadgame.games.api import DroneSetpoint, Mode, RobotPhase

_BLIND_S = 0.5  # without poses; its estimate then begins to run away
BLIND_S = 1.5  # it may take this long to leave an obstacle on its inertial sensors

_TARGET_RATE_HZ, _ARMING_RATE_HZ = 50, 10
_ARMING_S = 3.0
_STALL_S = 0.25  # without a report, of which it sends 33 a second
_PAUSE_S = 0.05  # between two commands
_REPORTS_DELETED_S = 1.0
_FALL_S = 2.0  # a drone that has heard nothing for this long has stopped its motors
_DISARMED_S = 0.5
_WITHHELD_S = 0.045
_FLOOR_HEIGHT, _TAKEOFF_HEIGHT = 0.1, 0.8  # m; at most
_LIFT_OFF_S = 0.7  # from its first target
_LOW_BATTERY_S = 1.0  # a hard manoeuvre pulls the voltage down for less
_STOCK_LOW_VOLTS = 3.2
_MOST_ERROR = (0.3, math.radians(20))  # m and rad, with room for the age of a report
_UNSTEERABLE, _UNSTEERABLE_S = math.radians(28), 0.5  # with this heading error it begins to spiral


class Flight:
    def __init__(self, now: float, onboard: Onboard, poses: PoseFeed, in_air: bool = False) -> None:
        """With `in_air`, it goes on with a flight that another process began."""
        self.status = _ACTIVE if in_air else _STARTING
        self._onboard, self._poses = onboard, poses
        self._armed = self._taken_over = in_air
        self._lead = Lead(onboard.parameters, math.inf if in_air else onboard.estimate[2])
        self._target_pace, self._arming_pace = Pace(_TARGET_RATE_HZ), Pace(_ARMING_RATE_HZ)
        self._began_at = self._able_at = self._charged_at = self._commanded_at = self._resumed_at = now
        self._steerable_at = now
        self._height, self._lifts_off_by = 0.0, now + _LIFT_OFF_S
        self._landing: OnboardLanding | LevelDescent | None = None
        self._renewal: Exchange | None = None

    def landing_by_itself(self, now: float) -> bool:
        return self._landing is not None and now < self._landing.ends_at

    def take(self, packet: bytes) -> None:
        if self._renewal:
            self._renewal.take(packet)

    def packets(self, now: float, setpoint: DroneSetpoint) -> list[bytes]:
        if now - self._commanded_at > _PAUSE_S:  # the daemon stood still, so the radio is not to blame
            self._resumed_at = now
        self._commanded_at = now
        if setpoint.pose:
            self._height = setpoint.pose[2]
        if self._landing:
            if not self.landing_by_itself(now):
                self.status = _DOWN
            return self._landing.packets(now)
        if not self._armed:
            return self._arm(now, setpoint.mode)
        # A missing pose is first predicted for a while, so this one is withheld as false.
        withheld = setpoint.pose is None and now - self._poses.seen_at < _WITHHELD_S
        if not _UNSTEERABLE < self._poses.error.heading < math.inf:  # infinite while it is unknown
            self._steerable_at = now
        if (withheld and self._height < _TAKEOFF_HEIGHT) or now - self._steerable_at > _UNSTEERABLE_S:
            self.status, self._landing = _MISWIRED, LevelDescent(now, self._height)
            return self._landing.packets(now)
        if loss := self._loss(now, setpoint.mode):
            # It is sent no more targets: they would lift it again if it restarted on the floor.
            self.status = RobotStatus(RobotPhase.LOST, loss)
            drifted_s = max(self._blind_s(now, setpoint.mode) - _BLIND_S, 0.0)
            self._landing = OnboardLanding(now, self._height or self._onboard.estimate[2], drifted_s)
            return self._landing.packets(now)
        self.status = self._health(now, setpoint.mode)
        return self._follow(now, setpoint) + self._renew_reports(now)

    def _arm(self, now: float, mode: Mode) -> list[bytes]:
        flags = self._onboard.flags
        if mode is not Mode.RUN or self.status is _NOT_ARMED:
            return []
        if Flags.CAN_FLY in flags:
            self._armed, self._able_at, self._lifts_off_by = True, now, now + _LIFT_OFF_S
        elif now - self._began_at > _ARMING_S:
            self.status = _NOT_ARMED
        elif Flags.SELF_ARMING not in flags and self._arming_pace.allows(now):
            return [crtp.arm(True, self._onboard.protocol)]
        return []

    def _follow(self, now: float, setpoint: DroneSetpoint) -> list[bytes]:
        guessed = self._poses.seen_at == -math.inf and setpoint.mode is not Mode.RUN  # by the guardian
        if guessed or not self._target_pace.allows(now):
            return []
        return [crtp.target(*self._lead.target(now, setpoint.target, setpoint.velocity))]

    def _loss(self, now: float, mode: Mode) -> str:
        """Why it can follow targets no longer, if so."""
        onboard, flags = self._onboard, self._onboard.flags
        if Flags.CAN_FLY in flags or onboard.reported_at < self._began_at:
            self._able_at = now
        if flags & (Flags.CRASHED | Flags.TUMBLED):
            return "it has turned over, and stopped its motors"
        if Flags.LOCKED in flags:
            return "it has locked its motors, as it does after 2 s without targets; check the radio link"
        if now - self._able_at > _DISARMED_S:
            return "it disarmed itself; cfclient's console says why"
        if self._silence(now) > _FALL_S:
            return f"it has not answered for {_FALL_S:g} s; check its battery and the radio link"
        return _BLIND.reason if self._blind_s(now, mode) > (BLIND_S if mode is Mode.RUN else _BLIND_S) else ""

    def _blind_s(self, now: float, mode: Mode) -> float:
        # On the floor, a mocap that rounds may rightly repeat a pose.
        on_floor = self._height < _FLOOR_HEIGHT and (mode is Mode.LAND or now < self._lifts_off_by)
        return now - max(self._poses.seen_at if on_floor else self._poses.changed_at, self._began_at)

    def _health(self, now: float, mode: Mode) -> RobotStatus:
        onboard = self._onboard
        if onboard.volts is None or onboard.volts > onboard.parameters.get("pm.lowVoltage", _STOCK_LOW_VOLTS):
            self._charged_at = now
        if self.status in (_LOW_BATTERY, _ASTRAY, _BLIND):
            return self.status
        if self._blind_s(now, mode) > _BLIND_S:
            return _BLIND
        if now - self._charged_at > _LOW_BATTERY_S:
            return _LOW_BATTERY
        if self._silence(now) > _STALL_S:
            return _STALLED
        if not self._poses.error.within(*_MOST_ERROR) and not self._taken_over:
            return _ASTRAY
        return _STARTING if self.status is _STARTING and Flags.FLYING not in onboard.flags else _ACTIVE

    def _silence(self, now: float) -> float:
        return now - max(self._onboard.reported_at, self._resumed_at)

    def _renew_reports(self, now: float) -> list[bytes]:
        """The drone deletes them when the radio has been silent. The guardian lacks the ids to ask again."""
        if self._renewal and self._renewal.done and self._silence(now) < _STALL_S:
            self._renewal = None
        if not self._renewal and not self._taken_over and self._silence(now) > _REPORTS_DELETED_S:
            self._renewal = Exchange(self._onboard.start_reports())
        return self._renewal.due(now) if self._renewal else []


_STARTING, _ACTIVE = RobotStatus(RobotPhase.STARTING), RobotStatus(RobotPhase.ACTIVE)
_LOW_BATTERY = RobotStatus(RobotPhase.LOW_ON_BATTERY, "its battery is low; put in a charged one")
_STALLED = RobotStatus(
    RobotPhase.BLOCKED, "its radio link stalled; check the range, and what else uses its channel"
)
_ASTRAY = RobotStatus(
    RobotPhase.LOST,
    "its onboard estimate has left the mocap's; the likely causes are a wrong heading or name of its "
    "rigid body, late or jumping poses, or a weak radio link",
)
_BLIND = RobotStatus(
    RobotPhase.LOST,
    f"it had no new pose for {_BLIND_S} s; check its markers, and whether the poses come late",
)
_MISWIRED = RobotStatus(RobotPhase.LOST, "its heading cannot be trusted, so it levels out and comes down")
_NOT_ARMED = RobotStatus(RobotPhase.LOST, "it did not arm; check that its propellers turn freely")
_DOWN = RobotStatus(RobotPhase.NOT_READY, "it has stopped its motors")
