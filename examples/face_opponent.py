"""A planner for the quadrotor game: quadgame run quad --mock --blue examples/face_opponent.py:FaceOpponent"""

import math

from quadgame.games.quad.layout import HOVER, MINUS_YAW, OPPONENT, PLUS_YAW, YAW, X, Y


class FaceOpponent:
    def __init__(self, rules, rng, tolerance=0.05):
        self.tolerance = tolerance  # rad

    def plan(self, state, budget):
        bearing = math.atan2(state[OPPONENT + Y] - state[Y], state[OPPONENT + X] - state[X])
        error = math.remainder(bearing - state[YAW], math.tau)
        self.diagnostics = {"error": error}  # goes into the log
        if abs(error) < self.tolerance:
            return HOVER
        return PLUS_YAW if error > 0 else MINUS_YAW
