"""Anytime sampling MPC over the table's physics."""

import functools

import numpy as np

from quadgame.games.api import Array
from quadgame.games.hockey.physics import physics_of
from quadgame.games.hockey.records import boxed, new_record
from quadgame.games.hockey.rules import HockeyRules
from quadgame.planners.budget import Budget
from quadgame.planners.hockey.batch import (
    BATCH,
    FIRST_UNTIL,
    FIRST_X,
    MOMENT,
    SECOND_UNTIL,
    SECOND_X,
    STEPS,
    step_lengths,
)
from quadgame.planners.hockey.belief import action, new_belief, prepare_tick
from quadgame.planners.hockey.clearing import Clearing
from quadgame.planners.hockey.foresight import Foreseeing
from quadgame.planners.hockey.reward import STATS, score
from quadgame.planners.hockey.rollout import roll_out
from quadgame.planners.hockey.sampler import FRESH_PER_ROUND, is_shot_coming, new_sampler, propose, select
from quadgame.planners.hockey.style import Style, style_box

_STANDARD = Style()
_LEAST_ROUNDS = 2  # a plan that is drawn in one round can become the best only in the next
_MOST_ROUNDS = 16  # before an answer, and again after it


class Mpc(Foreseeing):
    """Each round is `propose`, `roll_out`, `score` and the sampler's selection.

    A planner with another sampler, model or reward overrides that one method.
    """

    rounds_per_s = 400  # before answers,
    later_rounds_per_s = 1600  # and after them, while a shot is coming

    def __init__(self, rules: HockeyRules, rng: np.random.Generator, style: Style = _STANDARD) -> None:
        self._rules, self._rng = rules, rng
        self.style = style_box(style)
        self.paths = np.zeros(STEPS + 1, MOMENT)
        self._stats = np.zeros(1, STATS)
        self.diagnostics: dict[str, object] = {}
        self.sampler = boxed(new_sampler(rng))
        self._clearing = Clearing(rules, rng)
        self._forget()

    @functools.cached_property
    def work_cap(self) -> int:
        """Rounds before an answer."""
        return self._rounds_in_a_frame(self.rounds_per_s)

    @functools.cached_property
    def after_cap(self) -> int:
        return self._rounds_in_a_frame(self.later_rounds_per_s)

    def _rounds_in_a_frame(self, per_s: float) -> int:
        """The search goes on from frame to frame, so slow frames get more rounds."""
        return min(max(round(per_s / self._rules.frame_rate_hz), _LEAST_ROUNDS), _MOST_ROUNDS)

    def _forget(self) -> None:
        self.belief = boxed(new_belief(self._rules))
        self.batch = boxed(new_record(BATCH, physics=physics_of(self._rules), **step_lengths(self._rules)))
        self.batch["opponent_reaches"] = -self._rules.reach[1] - self.batch["physics"]["contact"]
        self.sampler["best"] = self.sampler["finalists"] = 0
        self._rounds = 0  # in the last plan

    def reset(self) -> None:
        super().reset()
        self._forget()

    def plan(self, state: Array, budget: Budget) -> tuple[float, float]:
        self._rounds, (executed, dt) = 0, self.take_step()
        if prepare_tick(self.belief, self.style, self.sampler, self.batch, self.paths, state, executed, dt):
            while budget.more():
                self._search()
                self._rounds += 1
        self.diagnostics = {"candidates": self._rounds * FRESH_PER_ROUND, "path": self._waypoints()}
        return self._clearing.target(state, dt) or action(self.belief, self.sampler, self.batch)

    def after_plan(self, budget: Budget) -> None:
        """Searches on while a shot is coming, since there are only a few frames in which to plan its return.

        The next frame's first round scores what this finds again, on that frame.
        """
        if self._rounds and is_shot_coming(self.sampler, self.batch):
            while budget.more():
                self._search()

    def _search(self) -> None:
        self.propose()
        self.roll_out()
        self.score()
        select(self.sampler, self.batch)

    def _waypoints(self) -> list[list[float]]:
        """The targets that the best plan still has ahead of it, for the viewer."""
        best = self.sampler["best"][0].tolist()
        legs = ((FIRST_X, FIRST_UNTIL), (SECOND_X, SECOND_UNTIL))
        ahead = [best[target:until] for target, until in legs if best[until] > 0]
        return [*ahead, self.batch["stance"][0].tolist()]

    def propose(self) -> None:
        """Fills the batch's `plans`."""
        propose(self.sampler, self.batch)

    def roll_out(self) -> None:
        """Fills `paths[1:]` from `paths[0]` and the plans."""
        roll_out(self.batch, self.paths)

    def score(self) -> None:
        """Fills the batch's `scores` from the paths."""
        score(self.style, self._stats, self.batch, self.paths)
