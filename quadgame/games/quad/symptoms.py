"""Detects a drone's faults from how it moves against its reference, since many drones report nothing."""

import math

from quadgame.games.api import Alarm, Hazard
from quadgame.games.quad.estimator import Track
from quadgame.games.quad.layout import W, Z
from quadgame.games.quad.profile import DroneProfile
from quadgame.games.quad.reference import Reference
from quadgame.games.quad.rules import QuadRules

_SAG_TIME_S = 3.0  # a height error that builds up more slowly is a tired battery, not a descent
_FALLING_SPEED, _FALLING_S = 0.1, 0.5  # m/s faster than its reference, and for how long
_FALLING_ROOM = 0.3  # m above a box
_SAG_LIMIT = 3  # times max_sink
_AFTER_JUMP_S = 1.5  # for this long after its pose has jumped, that explains what it does
_SOARING_FACTOR = 1.9  # times its take-off speed. Poses that are 0.2 s late make it 1.7
_LASTING_S = 0.17  # longer than a glitch
_WANDER_S = 1.0  # in which a drone may stray by its whole position error
_SINK_ERRORS = 2  # times its height error, which a drone may sink by as it wanders
_ALLOWANCE = 2.0  # times the error that the reference's manoeuvres explain
_TURN_ALLOWANCE = 2.5  # response times, for which its heading may trail a turn at the full rate
_STEADY_S = 3.0  # a drone that was above its reference this recently swings; it does not sink


