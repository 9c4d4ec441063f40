"""How the planner's own drone responds to its actions: a gain for each axis, and a steady wind."""

import math
from typing import cast

import numpy as np

from quadgame.games.api import Array
from quadgame.games.quad.constants import OWN, Constants, pack
from quadgame.games.quad.dynamics import AXES, YAW_AXIS
from quadgame.games.quad.layout import ACTIONS
from quadgame.games.quad.rules import QuadRules
from quadgame.planners.quad.disturbances import pushes_seen

GAIN, DRIFT = 0, 1
NOMINAL_RESPONSE = np.array([[1.0, 0.0]] * AXES)
_PRIOR_STEPS = 3.0
_RETENTION = 0.999  # a step's weight halves in three minutes, so the fit follows a battery running down
_LIMITS = ([0.1, -0.9], [3.0, 0.9])  # beyond these, bad measurements are the likelier cause


def plant_constants(rules: QuadRules, response: Array) -> Constants:
    """The rules, corrected by a gain and a drift for each axis. The wind blows on both drones."""
    constants = pack(rules)
    constants.wind[:] = response[:YAW_AXIS, DRIFT] * constants.acceleration[OWN]
    constants.acceleration[OWN] *= response[:YAW_AXIS, GAIN]
    constants.yaw_rate[OWN] *= response[YAW_AXIS, GAIN]
    return constants


class PlantFit:
    """Least squares, axis by axis: push seen = gain * push asked for + drift.

    A flying drone answers late, so there the push asked for is first passed through that lag.
    """

    def __init__(
        self, rules: QuadRules, prior: Array = NOMINAL_RESPONSE, retention: float = _RETENTION
    ) -> None:
        self._nominal, self._prior, self._retention = pack(rules), prior, retention
        self._gram, self._moments = np.zeros((AXES, 2, 2)), np.zeros((AXES, 2))
        self._lag, self._lagging = 0.0 if rules.abstract else rules.flight.lag_s, np.zeros(AXES)

    def observe(self, before: Array, executed: int, after: Array, dt: float) -> None:
        pushes = pushes_seen(before, after, dt, self._nominal)
        asked = ACTIONS[executed]
        if self._lag and dt > 0:
            behind, kept = self._lagging - asked, math.exp(-dt / self._lag)
            asked, self._lagging = asked + behind * (1 - kept) * self._lag / dt, asked + behind * kept
        inputs = np.column_stack((asked, np.ones(AXES))) * np.isfinite(pushes)[:, None]
        self._gram = self._retention * self._gram + inputs[:, :, None] * inputs[:, None, :]
        self._moments = self._retention * self._moments + inputs * np.nan_to_num(pushes)[:, None]

    @property
    def response(self) -> Array:
        """Gain and drift, by axis."""
        moments = self._moments + _PRIOR_STEPS * self._prior
        fitted = np.linalg.solve(self._gram + _PRIOR_STEPS * np.eye(2), moments[..., None])[..., 0]
        return cast(Array, np.clip(fitted, *_LIMITS))
