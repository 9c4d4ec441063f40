"""`mpc` with a learned model in place of the physics, and the blog post's MPC as a baseline."""

import math
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from quadgame.compiled import kernel
from quadgame.errors import InputError
from quadgame.games.api import Array
from quadgame.games.hockey.layout import OWN, SPEED_X, VX, X, Y
from quadgame.games.hockey.physics import within_reach
from quadgame.games.hockey.records import Record, load
from quadgame.games.hockey.rules import HockeyRules
from quadgame.planners.budget import Budget
from quadgame.planners.hockey.batch import (
    FIRST_UNTIL,
    FIRST_X,
    FIRST_Y,
    LANES,
    SECOND_UNTIL,
    STEP_S,
    STEPS,
    target_at,
    write,
)
from quadgame.planners.hockey.belief import prepare_tick
from quadgame.planners.hockey.blog_baseline import (
    eight_directions,
    post_reward,
    post_reward_of_moves,
    random_actions,
)
from quadgame.planners.hockey.models import load_learned
from quadgame.planners.hockey.mpc import Mpc
from quadgame.planners.hockey.network import Floats
from quadgame.planners.hockey.step_model import (
    StepModel,
    drive,
    mallet_touches,
    mirrors_of,
    rebound,
    slide,
    step_model_of,
)
from quadgame.planners.hockey.style import Style
from quadgame.planners.hockey.windows import POSITIONS, History, WindowModel, dynamics_ends

_STANDARD = Style()
_HELD_S = 0.25  # one of the post's actions
_LONGEST_DRIVE_S = 1.5 * STEP_S  # the network learned steps of STEP_S
_WINDOW_ROUND = 1024  # candidates


@kernel
def _roll_out(model: StepModel, mirrors: Record, box: Record, orders: Floats, paths: Record) -> None:
    """Fills `paths[1:]` with the learned model. `orders` holds each lane's speed limits."""
    batch, opponents = box[0], np.empty((2, 4, LANES), np.float32)
    for step in range(STEPS):
        dt, start, end = batch.durations[step], paths[step], paths[step + 1]
        mallets_before, mallets, pucks = start.mallet[:], end.mallet[:], end.puck[:]
        for lane in range(LANES):
            orders[X, lane], orders[Y, lane] = target_at(batch, step, lane)
        for slot in range(4):
            for lane in range(LANES):
                pucks[slot, lane] = start.puck[slot, lane]
        parts = math.ceil(dt / _LONGEST_DRIVE_S)
        for part in range(parts):
            drive(model.drive, mallets if part else mallets_before, orders, mallets, np.float32(dt / parts))
        end.touched[:] = 0
        touches = mallet_touches(mirrors, pucks, mallets_before, mallets, dt)
        for lane in rebound(model.hit, touches, pucks, dt):
            end.touched[lane] = 1
        if step == batch.opponent_strikes_in:
            for lane in range(LANES):
                write(opponents[0], lane, load(batch.opponent[step]))
                write(opponents[1], lane, load(batch.opponent[step + 1]))
            rebound(model.hit, mallet_touches(mirrors, pucks, opponents[0], opponents[1], dt), pucks, dt)
        slide(model.slide, model.wall, mirrors, pucks, dt)


@kernel
def _hold(box: Record, start: Record, actions: Floats, orders: Floats) -> None:
    """Makes plans of the post's actions. Spare lanes repeat them."""
    batch = box[0]
    for lane in range(LANES):
        action = actions[:, lane % actions.shape[1]]
        x, y = start.mallet[X, lane] + action[X], start.mallet[Y, lane] + action[Y]
        batch.plans[FIRST_X, lane], batch.plans[FIRST_Y, lane] = within_reach(batch.physics, x, y)
        batch.plans[FIRST_UNTIL, lane], batch.plans[SECOND_UNTIL, lane] = round(_HELD_S / batch.step_s), 0
        for slot in range(SPEED_X, 4):
            orders[slot, lane] = action[slot]


class LearnedMpc(Mpc):
    work_cap = 3  # rounds

    def __init__(
        self,
        rules: HockeyRules,
        rng: np.random.Generator,
        model: str | None = None,
        sampler: Literal["mpc", "random", "eight"] | None = None,  # None: mpc's, unless the model is a window
        candidates: Annotated[int, Field(ge=1, le=4096)] = 20,  # of the random sampler
        reward: Literal["mpc", "post"] | None = None,  # None: likewise
        style: Style = _STANDARD,
    ) -> None:
        super().__init__(rules, rng, style)
        learned = load_learned(model, "dynamics", rules)
        shape, self._history = learned.shape, None
        if shape.design == "window":
            if "mpc" in (sampler, reward):
                raise InputError(
                    f"{learned.name} is a window model, which cannot predict the paths that mpc's sampler "
                    "and reward need; leave those options out, or train a model without --window"
                )
            self._window_model = WindowModel(learned.network("dynamics", *dynamics_ends(shape)), shape)
            self._history, self._stretch_s = History(shape.window), shape.reduction / rules.frame_rate_hz
        else:
            self._step_model, self._mirrors = step_model_of(learned), mirrors_of(rules)
        self._sampler_name = sampler or ("random" if self._history else "mpc")
        self._reward_name, self._candidates = reward, candidates
        self._orders = np.tile(np.array([0, 0, *rules.top_speed], np.float32)[:, None], LANES)

    def plan(self, state: Array, budget: Budget) -> tuple[float, ...]:  # type: ignore[override]
        if self._sampler_name == "mpc":
            return super().plan(state, budget)
        executed, dt = self.take_step()
        if self._history:
            self._history.add(state, executed, dt)
            start, evaluate, size = state[OWN : OWN + VX], self._evaluate_by_window, _WINDOW_ROUND
        else:
            prepare_tick(self.belief, self.style, self.sampler, self.batch, self.paths, state, executed, dt)
            start, evaluate, size = self.paths["mallet"][0, :VX, 0], self._evaluate_by_steps, LANES
        if clearing := self._clearing.target(state, dt):
            return clearing
        if self._sampler_name == "random":
            actions = random_actions(self._rules, self._candidates, self._rng)
        else:
            actions = eight_directions(self._rules)
        scores: list[Floats] = []
        while (first := len(scores) * size) < actions.shape[1] and budget.more():
            scores.append(evaluate(actions[:, first : first + size].copy()))
        self.diagnostics = {"candidates": sum(map(len, scores))}
        if not scores:
            return self._rules.home
        x, y, speed_x, speed_y = actions[:, np.concatenate(scores).argmax()]
        return start[X] + x, start[Y] + y, speed_x, speed_y

    def roll_out(self) -> None:
        _roll_out(self._step_model, self._mirrors, self.batch, self._orders, self.paths)

    def score(self) -> None:
        if self._reward_name == "post":
            paths = self.paths[1:]
            self.batch["scores"] = post_reward(self._rules, paths["puck"], paths["mallet"], paths["touched"])
        else:
            super().score()

    def _evaluate_by_steps(self, actions: Floats) -> Floats:
        _hold(self.batch, self.paths[0], actions, self._orders)
        self.roll_out()
        self.score()
        return np.array(self.batch["scores"][0, : actions.shape[1]])

    def _evaluate_by_window(self, actions: Floats) -> Floats:
        assert self._history
        samples = self._history.samples
        moves = self._window_model.predict(samples, actions)
        return post_reward_of_moves(self._rules, samples[-1, POSITIONS], moves, self._stretch_s)
