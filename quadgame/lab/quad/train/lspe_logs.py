"""What `train lspe` takes from flight logs: the plant, its disturbances, and a sample of real steps."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from quadgame.errors import InputError
from quadgame.games.api import Array
from quadgame.games.quad.rules import QuadRules
from quadgame.lab.logs import Step, read_steps
from quadgame.planners.quad.disturbances import Disturbances
from quadgame.planners.quad.plant_fit import PlantFit, plant_constants
from quadgame.planners.quad.policy import Actions

_KEPT_STEPS = 10_000


class Flights(NamedTuple):
    steps: int  # read; the arrays hold an even sample of them
    before: Array
    actions: Actions
    after: Array
    response: Array
    disturbances: Disturbances


def read_flights(logs: Sequence[Path], side: str, rules: QuadRules, rng: np.random.Generator) -> Flights:
    plant, count = PlantFit(rules, retention=1.0), 0
    kept: list[tuple[Array, int, Array, float]] = []
    for count, transition in enumerate(_transitions(logs, side, rules.step_s), 1):
        plant.observe(*transition)
        if len(kept) < _KEPT_STEPS:
            kept.append(transition)
        elif (slot := rng.integers(count)) < _KEPT_STEPS:  # reservoir sampling
            kept[slot] = transition
    if not kept:
        raise InputError(
            f"in these logs, {side} plays no step of {rules.step_s:g} s with one of the nine actions; "
            "check --side, and log a planner such as lspe or greedy, which gives no velocities"
        )
    disturbances, constants = Disturbances(rules), plant_constants(rules, plant.response)
    for transition in kept:
        disturbances.observe(*transition, constants)
    before, actions, after, _ = map(np.array, zip(*kept, strict=True))
    return Flights(count, before, actions, after, plant.response, disturbances)


def _transitions(logs: Sequence[Path], side: str, step_s: float) -> Iterator[tuple[Array, int, Array, float]]:
    for path in logs:
        last: Step | None = None
        for step in read_steps(path, "quad"):
            if step.side == side:
                if last and isinstance(step.executed, int) and round((step.time - last.time) / step_s) == 1:
                    yield last.state, step.executed, step.state, step.time - last.time
                last = step