class Symptoms:
    def __init__(
        self, side: str, rules: QuadRules, drone: DroneProfile, track: Track, reference: Reference
    ) -> None:
        flight, self._reference = rules.flight, reference
        self._side, self._flight, self._drone, self._track = side, flight, drone, track
        self._max_turn = max(math.pi / 2, _TURN_ALLOWANCE * drone.response_s * rules.blue.yaw_rate)
        self._max_sink = max(flight.max_sink, _SINK_ERRORS * drone.height_error)
        self._boxes, self._lowest = rules.keep_outs(), rules.z_range[0] - flight.max_sink
        self._most_aside, self._most_above = flight.max_error + drone.position_error, flight.max_error
        wander = drone.position_error / _WANDER_S
        # The error of velocity that is allowed in flight, and then while lifting off.
        self._most_slips = flight.max_speed_error + wander, flight.max_speed_error / 2 + wander
        self._sag = 0.0
        self._highest = -math.inf
        self._checked_at = math.inf
        self._high_at = -math.inf
        self._soaring_since = self._drifting_since = self._falling_since = math.inf

    def straying(self, now: float, wanted: tuple[float, ...], lifting_off: bool) -> Alarm | None:
        x, y, z, u, v, _, yaw = self._track.state
        to_x, to_y, to_z, to_u, to_v, _, to_yaw = wanted
        aside, slip, above = math.hypot(x - to_x, y - to_y), math.hypot(u - to_u, v - to_v), z - to_z
        most_slip, off = self._most_slips[lifting_off], False
        if slip > most_slip / 2 or aside > self._most_aside or above > self._most_above:
            self._drifting_since = min(self._drifting_since, now)
            limits = self._most_aside, most_slip, self._most_above
            allowed = zip((aside, slip, above), limits, self._reference.expected_errors(), strict=True)
            off = any(error > limit + _ALLOWANCE * usual for error, limit, usual in allowed)
        else:
            self._drifting_since = math.inf
        if off or abs(yaw - to_yaw) > self._max_turn:
            causes = "a wrong name or heading of its rigid body, or late or jumping poses"
            if not lifting_off:
                causes = "late or jumping poses, its link, a draught, or a wrong heading of its rigid body"
            if above > self._most_above:  # a drone that lands by itself stays above a reference that dives
                causes = f"a low battery, {causes}"
            symptom = f"does not follow its commands; the likely causes are {causes}"
            return self._alarm(now, Hazard.NOT_FOLLOWING, symptom)
        return None

    def soaring(self, now: float, at_once: bool) -> Alarm | None:
        """Detects too fast a climb, as when a drone is sent the other's pose and never sees itself rise."""
        if self._track.state[W] < _SOARING_FACTOR * self._drone.takeoff_speed:
            self._soaring_since = math.inf
            return None
        self._soaring_since = min(self._soaring_since, now)
        if now - self._soaring_since < _LASTING_S and not at_once:
            return None
        symptom = "climbs too fast; the likely causes are crossed names of the rigid bodies, or late poses"
        return self._alarm(now, Hazard.NOT_FOLLOWING, symptom)

    def not_climbing(self, now: float, seconds: float, height: float) -> Alarm | None:
        z = self._track.state[Z]
        self._highest, self._sag = min(max(self._highest, z), height), height - z
        if self._highest - z > self._most_sink(now):
            return self._sinks(now)
        if seconds > self._drone.takeoff_timeout_s:
            return Alarm(
                Hazard.START_FAILED,
                f"{self._side} did not reach {height:.2f} m in {self._drone.takeoff_timeout_s:g} s; "
                f"{self._drone.no_climb_remedy}",
            )
        return None

    def sinking(self, now: float, wanted: tuple[float, ...]) -> Alarm | None:
        sunk, limit = wanted[Z] - self._track.state[Z], self._max_sink
        # Over an obstacle there is no time to wait until a manoeuvre can no longer explain a fall.
        falls = sunk > limit and self._track.state[W] < min(wanted[W], 0.0) - _FALLING_SPEED
        self._falling_since = min(self._falling_since, now) if falls else math.inf
        if now - self._falling_since > _FALLING_S and self._in_box(_FALLING_ROOM):
            return self._sinks(now)
        if self._sag - sunk > limit / 2:
            self._high_at = now
        self._sag += (sunk - self._sag) * min(max(now - self._checked_at, 0.0) / _SAG_TIME_S, 1.0)
        self._checked_at = now
        if sunk <= limit and sunk - self._sag <= limit:  # as usual
            return None
        excess = max(sunk - self._sag - self._most_sink(now), sunk - _SAG_LIMIT * limit)
        if excess > 0 and (excess > _ALLOWANCE * self._reference.expected_errors()[2] or self._too_low()):
            return self._sinks(now)
        return None

    def drift_lasts(self, now: float) -> bool:
        """Whether it has been straying for longer than a glitch explains, and by no jump of its pose."""
        return now - self._drifting_since >= _LASTING_S and not self._jumped(now)

    def _jumped(self, now: float) -> bool:
        return now - self._track.jumped_at < _AFTER_JUMP_S

    def _too_low(self) -> bool:
        """Whether it is under the field or in a keep-out box, where no manoeuvre takes a healthy drone."""
        return self._track.state[Z] < self._lowest or self._in_box(0.0)

    def _in_box(self, above: float) -> bool:
        x, y, z = self._track.state[:3]
        return any(
            box[0] < x < box[1] and box[2] < y < box[3] and z - above < box[4] < math.inf
            for box in self._boxes
        )

    def _most_sink(self, now: float) -> float:
        """The loss of height that counts as sinking. It is doubled just after a jump of the pose."""
        return self._max_sink * (2 if self._jumped(now) else 1)

    def _sinks(self, now: float) -> Alarm:
        causes = "a low battery, a draught, its link, or late or jumping poses"
        symptom = f"sinks unasked; the likely causes are {causes}"
        if now - self._high_at < _STEADY_S:
            causes = f"late or jumping poses, a low battery, its link, or {self._drone.swing_cause}"
            symptom = f"swings up and down; the likely causes are {causes}"
        return self._alarm(now, Hazard.UNCOMMANDED_DESCENT, symptom)

    def _alarm(self, now: float, hazard: Hazard, symptom: str) -> Alarm:
        if self._jumped(now):
            symptom = "is off its course since its pose jumped; check its markers and the mocap's calibration"
        return Alarm(hazard, f"{self._side} {symptom}")
