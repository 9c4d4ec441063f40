"""One drone's flight, from the floor back to the floor: which stage it is in, and who steers in each."""

import math
from collections.abc import Sequence
from enum import StrEnum, auto

from quadgame.games.api import Alarm, DroneSetpoint, Hazard, Mode, Pose, RobotPhase
from quadgame.games.quad.action_follower import ActionFollower
from quadgame.games.quad.dynamics import box_gap
from quadgame.games.quad.estimator import Track
from quadgame.games.quad.feedback import TIMELY_S, Feedback
from quadgame.games.quad.freeze import FreezeWatch
from quadgame.games.quad.landing import Approach
from quadgame.games.quad.layout import YAW, U, V, W, X, Y, Z
from quadgame.games.quad.miswiring import Wiring
from quadgame.games.quad.profile import DroneProfile
from quadgame.games.quad.reference import Reference
from quadgame.games.quad.rules import QuadRules
from quadgame.games.quad.shield import Vector, extend_sweep, free_sweep
from quadgame.games.quad.stand import FLOOR_HEIGHT, Stand
from quadgame.games.quad.symptoms import Symptoms
from quadgame.games.quad.touchdown import Touchdown

_LIFT_OFF_HEIGHT = 0.35  # m; a wrong name or heading shows below this
_TURN_HEIGHT = 0.15  # m; a drone that has risen so far alone has shown that its pose is its own
_FLARE_HEIGHT = 0.2  # m; from here down it looks for no other spot
_TRANSIT_TIMEOUT_S = 30.0
_FIRST_POSE_S = 0.5  # the guardian waits this long for one, and then says that there is none
_INHERIT_S = 0.06  # or this long, if it can land the drone without one
_UNSEEN_TIMEOUT_S = 2.0
_AT_HEIGHT = 0.085  # m from its reference, besides the drone's own error
_STEADY_SPEED, _STEADY_S = 0.1, 1.0  # m/s and s of hover that end a take-off
_TURN_OVERSHOOT = 1.5  # times its greatest yaw rate
_DRIFT_S = 1.0  # how far ahead the other drone allows for one that is out of control
_LONGEST_STEP_S = 0.05  # after a stall the reference goes on from where it was, rather than catching up
_NO_TARGET = DroneSetpoint(Mode.HALT, (), (), None)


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
    """Flies one drone. For a drone that is only tracked, it stays DOWN and just updates the sweep."""

    other: "Pilot"

    def __init__(self, side: str, rules: QuadRules, drone: DroneProfile, wiring: Wiring) -> None:
        self.side = side
        self.track = Track(drone.oldest_pose_s, _TURN_OVERSHOOT * rules.blue.yaw_rate)
        self.stand = Stand()
        self.reference = Reference(rules, drone)
        self.follower = ActionFollower(rules.blue, self.reference)
        self.robot = RobotPhase.NOT_READY
        self.stage = Stage.DOWN
        self.waiting = False  # on the floor, for its turn to take off
        self.in_trouble = False  # it may not follow its reference
        self.inherited: Sequence[float] = ()  # in the guardian: the daemon's last reference
        self._flight, self._drone, self._self_flying = rules.flight, drone, not drone.needs_poses
        self._own_estimate = drone.own_estimate or self._self_flying
        self._wiring, self._freeze, self._feedback = wiring, FreezeWatch(drone), Feedback(self.track)
        self._strayed = False
        self._approach, self._touchdown = Approach(self.reference, drone), Touchdown(drone.settle_s)
        self._symptoms = Symptoms(side, rules, drone, self.track, self.reference)
        self._stage_since = self._landing_since = self._steered_at = self._seen_at = 0.0
        self._steady_s = 0.0
        self._adopting = False  # the reference starts at the first pose

    def see(self, now: float, captured: float, pose: Pose | None) -> None:
        if pose is not None and self.stage is not Stage.DOWN:
            self._freeze.see(now, pose, self.reference.values, self.stand.floor)
            if self._freeze.frozen:
                pose = None
        self.track.see(now, captured, pose)
        if self.stage is Stage.DOWN and self.track.pose is not None:
            self.stand.see(now, self.track.state[YAW])
        if self._adopting and self.track.pose is not None:
            self._adopting = False
            self.rest()

    def robot_changed(self, phase: RobotPhase) -> None:
        self.robot = phase
        if phase is RobotPhase.MISWIRED:
            # Two like drones with crossed names may hover for a while, so a driver can find it out late.
            alike = self.other._drone.name == self._drone.name
            self._wiring.condemn(self.side, self.other.side if alike else self.side)
        if phase is RobotPhase.NOT_READY and self.stage is Stage.DOWN:
            self.stand.forget_turns()

    def take_off(self, now: float) -> None:
        x, y, z, _, _, _, yaw = self.track.state
        hovering = z > FLOOR_HEIGHT
        self.stand.floor = 0.0 if hovering else z
        self.reference.allow_for_floor(self.stand.floor)
        self.reference.place(x, y, z if hovering else self._flight.takeoff_height, yaw)
        self._freeze.take_off(now)
        if not self._self_flying:
            self._wiring.take_off(self.side)
        in_turn = self._drone.takes_off_in_turn and self.other._drone.takes_off_in_turn
        self.waiting = in_turn and self.other.stage is Stage.CLIMBING and not self.waiting
        if not self.waiting:
            self._enter(now, Stage.CLIMBING)

    def turn_has_come(self) -> bool:
        return self.waiting and self.other._height() > _TURN_HEIGHT

    def in_position(self) -> bool:
        steady = (
            self._at_height() and abs(self.track.state[W]) < self._drone.hover_drift and not self.track.blind
        )
        # A wrong heading makes it spiral out, which can take seconds to show.
        steady &= self.stage is not Stage.CLIMBING or self._steady_s >= _STEADY_S
        return steady and self.robot is RobotPhase.ACTIVE and not self.follower.way

    def fly(self, now: float) -> None:
        if self.stage is Stage.CLIMBING:
            self._wiring.unproven.discard(self.side)
            self._enter(now, Stage.FLYING)

    def land(self, now: float) -> None:
        self.follower.let_go()
        self._freeze.land(now)
        self._seen_at = self._landing_since = now
        if self.waiting:
            return
        if self.stage is Stage.CLIMBING:
            # Even from the floor: disarmed just as it lifts off, it would climb on with no control.
            x, y, _, _, _, _, yaw = self.reference.values
            _, _, z, _, _, climb, _ = self.track.state
            if self._drone.own_estimate:  # its autopilot ends a climb gradually
                z += max(climb, 0.0) * self._drone.climb_response_s
            self.reference.place(x, y, z, yaw)
            if not self._over_obstacle(x, y):  # as one may be that was armed hovering
                self._approach.stay(now)
                self._descend(now)
                return
        elif self.stage is Stage.DOWN:  # this is the guardian, which cannot know what had gone wrong already
            self._adopting, self.in_trouble = self.track.pose is None, True
            self.rest()
        self._enter(now, Stage.TRANSIT)

    def alarm(self, now: float) -> Alarm | None:
        """What is wrong with the drone, if anything. It also sets `in_trouble`, which hastens landing."""
        alarm = self._diagnose(now)
        self.in_trouble |= alarm is not None or self.robot in (RobotPhase.LOST, RobotPhase.MISWIRED)
        return alarm

    def setpoint(self, now: float) -> DroneSetpoint:
        dt, self._steered_at = min(now - self._steered_at, _LONGEST_STEP_S), now
        track, reference, shielded = self.track, self.reference, False
        if self.stage is Stage.DOWN:
            self.rest()
        elif self._adopting:
            return self._await_first_pose(now)
        elif self.stage is Stage.CLIMBING:
            free_sweep(track.motion, reference.bounds, reference.sweep)
            still = (
                math.hypot(track.state[U], track.state[V])
                < _STEADY_SPEED + self._drone.position_error / _STEADY_S
            )
            self._steady_s = self._steady_s + dt if self._at_height() and still else 0.0
        else:
            shielded = self._steer(now, dt)
        x, y, z, u, v, w, yaw = reference.values
        if track.blind and self.stage is Stage.CLIMBING:
            z = min(z, track.state[Z])
        if self.stage is self.other.stage is Stage.DOWN:
            self._wiring.miswired.clear()
        pose, shift = None if self.side in self._wiring.miswired else track.pose, self.stand.yaw_shift
        if pose and self.stage is not Stage.DOWN:
            pose = self._feedback.pose(now, pose, reference.values)
            aloft = self.stage is not Stage.CLIMBING and z > self.stand.floor
            if track.age > TIMELY_S and aloft and not self._own_estimate:
                pose = self._feedback.damped(pose, z)
            if self._strayed:
                share, seconds = self._drone.give_way
                x += share * (pose[X] - x) + seconds * (track.state[U] - u)
                y += share * (pose[Y] - y) + seconds * (track.state[V] - v)
        if pose and shift:
            pose = (*pose[:5], pose[5] + shift)
        measured, track.unsent = track.unsent and pose is not None, False
        target, velocity = (x, y, z, yaw + shift), (u, v, w, self.follower.yaw_rate)
        return DroneSetpoint(_MODES[self.stage], target, velocity, pose, shielded, measured)

    def rest(self) -> None:
        """Follow the measured state, so that the target is never somewhere else."""
        state, reference = self.track.state, self.reference
        reference.place(state[X], state[Y], state[Z], state[YAW])
        free_sweep(self.track.motion, reference.bounds, reference.sweep)

    def _await_first_pose(self, now: float) -> DroneSetpoint:
        """The guardian has no target for a drone that it has not seen, unless the daemon left it one."""
        if self.inherited and self._own_estimate and now - self._seen_at > _INHERIT_S:
            x, y, z, _, _, _, yaw = self.inherited
            self.reference.place(x, y, z, yaw)
            self._adopting = False
        if self._self_flying and now - self._seen_at > _UNSEEN_TIMEOUT_S:
            self.stage = Stage.STUCK
        elif self._down_unseen(now):
            self.stage = Stage.DOWN
        if self._self_flying or now - self._seen_at < _FIRST_POSE_S:
            return _NO_TARGET
        # It is coming down by itself by now. If it heard nothing more, it would stop its motors in the air.
        x, y, z, _, _, _, yaw = self.reference.values
        return DroneSetpoint(Mode.LAND, (x, y, z, yaw), (0.0, 0.0, 0.0, 0.0), None)

    def _down_unseen(self, now: float) -> bool:
        """Whether a drone that flies by our poses has been without them until its failsafe ended."""
        ended = self.robot is RobotPhase.NOT_READY
        return not self._self_flying and now - self._seen_at > (
            _UNSEEN_TIMEOUT_S if ended else self._drone.failsafe_s
        )

    def _over_obstacle(self, x: float, y: float) -> bool:
        return box_gap(x, y, self.reference.bounds) < -self._flight.margin

    def _diagnose(self, now: float) -> Alarm | None:
        stage, wanted = self.stage, self.reference.values
        if self.track.pose is None:
            repeats = ", or its link is down: its pose stays exactly the same" * self._freeze.frozen
            return Alarm(Hazard.TRACKING_LOST, f"{self.side} is not tracked{repeats}", self.side)
        if stage is Stage.DOWN:
            return None
        if self.robot is RobotPhase.BLOCKED:
            return Alarm(Hazard.NOT_FOLLOWING, f"{self.side}'s link stalled; check its Wi-Fi or radio")
        if stage is Stage.STUCK:
            remedy = "check its link and what lies under it. Catch it, or `estop`"
            return Alarm(Hazard.NOT_FOLLOWING, f"{self.side} does not come down; {remedy}")
        if self.in_trouble and not self._wiring.in_doubt(now):
            return None
        if alarm := self._symptoms.straying(now, wanted, self._lifting_off(now)):
            self._strayed = True
            if self._lifting_off(now) if self._self_flying else stage is Stage.CLIMBING:
                self._wiring.doubt(now)
            if self._wiring.in_doubt(now) and self._symptoms.drift_lasts(now):
                self._wiring.condemn()
            return alarm
        if stage is Stage.CLIMBING:
            alarm = self._watch_climb(now, wanted[Z])
        elif stage is not Stage.DESCENDING:
            alarm = self._symptoms.sinking(now, wanted)
        self._strayed |= alarm is not None and self._drone.own_estimate  # a swing may show in height first
        return alarm

    def _watch_climb(self, now: float, height: float) -> Alarm | None:
        """Checks the take-off. With crossed names, the first drone to lift off climbs too fast."""
        other, wiring, seconds = self.other, self._wiring, now - self._stage_since
        first = self._drone.lift_off_s < seconds < other._drone.lift_off_s < math.inf
        first |= self.robot is RobotPhase.ACTIVE and other.robot is RobotPhase.STARTING
        alone = (first or other.stage is Stage.DOWN) and self.side in wiring.unproven
        if alone and (
            alarm := wiring.wrong_body_rises(self.side, self._height(), other.side, other._height())
        ):
            return alarm
        failing = self._symptoms.not_climbing(now, seconds, height)
        for climber in (self, other) if other.stage is Stage.CLIMBING else ():
            if climber.side in wiring.unproven and (alarm := climber._symptoms.soaring(now, bool(failing))):
                wiring.condemn()
                return alarm
        return failing

    def _height(self) -> float:
        """Its height above where it stood. A miswired drone may be either body."""
        z = self.track.state[Z]
        if self.side in self._wiring.miswired:
            z = max(z, self.other.track.state[Z])
        return z - self.stand.floor

    def _at_height(self) -> bool:
        return abs(self.track.state[Z] - self.reference.values[Z]) < _AT_HEIGHT + self._drone.height_error

    def _lifting_off(self, now: float) -> bool:
        taking_off = self.stage is Stage.CLIMBING or self._wiring.in_doubt(now)
        return taking_off and self.track.state[Z] < _LIFT_OFF_HEIGHT

    def _steer(self, now: float, dt: float) -> bool:
        track, reference = self.track, self.reference
        wanted = self.follower.velocity(dt) if self.stage is Stage.FLYING else self._come_down(now)
        if brakes := track.blind and self.stage is Stage.FLYING:
            wanted = (0.0, 0.0, 0.0)
        # Steering against a swing that is seen late, or that it does not answer, would only feed the swing.
        swings = self.stage is not Stage.FLYING and (track.age > TIMELY_S or self._strayed)
        trusted = track.pose is not None and not swings
        drone = track.motion if trusted else reference.array.copy()
        shielded = reference.advance(wanted, self.follower.yaw_rate, dt, drone, self.other.reference.sweep)
        shielded |= brakes
        self.follower.overridden |= shielded
        if self.robot is RobotPhase.NOT_READY:  # its motors have stopped, so the reference means nothing
            free_sweep(track.motion, reference.bounds, reference.sweep)
        elif self.in_trouble or not trusted:
            adrift = self.robot is not RobotPhase.ACTIVE
            extend_sweep(track.motion, _DRIFT_S * adrift, reference.sweep)
        return shielded

    def _come_down(self, now: float) -> Vector:
        """The velocity that a landing wants. It also moves on to the next stage when it is time."""
        approach, other, seen = self._approach, self.other, self.track.pose is not None
        # Unseen, a drone follows the reference for a while, by its own estimate or by its driver's.
        x, y, z, u, v, _, _ = self.track.state if seen else self.reference.values
        over_obstacle, overdue = self._over_obstacle(x, y), now - self._landing_since > _TRANSIT_TIMEOUT_S
        if seen:
            self._seen_at = now
        if self.in_trouble or other.in_trouble:
            approach.hurry()
        if self.in_trouble or self.stage is not Stage.TRANSIT:
            approach.sink(over_obstacle)
        if self.stage is not Stage.TRANSIT:
            approach.flare(now, self.stand.floor, math.hypot(u, v))
        drifts = not (seen or self._self_flying)  # it will be given up, and come down unsteered
        if self.stage is Stage.TRANSIT or (z > _FLARE_HEIGHT and not drifts):
            threatened = other.in_trouble and (other.stage is not Stage.DOWN or other.track.pose is None)
            approach.look_for_floor(now, other.reference.sweep, threatened and not self.in_trouble, drifts)

        if self._down_unseen(now):
            self._enter(now, Stage.DOWN)
        elif self.stage is not Stage.TRANSIT:
            if seen or self._self_flying:
                self._watch_descent(now, self._height() if seen else math.inf)
        elif overdue or (not over_obstacle and ((self.in_trouble and seen) or approach.arrived())):
            self._descend(now)
        # A false pose or a swing may have begun the descent too early.
        return approach.velocity(self.stand.floor, level=over_obstacle and not overdue)

    def _descend(self, now: float) -> None:
        self._approach.descend()
        self._touchdown.restart(now)
        self._enter(now, Stage.DESCENDING)

    def _watch_descent(self, now: float, height: float) -> None:
        self._touchdown.see(now, height)
        if self._approach.waiting:
            self._touchdown.restart(now)
        if self._touchdown.down(now):
            self._enter(now, Stage.DOWN)
        elif self._touchdown.stuck(now):
            stopped = self.robot is RobotPhase.NOT_READY  # on top of something, with its motors off
            self._enter(now, Stage.DOWN if stopped else Stage.STUCK)

    def _enter(self, now: float, stage: Stage) -> None:
        self.stage, self._stage_since = stage, now
