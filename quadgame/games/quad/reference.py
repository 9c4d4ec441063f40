"""The point that a drone is told to follow. In flight only the shield moves it."""

import math
from typing import Any

import numpy as np

from quadgame.compiled import kernel
from quadgame.games.api import Array
from quadgame.games.quad.constants import Z_SAFE
from quadgame.games.quad.estimator import drone_values
from quadgame.games.quad.layout import YAW, U, V, W, X, Y, Z
from quadgame.games.quad.profile import DroneProfile
from quadgame.games.quad.rules import Limits, QuadRules
from quadgame.games.quad.shield import HIGH, LOW, Vector, bounds_for, steer

_BRAKING_SHARE = 0.75  # of the acceleration, planned for a stop; the rest is left to the shield
_CLOSING_RATE = 4.0  # 1/s, over the last centimetres
_LEVEL = 0.005  # m; a floor that reads less than this is within the shield's margin

_GRAVITY = 9.81
_GENTLE = Limits()  # the paper's, which the thresholds in the rules allow for
_FADE = 3.0  # response times, in which a drone has made up most of what it fell behind

# The slots of `Reference._trail`: the velocity of a drone that trails the reference, the recent
# peaks of the difference, sideways and in height, and the drone's response times.
_TRAILING, _PEAK, _RESPONSE = 0, 3, 5


class Reference:
    def __init__(self, rules: QuadRules, drone: DroneProfile) -> None:
        self.bounds = bounds_for(rules, drone)  # a landing changes them
        self._boxed = self.bounds.base
        self.sweep = np.zeros((2, 3))
        self.array = np.zeros(7)  # x, y, z, u, v, w, yaw
        self.values: tuple[float, ...] = (0.0,) * 7  # the same as Python floats, which are quicker to read
        self._trail = np.array([0.0] * _RESPONSE + [drone.response_s, drone.climb_response_s])
        # By axis: the share of a manoeuvre that goes beyond gentle flight.
        gentle = np.minimum(
            np.divide(_GENTLE.speed, rules.blue.speed),
            np.divide(_GENTLE.acceleration, rules.blue.acceleration),
        )
        self._excess = (1 - gentle).clip(min=0.0).tolist()

    def place(self, x: float, y: float, z: float, yaw: float) -> None:
        """Put the reference there, at rest."""
        self.array[:] = self.values = x, y, z, 0.0, 0.0, 0.0, yaw

    def allow_for_floor(self, floor: float) -> None:
        """Tighten the limits of height, since every height may be off by as much as the floor reads."""
        if abs(floor) > _LEVEL:
            self.bounds.field[HIGH if floor < 0 else LOW, Z] += floor
            self.bounds.boxes[:, Z_SAFE] += max(floor, 0.0)

    def expected_errors(self) -> tuple[float, float, float]:
        """What the last hard manoeuvres add to a healthy drone's errors of place, velocity and height."""
        sideways, vertical, response_s, climb_response_s = self._trail[_PEAK:].tolist()
        sideways, vertical = sideways * max(self._excess[:Z]), vertical * self._excess[Z]
        lost_lift = (sideways / response_s) ** 2 / _GRAVITY  # m/s^2, as it tilts
        height = (vertical + lost_lift * climb_response_s) * climb_response_s
        return sideways * response_s, sideways, height

    def advance(self, wanted: Vector, yaw_rate: float, dt: float, drone: Array, other_sweep: Array) -> bool:
        """Returns whether the shield overrode the `wanted` velocity."""
        shielded, self.values = _advance(
            self.array, drone, wanted, yaw_rate, dt, self._boxed, other_sweep, self.sweep, self._trail
        )
        return shielded

    def pushed(self, acceleration: Vector, dt: float) -> Vector:
        values, (along_x, along_y, along_z) = self.values, acceleration
        return values[U] + along_x * dt, values[V] + along_y * dt, values[W] + along_z * dt

    def towards(self, x: float, y: float, z: float) -> Vector:
        """The velocity that leads there in a straight line, seen from above, and ends at rest."""
        to_x, to_y, to_z = x - self.values[X], y - self.values[Y], z - self.values[Z]
        accelerations, speeds = self.bounds.acceleration.tolist(), self.bounds.speed.tolist()
        distance = max(math.hypot(to_x, to_y), 1e-9)
        speed = min(*speeds[:Z], _closing_speed(distance, min(accelerations[:Z])))
        climb = math.copysign(min(speeds[Z], _closing_speed(abs(to_z), accelerations[Z])), to_z)
        return to_x * speed / distance, to_y * speed / distance, climb

    def stopping_point(self) -> Array:
        velocity = self.array[U:YAW]
        point: Array = self.array[:U] + velocity * abs(velocity) / (2 * self.bounds.acceleration)
        return point


@kernel
def _advance(
    reference: Array,
    drone: Array,
    wanted: Vector,
    yaw_rate: float,
    dt: float,
    boxed: Any,
    other_sweep: Array,
    sweep: Array,
    trail: Array,
) -> tuple[bool, tuple[float, ...]]:
    """All of a tick's work on a reference, in one call. Returns whether it was shielded, and its values."""
    shielded = steer(reference, drone, wanted, dt, boxed, other_sweep, sweep)
    reference[YAW] += yaw_rate * dt
    for axis in range(3):
        share = min(dt / trail[_RESPONSE + (axis == Z)], 1.0)
        trail[_TRAILING + axis] += (reference[U + axis] - trail[_TRAILING + axis]) * share
    sideways = math.hypot(reference[U] - trail[_TRAILING + X], reference[V] - trail[_TRAILING + Y])
    for index, behind in enumerate((sideways, abs(reference[W] - trail[_TRAILING + Z]))):
        kept = max(1 - dt / (_FADE * trail[_RESPONSE + index]), 0.0)
        trail[_PEAK + index] = max(trail[_PEAK + index] * kept, behind)
    return shielded, drone_values(reference)


def _closing_speed(distance: float, acceleration: float) -> float:
    return min(math.sqrt(2 * _BRAKING_SHARE * acceleration * distance), _CLOSING_RATE * distance)
