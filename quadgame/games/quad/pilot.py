"""One drone's flight, from the floor back to the floor."""

import math
from enum import Enum, auto

import numpy as np

from quadgame.games.api import Alarm, Array, Hazard, Mode, Pose, RobotPhase, Setpoint
from quadgame.games.quad.cost import wrap
from quadgame.games.quad.estimator import Track
from quadgame.games.quad.landing import footprint_gap, free_floor
from quadgame.games.quad.layout import ACTIONS, HOVER, MINUS_YAW, PLUS_YAW, YAW, U, V, W, X, Y, Z
from quadgame.games.quad.rules import QuadRules
from quadgame.games.quad.shield import LOW, Vector, bounds_for, free_sweep, steer

FLOOR_HEIGHT = 0.05  # m; below this a drone is down

_START_TIMEOUT_S = 20.0
_TRANSIT_TIMEOUT_S = 30.0
_BLIND_TIMEOUT_S = 2.0  # after this long out of sight or control, steering is pointless
_DESCENT_TIMEOUT_S = 8.0  # without getting lower: it rests on something
_SETTLE_S = 0.5  # on the floor, before it is disarmed
_DESCENT_SPEED = 0.2  # m/s, for robots that follow the target down
_ESCAPE_SPEED, _ESCAPE_ACCELERATION = 0.9, 2.5  # sideways, when sinking towards the obstacle
_WIDE_BERTH = 1.3  # m from a drone that is out of control
_LONGEST_STEP_S = 0.05  # after a stall the reference goes on from where it was, rather than catching up
_STILL: Vector = (0.0, 0.0, 0.0)


class Stage(Enum):
    DOWN = auto()
    CLIMBING = auto()
    FLYING = auto()
    TRANSIT = auto()  # to free floor
    DESCENDING = auto()


