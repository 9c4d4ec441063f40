"""The point that a drone is told to follow. In flight only the shield moves it."""

import math

import numpy as np

from quadgame.games.api import Array
from quadgame.games.quad.constants import Z_SAFE
from quadgame.games.quad.layout import YAW, U, V, W, X, Y, Z
from quadgame.games.quad.profile import DroneProfile
from quadgame.games.quad.rules import QuadRules
from quadgame.games.quad.shield import HIGH, LOW, Vector, bounds_for, steer

_BRAKING_SHARE = 0.75  # of the acceleration, planned for a stop; the rest is left to the shield
_CLOSING_RATE = 4.0  # 1/s, over the last centimetres
_LEVEL = 0.005  # m; a floor that reads less than this is within the shield's margin


class Reference:
    def __init__(self, rules: QuadRules, drone: DroneProfile) -> None:
        self.bounds = bounds_for(rules, drone)  # a landing changes them
        self.sweep = np.zeros((2, 3))
        self.array = np.zeros(7)  # x, y, z, u, v, w, yaw
        self.values = [0.0] * 7  # the same as Python floats, which are quicker to read

    def place(self, x: float, y: float, z: float, yaw: float) -> None:
        """Put the reference there, at rest."""
        self.array[:] = self.values = [x, y, z, 0.0, 0.0, 0.0, yaw]

    def allow_for_floor(self, floor: float) -> None:
        """Tighten the limits of height, since every height may be off by as much as the floor reads."""
        if abs(floor) > _LEVEL:
            self.bounds.field[HIGH if floor < 0 else LOW, Z] += floor
            self.bounds.boxes[:, Z_SAFE] += max(floor, 0.0)

    def halt(self) -> None:
        """Stop at once, whatever the limit of acceleration."""
        self.place(self.values[X], self.values[Y], self.values[Z], self.values[YAW])

    def advance(self, wanted: Vector, yaw_rate: float, dt: float, drone: Array, other_sweep: Array) -> bool:
        """Returns whether the shield overrode the `wanted` velocity."""
        shielded = steer(self.array, drone, wanted, dt, self.bounds.base, other_sweep, self.sweep)
        self.array[YAW] += yaw_rate * dt
        self.values = self.array.tolist()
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


def _closing_speed(distance: float, acceleration: float) -> float:
    return min(math.sqrt(2 * _BRAKING_SHARE * acceleration * distance), _CLOSING_RATE * distance)
