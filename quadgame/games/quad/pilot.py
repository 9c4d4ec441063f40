"""One drone's flight, from the floor back to the floor: which stage it is in, and who steers in each."""

import math
from enum import StrEnum, auto

from quadgame.games.api import Alarm, Hazard, Mode, Pose, RobotPhase, Setpoint
from quadgame.games.quad.estimator import Track
from quadgame.games.quad.helm import Helm
from quadgame.games.quad.landing import Approach, footprint_gap
from quadgame.games.quad.layout import YAW, W, X, Y, Z
from quadgame.games.quad.reference import Reference
from quadgame.games.quad.rules import QuadRules
from quadgame.games.quad.shield import Vector, extend_sweep, free_sweep
from quadgame.games.quad.symptoms import Symptoms

FLOOR_HEIGHT = 0.05  # m; below this a drone is down

_LIFT_OFF_HEIGHT = 0.35  # m; a wrong name or heading shows below this
_FLARE_HEIGHT = 0.2  # m; from here down it keeps its spot, so as not to touch down moving
_TRANSIT_TIMEOUT_S = 30.0
_UNSEEN_TIMEOUT_S = 2.0  # by then a drone that flies by our poses has sunk to the floor
_DESCENT_TIMEOUT_S = 8.0  # without getting lower
_SETTLE_S = 0.5  # on the floor, before it is disarmed
_DRIFT_S = 1.0  # how far ahead the other drone allows for one that is out of control
_LONGEST_STEP_S = 0.05  # after a stall the reference goes on from where it was, rather than catching up
_NO_ORDERS = Setpoint(Mode.HALT, (), (), None, False)


class Stage(StrEnum):
    DOWN = auto()
    CLIMBING = auto()
    FLYING = auto()
    TRANSIT = auto()  # to free floor
    DESCENDING = auto()
    STUCK = auto()  # not seen to come down. It is not waited for, but it may be flying, so it stays armed


_MODES = dict.fromkeys(Stage, Mode.RUN) | {
    Stage.DOWN: Mode.OFF,
    Stage.DESCENDING: Mode.LAND,
    Stage.STUCK: Mode.LAND,
}