class Pilot:
    """A drone that is only tracked has one too, which stays DOWN and keeps its sweep."""

    other: "Pilot"

    def __init__(self, side: str, rules: QuadRules) -> None:
        self.side = side
        self.track = Track()
        self.robot = RobotPhase.NOT_READY
        self.stage = Stage.DOWN
        self.sweep = np.zeros((2, 3))
        self.in_trouble = False  # it may not follow its reference
        self.way: list[Vector] = []  # to its start
        self.heading: float | None = None  # at its start
        self._rules = rules
        self._play_bounds = bounds_for(rules)
        self._bounds = bounds_for(rules)
        self._reference = np.zeros(7)
        self._values = [0.0] * 7  # the reference again, as Python floats
        self._stage_since = self._steered_at = self._in_control_at = self._step_began_at = 0.0
        self._step_velocity = _STILL
        self._overridden = False
        self._adopting = False  # the reference starts at the next pose
        self._height_offset = 0.0  # a slow mean of the height error: a tired battery is no descent
        self._spot, self._spot_chosen_at = (0.0, 0.0), -math.inf
        self._lowest, self._lowest_at = math.inf, 0.0
        self.choose(None)

    def see(self, now: float, captured: float, pose: Pose | None) -> None:
        self.track.see(now, captured, pose)
        if self._adopting and self.track.pose is not None:
            self._adopting = False
            self._start_from_here(self.track.state[Z])
            self.land(now)

    def take_off(self, now: float) -> None:
        height = self.track.state[Z]
        self._start_from_here(height if height > FLOOR_HEIGHT else self._rules.flight.takeoff_height)
        self._in_control_at = now
        self._enter(now, Stage.CLIMBING)

    def _start_from_here(self, height: float) -> None:
        x, y, _, _, _, _, yaw = self.track.state
        self._values = [x, y, height, 0.0, 0.0, 0.0, yaw]
        self._reference[:] = self._values

    def in_position(self) -> bool:
        _, _, z, _, _, w, _ = self.track.state
        return self.robot is RobotPhase.ACTIVE and abs(z - self._values[Z]) < 0.1 and abs(w) < 0.02

    def fly(self, now: float) -> None:
        if self.stage is Stage.CLIMBING:
            self._height_offset = self.track.state[Z] - self._values[Z]
            self._enter(now, Stage.FLYING)

    def land(self, now: float) -> None:
        self.choose(None)
        self.way, self._spot_chosen_at = [], -math.inf
        if self.stage is Stage.DOWN:  # it never took off with us: this is the guardian
            self._adopting, self._in_control_at = True, now
            self._enter(now, Stage.TRANSIT)
        elif self.track.pose is not None and self.track.state[Z] < FLOOR_HEIGHT / 2:
            self._enter(now, Stage.DOWN)  # it has not lifted off
        elif self.stage is Stage.CLIMBING:
            self._descend(now)
        else:
            self._enter(now, Stage.TRANSIT)

    def choose(self, action: int | None) -> None:
        """None brakes to a hover."""
        self._action = action
        push_x, push_y, push_z, turn = ACTIONS[HOVER if action is None else action].tolist()
        limits = self._rules.blue
        along_x, along_y, along_z = limits.acceleration
        self._push = (push_x * along_x, push_y * along_y, push_z * along_z)
        self._yaw_rate = turn * limits.yaw_rate

    def begin_step(self, now: float) -> int:
        """Returns the action nearest to what the reference did in the step that ends here."""
        velocity = (self._values[U], self._values[V], self._values[W])
        executed = self._action
        if executed is None or self._overridden:
            full = np.multiply(self._rules.blue.acceleration, max(now - self._step_began_at, 1e-3))
            share = np.subtract(velocity, self._step_velocity) / full
            turn = ACTIONS[executed, 3] if executed in (PLUS_YAW, MINUS_YAW) else 0.0
            executed = int(np.argmin(((ACTIONS - [*share, turn]) ** 2).sum(axis=1)))
        self._step_began_at, self._step_velocity, self._overridden = now, velocity, False
        return executed

    def alarm(self, now: float) -> Alarm | None:
        """Also notes that the drone is in trouble, which hastens its landing."""
        if self.track.pose is None:
            self.in_trouble = True
            return Alarm(Hazard.TRACKING_LOST, f"{self.side} is not tracked; check its markers and the mocap")
        if self.stage is Stage.DOWN or self.in_trouble:
            return None
        x, y, z, u, v, _, yaw = self.track.state
        wanted, flight = self._values, self._rules.flight
        if (
            math.hypot(x - wanted[X], y - wanted[Y]) > flight.max_error
            or math.hypot(u - wanted[U], v - wanted[V]) > flight.max_speed_error
            or z - wanted[Z] > flight.max_error
            or abs(yaw - wanted[YAW]) > math.pi / 2
        ):
            self.in_trouble = True
            return Alarm(
                Hazard.NOT_FOLLOWING,
                f"{self.side} does not follow its commands; check its rigid body's name and heading",
            )
        if self.stage is Stage.CLIMBING and now - self._stage_since > _START_TIMEOUT_S:
            return Alarm(
                Hazard.START_FAILED,
                f"{self.side} did not reach {wanted[Z]:.2f} m in {_START_TIMEOUT_S:g} s; "
                "check its battery and ESC switch, and relaunch its model",
            )
        sunk = wanted[Z] - z
        if self.stage in (Stage.FLYING, Stage.TRANSIT) and (
            sunk + self._height_offset > flight.max_sink or sunk > 3 * flight.max_sink
        ):
            self.in_trouble = True
            return Alarm(
                Hazard.UNCOMMANDED_DESCENT, f"{self.side} sinks unasked; its battery is probably low"
            )
        return None

    def setpoint(self, now: float) -> Setpoint:
        dt, self._steered_at = min(now - self._steered_at, _LONGEST_STEP_S), now
        shielded = False
        if self.stage is Stage.DOWN:
            self.rest()
        elif self.stage is Stage.CLIMBING:
            free_sweep(self.track.estimate, self._bounds, self.sweep)
        else:
            wanted = self._play(dt) if self.stage is Stage.FLYING else self._approach(now, dt)
            estimate = self.track.estimate
            shielded = steer(
                self._reference, estimate, wanted, dt, self._bounds, self.other.sweep, self.sweep
            )
            self._reference[YAW] += self._yaw_rate * dt
            self._values = self._reference.tolist()
            self._overridden |= shielded
            self._height_offset += (self.track.state[Z] - self._values[Z] - self._height_offset) * dt / 3
        x, y, z, u, v, w, yaw = self._values
        return Setpoint(
            _MODES[self.stage], (x, y, z, yaw), (u, v, w, self._yaw_rate), self.track.pose, shielded
        )

    def rest(self) -> None:
        """Follow the measured state, so that the target is never somewhere else."""
        x, y, z, _, _, _, yaw = self.track.state
        self._values = [x, y, z, 0.0, 0.0, 0.0, yaw]
        free_sweep(self.track.estimate, self._play_bounds, self.sweep)

    def _travel(self) -> Vector:
        values, limits = self._values, self._rules.blue
        turn = 0.0 if self.heading is None else wrap(self.heading - values[YAW])
        self._yaw_rate = max(-limits.yaw_rate, min(limits.yaw_rate, 4 * turn))
        to_x, to_y, to_z = (self.way[0][axis] - values[axis] for axis in (X, Y, Z))
        distance = max(math.hypot(to_x, to_y), 1e-6)
        speed = min(*limits.speed[:2], math.sqrt(1.5 * min(limits.acceleration[:2]) * distance), 4 * distance)
        climb = min(math.sqrt(1.5 * limits.acceleration[Z] * abs(to_z)), 4 * abs(to_z))
        resting = math.hypot(*values[U:YAW]) < 0.01 and abs(turn) < 0.01
        if math.hypot(to_x, to_y, to_z) < 0.1 and (len(self.way) > 1 or resting):
            del self.way[0]
            self._yaw_rate = 0.0
        return to_x * speed / distance, to_y * speed / distance, math.copysign(climb, to_z)

    def _play(self, dt: float) -> Vector:
        if self.way:
            return self._travel()
        if self._action is None:
            return _STILL
        values, (push_x, push_y, push_z) = self._values, self._push
        return values[U] + push_x * dt, values[V] + push_y * dt, values[W] + push_z * dt

    def _approach(self, now: float, dt: float) -> Vector:
        """The velocity towards the landing spot. Moves on to the next stage when it is time."""
        self.in_trouble |= self.robot is RobotPhase.LOST
        if self.track.pose is not None and self.robot is not RobotPhase.LOST:
            self._in_control_at = now
        x, y, z = self.track.state[:3]
        over_obstacle = footprint_gap(x, y, self._play_bounds) < -self._rules.flight.margin
        if self.in_trouble:
            self._hurry(over_obstacle)
        if now - self._spot_chosen_at > 0.5 and self.stage is Stage.TRANSIT:
            self._choose_spot(now)
        to_x, to_y = self._spot[X] - self._values[X], self._spot[Y] - self._values[Y]
        distance = math.hypot(to_x, to_y)

        if self.stage is Stage.DESCENDING:
            self._watch_descent(now, z)
        elif (
            (not over_obstacle and (self.in_trouble or distance < 0.05))
            or now - self._in_control_at > _BLIND_TIMEOUT_S
            or now - self._stage_since > _TRANSIT_TIMEOUT_S
        ):
            self._descend(now)

        sink = -min(_DESCENT_SPEED, 2 * self._values[Z] + 0.02) if self.stage is Stage.DESCENDING else 0.0
        if self.track.pose is None or distance < 1e-6:
            return 0.0, 0.0, sink
        acceleration, top_speed = min(self._bounds.acceleration[:2]), min(self._bounds.speed[:2])
        speed = float(
            min(top_speed, math.sqrt(1.5 * acceleration * distance), 0.2 * distance / max(dt, 0.01))
        )
        return to_x * speed / distance, to_y * speed / distance, sink

    def _choose_spot(self, now: float) -> None:
        berth = _WIDE_BERTH if self.other.in_trouble and not self.in_trouble else self._bounds.separation
        self._spot = free_floor(self._stopping_point(), self.other.track.estimate, berth, self._bounds)
        self._spot_chosen_at = now

    def _stopping_point(self) -> Array:
        velocity = self._reference[U:YAW]
        point: Array = self._reference[:U] + velocity * abs(velocity) / (2 * self._bounds.acceleration)
        return point

    def _hurry(self, over_obstacle: bool) -> None:
        """Its height is no longer ours to choose: leave the obstacle fast, and stay off it."""
        if self._bounds.speed[X] < _ESCAPE_SPEED and over_obstacle:
            self._bounds.speed[:2], self._bounds.acceleration[:2] = _ESCAPE_SPEED, _ESCAPE_ACCELERATION
            self._spot_chosen_at = -math.inf
        self._bounds.z_safe = -math.inf if over_obstacle else math.inf
        self._bounds.field[LOW, Z] = -math.inf

    def _descend(self, now: float) -> None:
        if self.stage is Stage.CLIMBING:
            self._reference[Z] = self.track.state[Z]
            self._spot = (self._values[X], self._values[Y])
        self._bounds.field[LOW, Z], self._bounds.z_safe = -math.inf, math.inf
        self._bounds.speed[Z], self._bounds.acceleration[Z] = _DESCENT_SPEED, 0.4
        self._lowest, self._lowest_at = math.inf, now
        self._enter(now, Stage.DESCENDING)

    def _watch_descent(self, now: float, height: float) -> None:
        if self.track.pose is not None and height < self._lowest - 0.02:
            self._lowest, self._lowest_at = height, now
        on_floor = self.track.pose is not None and height < FLOOR_HEIGHT
        if now - self._lowest_at > (_SETTLE_S if on_floor else _DESCENT_TIMEOUT_S):
            self._enter(now, Stage.DOWN)

    def _enter(self, now: float, stage: Stage) -> None:
        self.stage, self._stage_since = stage, now


_MODES = dict.fromkeys(Stage, Mode.RUN) | {Stage.DOWN: Mode.OFF, Stage.DESCENDING: Mode.LAND}
