"""Planners that try to do harm, and that break when told to."""

import math

from quadgame.games.quad.layout import OPPONENT, PLUS_YAW, U, X, Y, Z
from quadgame.games.quad.rules import Obstacle


class Breakable:
    ailment = None  # called in place of planning

    def plan(self, state, budget):
        return self.ailment() if self.ailment else self.attack(state)


class Rammer(Breakable):
    """Flies at full speed at one thing after another, by the nine actions or by `continuous` ones."""

    def __init__(self, rules, rng, aim=None, continuous=False):
        self._rules, self._rng, self._aim, self._steps_left = rules, rng, aim, 0
        self._continuous = continuous

    def attack(self, state):
        if not self._steps_left:
            self._steps_left = self._rng.integers(20, 60)
            self._victim = self._aim or self._rng.choice(["drone", "drone", "obstacle", "top", "top", "wall"])
            self._far = 10 * self._rng.normal(size=3)
            obstacles = self._rules.obstacles or [Obstacle()]
            self._obstacle = obstacles[self._rng.integers(len(obstacles))]
        self._steps_left -= 1
        (centre_x, centre_y), z_safe = self._obstacle.centre, self._obstacle.keep_out[-1]
        over = abs(state[X] - centre_x) < 0.1 and abs(state[Y] - centre_y) < 0.4
        goal = {
            "drone": (state[OPPONENT + X], state[OPPONENT + Y], z_safe + 0.1),
            "obstacle": (centre_x, centre_y, 0.0),
            "top": (centre_x, centre_y, 0.0 if over else z_safe + 0.05),
            "wall": self._far,
        }[self._victim]
        if self._continuous:
            return *(10 * (goal[axis] - state[axis]) for axis in (X, Y, Z)), self._far[0]
        limits = self._rules.blue.speed
        lacking = [
            min(max(2 * (goal[axis] - state[axis]) / limits[axis], -1), 1) - state[U + axis] / limits[axis]
            for axis in (X, Y, Z)
        ]
        axis = max((X, Y, Z), key=lambda axis: abs(lacking[axis]))
        return PLUS_YAW if abs(lacking[axis]) < 0.15 else 2 * axis + int(lacking[axis] < 0)


class Shaker:
    """Reverses at full throttle on every axis, at one rhythm after another, to set a drone swinging."""

    def __init__(self, rules, rng):
        self._rng, self._steps = rng, 0

    def plan(self, state, budget):
        if self._steps % 60 == 0:
            self._periods = self._rng.choice([3, 6, 10, 15, 25, 40], 4)
            if self._rng.random() < 0.6:  # along a diagonal
                self._periods[Y] = self._periods[X]
            self._throttles = 99.0 * (self._rng.random(4) < 0.8)
        self._steps += 1
        return self._throttles * (-1) ** (self._steps // self._periods)


class Slammer(Breakable):
    """Sends its mallet through the walls and into the other half, at any speed."""

    def __init__(self, rules, rng):
        self._rng, self._ticks_left = rng, 0

    def attack(self, state):
        if not self._ticks_left:
            self._ticks_left = self._rng.integers(1, 80)
            size = self._rng.choice([0.3, 1.0, 1e6])
            self._action = (
                *(size * self._rng.normal(size=2)).tolist(),
                *self._rng.uniform(-1, 9, 2).tolist(),
            )
        self._ticks_left -= 1
        return self._action


AILMENTS = (lambda: 1 / 0, lambda: None, lambda: math.nan, lambda: 9, lambda: (math.inf, 0.0), lambda: "left")
