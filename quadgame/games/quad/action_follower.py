"""Gives the shield the velocity that a flying drone wants: on the way to its start, then by its planner."""

import math

import numpy as np

from quadgame.games.quad.layout import ACTIONS, HOVER, MINUS_YAW, PLUS_YAW, YAW, U
from quadgame.games.quad.reference import Reference
from quadgame.games.quad.rules import Limits
from quadgame.games.quad.shield import Vector

_REACHED = 0.1  # m from a waypoint; the shield may not let it nearer
_TURN_RATE = 4.0  # 1/s, over the last degrees
_STILL: Vector = (0.0, 0.0, 0.0)


class ActionFollower:
    def __init__(self, limits: Limits, reference: Reference) -> None:
        self.way: list[Vector] = []
        self.heading = 0.0  # at the end of the way
        self.overridden = False  # by the shield, in this step
        self._limits, self._reference = limits, reference
        self._step_began_at, self._step_velocity = 0.0, [0.0] * 3
        self.choose(None)

    def let_go(self) -> None:
        self.way = []
        self.choose(None)

    def choose(self, action: int | None) -> None:
        """None brakes to a hover."""
        self._action = action
        push_x, push_y, push_z, turn = ACTIONS[HOVER if action is None else action].tolist()
        along_x, along_y, along_z = self._limits.acceleration
        self._push = (push_x * along_x, push_y * along_y, push_z * along_z)
        self.yaw_rate: float = turn * self._limits.yaw_rate

    def begin_step(self, now: float) -> int:
        """Returns the action nearest to what the reference did in the step that ends here."""
        velocity, executed = self._reference.values[U:YAW], self._action
        if executed is None or self.overridden:
            full = np.multiply(self._limits.acceleration, max(now - self._step_began_at, 1e-3))
            share = np.subtract(velocity, self._step_velocity) / full
            turn = ACTIONS[executed, 3] if executed in (PLUS_YAW, MINUS_YAW) else 0.0
            executed = int(np.argmin(((ACTIONS - [*share, turn]) ** 2).sum(axis=1)))
        self._step_began_at, self._step_velocity, self.overridden = now, velocity, False
        return executed

    def velocity(self, dt: float) -> Vector:
        if self.way:
            return self._travel()
        return _STILL if self._action is None else self._reference.pushed(self._push, dt)

    def _travel(self) -> Vector:
        values, fastest = self._reference.values, self._limits.yaw_rate
        turn = math.remainder(self.heading - values[YAW], math.tau)
        self.yaw_rate = min(max(_TURN_RATE * turn, -fastest), fastest)
        velocity = self._reference.towards(*self.way[0])
        resting = math.hypot(*values[U:YAW], turn) < 0.02
        if math.dist(values[:U], self.way[0]) < _REACHED and (len(self.way) > 1 or resting):
            del self.way[0]
            self.yaw_rate = 0.0
        return velocity
