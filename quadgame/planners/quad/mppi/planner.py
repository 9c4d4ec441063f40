"""`mppi`: samples continuous paths against a model of the opponent, and flies their weighted mean."""

import math

import numpy as np

from quadgame.games.api import Action, Array
from quadgame.games.quad.capture import captor
from quadgame.games.quad.constants import OTHER, OWN, pack
from quadgame.games.quad.dynamics import drone_in
from quadgame.games.quad.game import paper_start
from quadgame.games.quad.layout import OPPONENT, STATE_SIZE, YAW, U, V, X, Y, Z
from quadgame.games.quad.rules import QuadRules
from quadgame.planners.budget import Budget
from quadgame.planners.quad.mppi.batch import CONTROLS, LANES, STEPS, new_batch
from quadgame.planners.quad.mppi.rollout import CLIMB_RATE, roll_out
from quadgame.planners.quad.mppi.sampler import average, draw_noise, sample, shift
from quadgame.planners.quad.objective import range_weight
from quadgame.planners.quad.own_cost import find_cost
from quadgame.settings import Positive

# The horizon, in shares of the time that it takes to fly the field's diagonal, and the rounds of work.
# A pursuer needs more of both, since it must see the evader into a corner.
_USUAL, _PURSUING = (0.75, 4), (1.2, 8)
_TURN_S = 0.5  # the time constant with which the heading is brought to the plan's
_MEMORY_S = 5.0  # of the opponent's turns
_COAST_SHARE = 3.0  # of the horizon: the time constant with which the opponent is taken to slow down
_FACING = 0.3  # rad; an opponent that looks further past us shows whether it turns to face us


class Mppi:
    """One round of the budget tries 256 plans. It needs no training, so it plays any room and any cost."""

    def __init__(self, rules: QuadRules, rng: np.random.Generator, horizon_s: Positive | None = None) -> None:
        self._rules, self._rng, self._constants = rules, rng, pack(rules)
        self._speed = max(rules.blue.speed[:Z])
        diagonal = math.dist(self._constants.low[:Z], self._constants.high[:Z])
        role = range_weight(rules)
        share, self.work_cap = _PURSUING if role > 0 else _USUAL
        self._dt = (horizon_s or share * diagonal / self._speed) / STEPS
        self._batch = batch = new_batch(rules)
        batch["dt"], batch["range_weight"] = self._dt, role
        liked = (rules.costs.near_range, rules.costs.far_range)
        batch["opponent_ranges"] = 0.0 if role < 0 else liked
        batch["opponent_coasts"] = math.exp(-1 / (_COAST_SHARE * STEPS))
        self._own_cost = find_cost(rules) if rules.costs.function else None
        self._paths = np.empty((STATE_SIZE, STEPS if self._own_cost else 0, LANES), np.float32)
        self.diagnostics: dict[str, float] = {}
        self._last_state = paper_start(rules)
        self.reset()
        self.observe(self._last_state, (0.0,) * CONTROLS, self._dt)  # compiles it
        self.reset()

    def reset(self) -> None:
        self._plan, self._held = np.zeros((STEPS, CONTROLS), np.float32), np.zeros(2)
        self._faces, self._spin, self._period = 1.0, 0.0, self._rules.step_s

    def observe(self, state: Array, executed: Action, dt: float) -> None:
        if dt <= 0:
            return
        self._period = dt
        shift(self._plan, dt / self._dt)
        captor(drone_in(state, OWN), drone_in(state, OTHER), dt, self._held, self._constants)
        before, gain = self._last_state, 1 - math.exp(-dt / _MEMORY_S)
        rate = (state[OPPONENT + YAW] - before[OPPONENT + YAW]) / dt
        self._spin += gain * (rate - self._spin)
        error = math.remainder(_bearing(before) + math.pi - before[OPPONENT + YAW], math.tau)
        if abs(error) > _FACING:
            self._faces += gain * (math.copysign(1, error) * rate / self._rules.red.yaw_rate - self._faces)

    def plan(self, state: Array, budget: Budget) -> tuple[float, ...]:
        batch, box, self._last_state = self._batch, self._batch.base, state
        batch["start"], batch["start_held"] = state, self._held
        batch["opponent_faces"], batch["opponent_spin"] = min(max(self._faces, 0.0), 1.0), self._spin
        while budget.more():
            sample(box, self._plan, draw_noise(self._rng))
            roll_out(box, self._paths)
            if self._own_cost:
                costs = self._own_cost(self._paths.reshape(STATE_SIZE, -1).T.astype(float))
                batch["scores"] += costs.reshape(STEPS, LANES).sum(axis=0)
            self.diagnostics = {"value": average(box, self._plan), "faces": self._faces}
        return self._first_step(state)

    def _first_step(self, state: Array) -> tuple[float, ...]:
        along, across, above, heading = self._plan[0].tolist()
        bearing, offset = _bearing(state), state[OPPONENT:] - state[:OPPONENT]
        cos, sin = math.cos(bearing), math.sin(bearing)
        floor, ceiling = self._rules.z_range
        sight_rate = (offset[V] * cos - offset[U] * sin) / max(math.hypot(offset[X], offset[Y]), 0.1)
        turn = math.remainder(bearing + math.pi * heading - state[YAW], math.tau)
        return (
            self._speed * (along * cos - across * sin),
            self._speed * (along * sin + across * cos),
            CLIMB_RATE * (offset[Z] + (ceiling - floor) * above),
            sight_rate + turn / max(_TURN_S, self._period),
        )


def _bearing(state: Array) -> float:
    return math.atan2(state[OPPONENT + Y] - state[Y], state[OPPONENT + X] - state[X])
