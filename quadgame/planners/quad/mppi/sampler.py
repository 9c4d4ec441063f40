"""Draws plans around the best one so far, and averages them by their scores."""

import math

import numpy as np
from numpy.typing import NDArray

from quadgame.compiled import kernel
from quadgame.planners.quad.mppi.batch import ACROSS, ALONG, CONTROLS, LANES, ONE, STEPS, Batch, clamp

Floats = NDArray[np.float32]

KNOTS = 5  # the noise is linear between them

_DIRECTIONS = 16  # lanes that try one steady velocity each, so that a plan of another kind can take over
_LIMITS = np.array([1.5, 1.5, 1.0, 1.0], np.float32)  # by control. A diagonal is faster than either axis
_TEMPERATURE = 0.03  # as a share of the distance from the best score to the mean

# The noise's deviation, by control and lane. Each control has a wide range of them, in another order,
# since noise in one control would otherwise hide what a small change of another gains.
_SPREADS = np.array(
    [
        most * np.geomspace(most_to_least, 1, LANES)[np.arange(LANES) * stride % LANES]
        for most, most_to_least, stride in (
            (1.0, 0.05, 1),
            (1.5, 0.05, 1),
            (0.4, 0.002, 37),
            (0.4, 1e-4, 101),
        )
    ],
    np.float32,
)
_SPREADS[:, 0] = 0.0  # the first lane keeps the plan as it is


def draw_noise(rng: np.random.Generator) -> Floats:
    """By knot, control and lane. It is uniform, which is four times as quick to draw as normal noise."""
    return rng.random((KNOTS + 1, CONTROLS, LANES), np.float32)


@kernel(fastmath=True)
def sample(box: Batch, plan: Floats, noise: Floats) -> None:
    """Fills `controls`. The last row of `noise` is added to all steps."""
    controls = box[0].controls
    for step in range(STEPS):
        place = step * (KNOTS - 1) / STEPS
        knot = int(place)
        later = np.float32(place - knot)
        for control in range(CONTROLS):
            centre, limit = plan[step, control], _LIMITS[control]
            for lane in range(LANES):
                drawn = (ONE - later) * noise[knot, control, lane] + later * noise[knot + 1, control, lane]
                offset = (drawn + noise[KNOTS, control, lane] - ONE) * _SPREADS[control, lane]
                controls[step, control, lane] = clamp(centre + offset + offset, limit)
    for lane in range(1, _DIRECTIONS + 1):
        angle = math.tau * lane / _DIRECTIONS
        along, across = _LIMITS[ALONG] * math.cos(angle), _LIMITS[ACROSS] * math.sin(angle)
        for step in range(STEPS):
            controls[step, ALONG, lane], controls[step, ACROSS, lane] = along, across


@kernel(fastmath=True)
def average(box: Batch, plan: Floats) -> float:
    """Replaces `plan` by the mean of the lanes' plans, weighted by their scores. Returns the best score."""
    batch = box[0]
    best, total = batch.scores[0], 0.0
    for lane in range(LANES):
        best, total = min(best, batch.scores[lane]), total + batch.scores[lane]
    temperature = _TEMPERATURE * (total / LANES - best) + 1e-6
    weights, total = np.empty(LANES, np.float32), 0.0
    for lane in range(LANES):
        weights[lane] = math.exp((best - batch.scores[lane]) / temperature)
        total += weights[lane]
    for step in range(STEPS):
        for control in range(CONTROLS):
            weighted = np.float32(0)
            for lane in range(LANES):
                weighted += weights[lane] * batch.controls[step, control, lane]
            plan[step, control] = weighted / total
    return float(best)


@kernel
def shift(plan: Floats, steps: float) -> None:
    """Drops the part of `plan` that has been flown. Its last step is repeated."""
    whole, part = int(min(steps, STEPS)), steps % 1
    for step in range(STEPS):
        first, second = min(step + whole, STEPS - 1), min(step + whole + 1, STEPS - 1)
        for control in range(CONTROLS):
            plan[step, control] = (1 - part) * plan[first, control] + part * plan[second, control]
