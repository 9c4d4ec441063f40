"""The disturbances' probabilities, estimated from how one's own drone answers its actions."""

import numpy as np

from quadgame.compiled import kernel
from quadgame.games.api import Array
from quadgame.games.quad.constants import OWN, Constants
from quadgame.games.quad.dynamics import AXES, YAW_AXIS, box_gap, push_of
from quadgame.games.quad.layout import YAW, U, X, Y, Z
from quadgame.games.quad.rules import QuadRules

_PRIOR_DRAWS = 100.0  # how many observations the rules' prior is worth
_STEP_TOLERANCE = 0.25  # a step that much longer or shorter than planned says little about the plant


class Disturbances:
    """Counts the disturbance nearest to each one seen, on top of the prior."""

    def __init__(self, rules: QuadRules) -> None:
        self.sizes = np.array(rules.disturbances)
        self._counts = _PRIOR_DRAWS * np.array(rules.disturbance_prior)

    @property
    def probabilities(self) -> Array:
        return self._counts / float(self._counts.sum())

    def observe(self, before: Array, executed: int, after: Array, dt: float, constants: Constants) -> None:
        _count(before, executed, after, dt, constants, self.sizes, self._counts)

    def warm_up(self, state: Array, constants: Constants) -> None:
        self.observe(state, 0, state, 0.0, constants)  # a step of no length counts for nothing


@kernel
def pushes_seen(before: Array, after: Array, dt: float, constants: Constants) -> Array:
    """What acted on each axis of one's own drone, in shares of a full action. NaN where it cannot be told.

    That is decided from `before` alone, or the disturbances that lead to a limit would be undercounted.
    """
    pushes = np.full(AXES, np.nan)
    if abs(dt / constants.step_s - 1) > _STEP_TOLERANCE:
        return pushes
    stride = max(constants.speed[OWN, X], constants.speed[OWN, Y]) * dt
    above = before[Z] - constants.speed[OWN, Z] * dt >= constants.z_safe
    if above or box_gap(before[X], before[Y], constants) > stride:
        for axis in range(YAW_AXIS):
            full = constants.acceleration[OWN, axis] * dt
            if abs(before[U + axis]) + 1.5 * full < constants.speed[OWN, axis]:
                pushes[axis] = (after[U + axis] - before[U + axis] - constants.wind[axis] * dt) / full
    pushes[YAW_AXIS] = (after[YAW] - before[YAW]) / (constants.yaw_rate[OWN] * dt)
    return pushes


@kernel
def _count(
    before: Array, executed: int, after: Array, dt: float, constants: Constants, sizes: Array, counts: Array
) -> None:
    pushes, asked = pushes_seen(before, after, dt, constants), push_of(executed, 0.0)
    for axis in range(AXES):
        gust, nearest = pushes[axis] - asked[axis], 0
        for index in range(len(sizes)):
            if abs(sizes[index] - gust) < abs(sizes[nearest] - gust):
                nearest = index
        if not np.isnan(gust):
            counts[nearest] += 1
