"""Opponents that no planner was tuned on, and a pattern for writing your own.

quadgame match quad --red examples/quad_opponents.py:Circler --compare rollout
"""

import math

import numpy as np

from quadgame.games.quad.layout import ACTIONS, HOVER, MINUS_YAW, OPPONENT, PLUS_YAW, YAW, U, W, X, Y, Z


def steer(state, velocity, heading):
    """The action that most reduces the error in velocity or, once that is small, in heading."""
    error = np.asarray(velocity) - state[U : W + 1]
    if abs(error).max() > 0.04:
        return int(np.argmax(ACTIONS[:, :3] @ error))
    turn = math.remainder(heading - state[YAW], math.tau)
    return HOVER if abs(turn) < 0.05 else PLUS_YAW if turn > 0 else MINUS_YAW


class Circler:
    """Flies round the field's centre above the obstacle, nose first, whatever the other does."""

    def __init__(self, rules, rng, radius=1.0, speed=0.15):
        self.radius, self.speed, self.sense = radius, speed, rng.choice([-1, 1])

    def plan(self, state, budget):
        outwards = math.atan2(state[Y], state[X])
        too_far = math.hypot(state[X], state[Y]) - self.radius
        heading = outwards + self.sense * (math.pi / 2 + math.atan(3 * too_far))
        climb = np.clip(0.85 - state[Z], -0.1, 0.1)
        return steer(state, [self.speed * math.cos(heading), self.speed * math.sin(heading), climb], heading)


class Fleer:
    """Backs away from the other drone, facing it."""

    def __init__(self, rules, rng):
        pass

    def plan(self, state, budget):
        bearing = math.atan2(state[OPPONENT + Y] - state[Y], state[OPPONENT + X] - state[X])
        return steer(state, [-0.15 * math.cos(bearing), -0.15 * math.sin(bearing), 0], bearing)


class Wanderer:
    """Holds a random action for a second or so."""

    def __init__(self, rules, rng):
        self.rng, self.action = rng, HOVER

    def plan(self, state, budget):
        if self.rng.random() < 0.25:
            self.action = int(self.rng.integers(len(ACTIONS)))
        return self.action
