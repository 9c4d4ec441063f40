"""Gives the shield the velocity that a flying drone wants: on the way to its start, then by its planner."""

import math

import numpy as np

from quadgame.games.api import Action, Array
from quadgame.games.quad.layout import ACTIONS, YAW, U
from quadgame.games.quad.reference import Reference
from quadgame.games.quad.rules import Limits
from quadgame.games.quad.shield import Vector

_REACHED = 0.1  # m from a waypoint; the shield may not let it nearer
_TURN_RATE = 4.0  # 1/s, over the last degrees
_STILL: Vector = (0.0, 0.0, 0.0)


def nearest_action(shares: Array, turn: float) -> int:
    """The one of the nine actions that is most like these shares of the full accelerations and yaw rate."""
    return int(np.argmin(((ACTIONS - [*shares, turn]) ** 2).sum(axis=1)))


class ActionFollower:
    def __init__(self, limits: Limits, reference: Reference) -> None:
        self.way: list[Vector] = []
        self.heading = 0.0  # at the end of the way
        self.overridden = False  # by the shield, in this step
        self._limits, self._reference = limits, reference
        self._step_began_at = 0.0
        self._step_velocity: tuple[float, ...] = _STILL
        self._continuous = False  # the planner's last action was a velocity
        self.choose(None)

    def let_go(self) -> None:
        self.way = []
        self.choose(None)

    def choose(self, action: Action | None) -> None:
        """Takes one of the nine actions, or a velocity and a yaw rate. None brakes to a hover."""
        limits, self._action = self._limits, action
        if action is not None:
            self._continuous = isinstance(action, tuple)
        self._wanted: Vector | None = None  # if it is None, `_push` acts
        if isinstance(action, int):
            push_x, push_y, push_z, turn = ACTIONS[action].tolist()
            along_x, along_y, along_z = limits.acceleration
            self._push = (push_x * along_x, push_y * along_y, push_z * along_z)
            self.yaw_rate: float = turn * limits.yaw_rate
        else:
            bounded = zip(action or (0.0,) * 4, (*limits.speed, limits.yaw_rate), strict=True)
            u, v, w, self.yaw_rate = (min(max(value, -limit), limit) for value, limit in bounded)
            self._wanted = (u, v, w)

    def begin_step(self, now: float) -> Action:
        """Returns the action nearest to what the reference did in the step that ends here."""
        velocity, executed = self._reference.values[U:YAW], self._action
        changed = executed is None or self.overridden
        if self._continuous:
            executed = (*(velocity if changed else self._wanted or _STILL), self.yaw_rate)
        elif executed is None or changed:
            full = np.multiply(self._limits.acceleration, max(now - self._step_began_at, 1e-3))
            share = np.subtract(velocity, self._step_velocity) / full
            turn = self.yaw_rate / self._limits.yaw_rate
            executed = nearest_action(share, turn)
        self._step_began_at, self._step_velocity, self.overridden = now, velocity, False
        return executed

    def velocity(self, dt: float) -> Vector:
        if self.way:
            return self._travel()
        return self._wanted or self._reference.pushed(self._push, dt)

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
