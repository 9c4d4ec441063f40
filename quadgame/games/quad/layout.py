"""The slots of the state array, and the actions."""

import numpy as np

X, Y, Z, U, V, W, YAW = range(7)
OPPONENT = 7  # the opponent's slots follow one's own: state[OPPONENT + YAW]
STATE_SIZE = 14

PLUS_U, MINUS_U, PLUS_V, MINUS_V, PLUS_W, MINUS_W, PLUS_YAW, MINUS_YAW, HOVER = range(9)
ACTION_COUNT = 9

# One row per action: its share of the full acceleration along x, y and z, and of the full yaw rate.
ACTIONS = np.array([*(sign * axis for axis in np.eye(4) for sign in (1, -1)), np.zeros(4)]) + 0.0
