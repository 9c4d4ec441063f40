"""The disturbances' probabilities, estimated from how the planner's own drone responds to its actions."""

import numpy as np

from quadgame.compiled import kernel
from quadgame.games.api import Array
from quadgame.games.quad.constants import OWN, Z_SAFE, Constants
from quadgame.games.quad.dynamics import AXES, YAW_AXIS, gap_to, nearest_legal
from quadgame.games.quad.layout import ACTION_COUNT, ACTIONS, HOVER, PLUS_YAW, YAW, U, X, Y, Z
from quadgame.games.quad.rules import QuadRules
from quadgame.games.quad.starts import pick

_PRIOR_DRAWS = 100.0  # how many observations the rules' prior is worth
_BARRED_STEPS = 8
_STEP_TOLERANCE = 0.25  # a step that much longer or shorter than planned says little about the plant


class Disturbances:
    """Counts the disturbance nearest to each one seen, on top of the prior."""

    def __init__(self, rules: QuadRules) -> None:
        self.sizes = np.array(rules.disturbances)
        self._counts = _PRIOR_DRAWS * np.array(rules.disturbance_prior)

    @property
    def probabilities(self) -> Array:
        return np.asarray(self._counts / self._counts.sum())

    def draw(self, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
        return pick(self.sizes, self.probabilities, rng.random(shape))

    def observe(self, before: Array, executed: int, after: Array, dt: float, constants: Constants) -> None:
        _count(pushes_seen(before, after, dt, constants), executed, self.sizes, self._counts)


class AdaptivePlanner:
    """The base of planners that estimate the disturbances from play. Their `plan` begins with `_see`."""

    def __init__(self, rules: QuadRules, constants: Constants) -> None:
        self.disturbances, self._constants = Disturbances(rules), constants
        self._abstract = rules.abstract
        self._last_state: Array | None = None
        self._chosen, self._barred_for = HOVER, [0] * ACTION_COUNT  # steps, by action

    def observe(self, state: Array, executed: int, dt: float) -> None:
        if self._abstract and executed != self._chosen and self._chosen < PLUS_YAW:
            self._barred_for[self._chosen] = _BARRED_STEPS
        if self._last_state is not None:
            self._learn(self._last_state, executed, state, dt)

    def reset(self) -> None:
        self._last_state, self._chosen, self._barred_for = None, HOVER, [0] * ACTION_COUNT

    def _choose(self, values: Array) -> int:
        """The cheapest action.

        A policy from the abstract game would push against the shield for ever, so it avoids what was refused.
        """
        for action, steps in enumerate(self._barred_for):
            if steps:
                values[action], self._barred_for[action] = np.inf, steps - 1
        self._chosen = int(values.argmin())
        return self._chosen

    def _see(self, state: Array) -> Array:
        """Remembers a measured state, and returns the one to plan from."""
        if self._last_state is None:  # a step of no length teaches nothing, but compiles the learning
            self.disturbances.observe(state, HOVER, state, 0.0, self._constants)
        self._last_state = state.copy()
        return nearest_legal(state, self._constants)

    def _learn(self, before: Array, executed: int, after: Array, dt: float) -> None:
        self.disturbances.observe(before, executed, after, dt, self._constants)


@kernel
def pushes_seen(before: Array, after: Array, dt: float, constants: Constants) -> Array:
    """What acted on each axis of the own drone, in shares of a full action. NaN where it cannot be told.

    That is decided from `before` alone, or the disturbances that lead to a limit would be undercounted.
    """
    pushes = np.full(AXES, np.nan)
    if abs(dt / constants.step_s - 1) > _STEP_TOLERANCE:
        return pushes
    stride = max(constants.speed[OWN, X], constants.speed[OWN, Y]) * dt
    lowest, clear = before[Z] - constants.speed[OWN, Z] * dt, True
    for box in range(constants.box_count):
        clear &= (
            lowest >= constants.boxes[box, Z_SAFE] or gap_to(box, before[X], before[Y], constants) > stride
        )
    if clear:
        for axis in range(YAW_AXIS):
            full = constants.acceleration[OWN, axis] * dt
            if abs(before[U + axis]) + 1.5 * full < constants.speed[OWN, axis]:
                pushes[axis] = (after[U + axis] - before[U + axis] - constants.wind[axis] * dt) / full
    pushes[YAW_AXIS] = (after[YAW] - before[YAW]) / (constants.yaw_rate[OWN] * dt)
    return pushes


@kernel
def _count(pushes: Array, executed: int, sizes: Array, counts: Array) -> None:
    for axis in range(AXES):
        gust, nearest = pushes[axis] - ACTIONS[executed, axis], 0
        for index in range(len(sizes)):
            if abs(sizes[index] - gust) < abs(sizes[nearest] - gust):
                nearest = index
        if not np.isnan(gust):
            counts[nearest] += 1