class Pilot:
    """A drone that is only tracked has one too, which stays DOWN and keeps its sweep."""

    other: "Pilot"

    def __init__(self, side: str, rules: QuadRules, self_flying: bool) -> None:
        self.side = side
        self.track = Track()
        self.reference = Reference(rules)
        self.helm = Helm(rules.blue, self.reference)
        self.robot = RobotPhase.NOT_READY
        self.stage = Stage.DOWN
        self.in_trouble = False  # it may not follow its reference
        self._flight, self._self_flying = rules.flight, self_flying
        self._approach = Approach(self.reference)
        self._symptoms = Symptoms(side, rules.flight, self.track)
        self._stage_since = self._steered_at = self._seen_at = 0.0
        self._lowest, self._lowest_at = math.inf, 0.0
        self._adopting = False  # the reference starts at the first pose
        self._miswired = False

    def see(self, now: float, captured: float, pose: Pose | None) -> None:
        self.track.see(now, captured, pose)
        if self._adopting and self.track.pose is not None:
            self._adopting = False
            self.rest()

    def take_off(self, now: float) -> None:
        x, y, z, _, _, _, yaw = self.track.state
        self.reference.place(x, y, z if z > FLOOR_HEIGHT else self._flight.takeoff_height, yaw)
        self._enter(now, Stage.CLIMBING)

    def in_position(self) -> bool:
        state, height = self.track.state, self.reference.values[Z]
        steady = abs(state[Z] - height) < 0.1 and abs(state[W]) < 0.02 and not self.track.blind
        return steady and self.robot is RobotPhase.ACTIVE and not self.helm.way

    def fly(self, now: float) -> None:
        if self.stage is Stage.CLIMBING:
            self._enter(now, Stage.FLYING)

    def land(self, now: float) -> None:
        self.helm.let_go()
        self._seen_at = now
        if self.stage is Stage.CLIMBING:
            # Even from the floor: disarmed just as it lifts off, it would climb on with no control.
            x, y, _, _, _, _, yaw = self.reference.values
            self.reference.place(x, y, self.track.state[Z], yaw)
            self._approach.stay()
            self._descend(now)
            return
        if self.stage is Stage.DOWN:  # this is the guardian, which cannot know what had gone wrong already
            self._adopting, self.in_trouble = self.track.pose is None, True
            self.rest()
        self._enter(now, Stage.TRANSIT)

    def alarm(self, now: float) -> Alarm | None:
        """Also notes that the drone is in trouble, which hastens both landings."""
        alarm = self._diagnose(now)
        self.in_trouble |= alarm is not None or self.robot is RobotPhase.LOST
        return alarm

    def setpoint(self, now: float) -> Setpoint:
        dt, self._steered_at = min(now - self._steered_at, _LONGEST_STEP_S), now
        track, reference, shielded = self.track, self.reference, False
        if self.stage is Stage.DOWN:
            self.rest()
        elif self._adopting:
            if now - self._seen_at > _UNSEEN_TIMEOUT_S:
                self.stage = Stage.STUCK if self._self_flying else Stage.DOWN
            return _NO_ORDERS
        elif self.stage is Stage.CLIMBING:
            free_sweep(track.motion, reference.bounds, reference.sweep)
        else:
            shielded = self._steer(now, dt)
        x, y, z, u, v, w, yaw = reference.values
        if track.blind and self.stage is Stage.CLIMBING:
            z = min(z, track.state[Z])
        mode = Mode.OFF if self._miswired else _MODES[self.stage]
        return Setpoint(mode, (x, y, z, yaw), (u, v, w, self.helm.yaw_rate), track.pose, shielded)

    def rest(self) -> None:
        """Follow the measured state, so that the target is never somewhere else."""
        state, reference = self.track.state, self.reference
        reference.place(state[X], state[Y], state[Z], state[YAW])
        free_sweep(self.track.motion, reference.bounds, reference.sweep)

    def _diagnose(self, now: float) -> Alarm | None:
        stage, wanted = self.stage, self.reference.values
        if self.track.pose is None:
            return Alarm(Hazard.TRACKING_LOST, f"{self.side} is not tracked; check its markers and the mocap")
        if stage is Stage.DOWN:
            return None
        if self.robot is RobotPhase.BLOCKED:
            return Alarm(Hazard.NOT_FOLLOWING, f"{self.side}'s link stalled; check the Wi-Fi")
        if stage is Stage.STUCK:
            return Alarm(Hazard.NOT_FOLLOWING, f"{self.side} does not come down; catch it, or `estop`")
        if self.in_trouble:
            return None
        if alarm := self._symptoms.straying(now, wanted, self._lifting_off()):
            # A loop that pushes the wrong way would do so all through a landing, and if the names are
            # crossed it is the other drone's. Disarmed, a QDrone levels out and ramps its thrust down.
            for pilot in (self, self.other) if self._lifting_off() else ():
                pilot._miswired = pilot._lifting_off() and not pilot._self_flying
            return alarm
        if stage is Stage.CLIMBING:
            return self._symptoms.not_climbing(now - self._stage_since, wanted[Z])
        return None if stage is Stage.DESCENDING else self._symptoms.sinking(now, wanted[Z])

    def _lifting_off(self) -> bool:
        return self.stage is Stage.CLIMBING and self.track.state[Z] < _LIFT_OFF_HEIGHT

    def _steer(self, now: float, dt: float) -> bool:
        track, reference = self.track, self.reference
        wanted = self.helm.velocity(dt) if self.stage is Stage.FLYING else self._come_down(now)
        if track.blind and track.pose is not None:
            reference.halt()  # while it still listens: if the gap lasts, it sinks straight down
            return True
        drone = reference.array.copy() if track.pose is None else track.motion
        shielded = reference.advance(wanted, self.helm.yaw_rate, dt, drone, self.other.reference.sweep)
        self.helm.overridden |= shielded
        if self.in_trouble:
            adrift = self.robot is not RobotPhase.ACTIVE
            extend_sweep(track.motion, _DRIFT_S * adrift, reference.sweep)
        return shielded

    def _come_down(self, now: float) -> Vector:
        """Moves on to the next stage when it is time."""
        approach, other, seen = self._approach, self.other, self.track.pose is not None
        x, y, z = (self.track.state if seen else self.reference.values)[:3]
        over_obstacle = footprint_gap(x, y, self.reference.bounds) < -self._flight.margin
        if seen:
            self._seen_at = now
        if self.in_trouble or other.in_trouble:
            approach.hurry()
        if self.in_trouble or self.stage is not Stage.TRANSIT:
            approach.sink(over_obstacle)
        if z > _FLARE_HEIGHT or self.stage is Stage.TRANSIT:
            menaced = other.in_trouble and (other.stage is not Stage.DOWN or other.track.pose is None)
            approach.look_for_floor(now, other.reference.sweep, wide=menaced and not self.in_trouble)

        if now - self._seen_at > _UNSEEN_TIMEOUT_S and not self._self_flying:
            self._enter(now, Stage.DOWN)
        elif self.stage is not Stage.TRANSIT:
            self._watch_descent(now, z if seen else math.inf)
        elif now - self._stage_since > _TRANSIT_TIMEOUT_S or (
            not over_obstacle and (self.in_trouble or approach.arrived())
        ):
            self._descend(now)
        return approach.velocity()

    def _descend(self, now: float) -> None:
        self._approach.descend()
        self._lowest_at = now
        self._enter(now, Stage.DESCENDING)

    def _watch_descent(self, now: float, height: float) -> None:
        if height < self._lowest - 0.02 or (height < FLOOR_HEIGHT <= self._lowest):
            self._lowest, self._lowest_at = height, now
        if height < FLOOR_HEIGHT and now - self._lowest_at > _SETTLE_S:
            self._enter(now, Stage.DOWN)
        elif now - self._lowest_at > _DESCENT_TIMEOUT_S:
            self._enter(now, Stage.STUCK)

    def _enter(self, now: float, stage: Stage) -> None:
        self.stage, self._stage_since = stage, now
