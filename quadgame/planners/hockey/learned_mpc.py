"""`mpc` with a learned model in place of the physics, and the blog post's MPC as a baseline."""

import math
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from quadgame.compiled import kernel
from quadgame.errors import InputError
from quadgame.games.api import Array
from quadgame.games.hockey.layout import OWN, SPEED_X, VX, X, Y
from quadgame.games.hockey.physics import within_reach
from quadgame.games.hockey.records import Record, boxed, load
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
    read,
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
from quadgame.planners.hockey.step_model import drive, hit, new_work, slide, step_model_of
from quadgame.planners.hockey.style import Style
from quadgame.planners.hockey.windows import POSITIONS, History, WindowModel, dynamics_ends

_STANDARD = Style()
_HELD_S = 0.25  # one of the post's actions
_LONGEST_DRIVE_S = 1.5 * STEP_S  # the network learned steps of STEP_S
_WINDOW_ROUND = 1024  # candidates


@kernel(_nrt=False)
def _roll_out(networks: Any, work_box: Record, hidden: Floats, box: Record, paths: Record) -> None:
    """Fills `paths[1:]` with the learned model. The work's `orders` hold each lane's speed limits."""
    (driving, sliding, walls, hits, _), work, batch = networks, work_box[0], box[0]
    for step in range(STEPS):
        dt, start, end = batch.durations[step], paths[step], paths[step + 1]
        for lane in range(LANES):
            work.orders[X, lane], work.orders[Y, lane] = target_at(batch, step, lane)
        for lane in range(LANES):
            write(end.puck, lane, read(start.puck, lane))
            write(end.mallet, lane, read(start.mallet, lane))
            end.touched[lane] = 0
        parts = math.ceil(dt / _LONGEST_DRIVE_S)
        for _ in range(parts):
            drive(driving, work, hidden, end.mallet, np.float32(dt / parts))
        for index in range(hit(hits, work, hidden, end.puck, start.mallet, end.mallet, dt)):
            end.touched[work.lanes[index]] = 1
        if step == batch.opponent_strikes_in:
            for lane in range(LANES):
                write(work.opponent[0], lane, load(batch.opponent[step]))
                write(work.opponent[1], lane, load(batch.opponent[step + 1]))
            hit(hits, work, hidden, end.puck, work.opponent[0], work.opponent[1], dt)
        slide(sliding, walls, work, hidden, end.puck, dt)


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
    rounds_per_s, later_rounds_per_s = 200, 1000  # its rounds take longer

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
            step_model = step_model_of(learned)
            networks = tuple(map(tuple, step_model))  # which numba takes in sooner than named ones
            self._work = boxed(new_work(rules))
            self._model = networks, self._work, step_model.new_hidden()
        self._sampler_name = sampler or ("random" if self._history else "mpc")
        self._reward_name, self._candidates = reward, candidates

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
        _roll_out(*self._model, self.batch, self.paths)

    def score(self) -> None:
        if self._reward_name == "post":
            paths = self.paths[1:]
            self.batch["scores"] = post_reward(self._rules, paths["puck"], paths["mallet"], paths["touched"])
        else:
            super().score()

    def _evaluate_by_steps(self, actions: Floats) -> Floats:
        _hold(self.batch, self.paths[0], actions, self._work["orders"][0])
        self.roll_out()
        self.score()
        return np.array(self.batch["scores"][0, : actions.shape[1]])

    def _evaluate_by_window(self, actions: Floats) -> Floats:
        assert self._history
        samples = self._history.samples
        moves = self._window_model.predict(samples, actions)
        return post_reward_of_moves(self._rules, samples[-1, POSITIONS], moves, self._stretch_s)
