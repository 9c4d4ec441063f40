"""A drone reports nothing, so what ails it is read from how it moves against its reference."""

import math

from quadgame.games.api import Alarm, Hazard
from quadgame.games.quad.estimator import Track
from quadgame.games.quad.layout import YAW, U, V, X, Y, Z
from quadgame.games.quad.rules import Flight

_CLIMB_TIMEOUT_S = 20.0
_SAG_TIME_S = 3.0  # a height error that builds up more slowly is a tired battery, not a descent
_SAG_LIMIT = 3  # times max_sink
_CATCH_UP_S = 0.5  # for the drone to stop, after a gap has halted its reference


class Symptoms:
    def __init__(self, side: str, flight: Flight, track: Track) -> None:
        self._side, self._flight, self._track = side, flight, track
        self._sag = 0.0
        self._highest = -math.inf
        self._checked_at = math.inf

    def straying(self, now: float, wanted: list[float], lifting_off: bool) -> Alarm | None:
        x, y, z, u, v, _, yaw = self._track.state
        flight, settled = self._flight, now - self._track.blind_at > _CATCH_UP_S
        too_fast = flight.max_speed_error / 2 if lifting_off else flight.max_speed_error
        if (
            math.hypot(x - wanted[X], y - wanted[Y]) > flight.max_error
            or (settled and math.hypot(u - wanted[U], v - wanted[V]) > too_fast)
            or z - wanted[Z] > flight.max_error
            or abs(yaw - wanted[YAW]) > math.pi / 2
        ):
            cause = f"{self._side} does not follow its commands; check its rigid body's name and heading"
            return Alarm(Hazard.NOT_FOLLOWING, cause)
        return None

    def not_climbing(self, seconds: float, height: float) -> Alarm | None:
        z = self._track.state[Z]
        self._highest, self._sag = min(max(self._highest, z), height), height - z
        if self._highest - z > self._flight.max_sink:
            return self._sinks()
        if seconds > _CLIMB_TIMEOUT_S:
            return Alarm(
                Hazard.START_FAILED,
                f"{self._side} did not reach {height:.2f} m in {_CLIMB_TIMEOUT_S:g} s; "
                "check its battery and ESC switch, and relaunch its model",
            )
        return None

    def sinking(self, now: float, height: float) -> Alarm | None:
        sunk, limit = height - self._track.state[Z], self._flight.max_sink
        self._sag += (sunk - self._sag) * min(max(now - self._checked_at, 0.0) / _SAG_TIME_S, 1.0)
        self._checked_at = now
        return self._sinks() if sunk - self._sag > limit or sunk > _SAG_LIMIT * limit else None

    def _sinks(self) -> Alarm:
        return Alarm(Hazard.UNCOMMANDED_DESCENT, f"{self._side} sinks unasked; its battery is probably low")
