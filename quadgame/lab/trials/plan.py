"""A plan file, and the trials that it stands for."""

import contextlib
import itertools
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field, ValidationError

from quadgame.config.loading import Overrides, find_config, load_config
from quadgame.config.schema import Config
from quadgame.config.yaml_file import KeyPath, Problem, problems_in, read_document
from quadgame.errors import InputError
from quadgame.games.api import SIDES
from quadgame.games.quad.layout import OPPONENT, YAW, X, Y, Z
from quadgame.games.quad.rules import QuadRules
from quadgame.games.quad.starts import draw_start
from quadgame.lab.trials_label import TrialLabel
from quadgame.planners.player import PlannerSpec
from quadgame.settings import Settings

_ROOM = 0.05  # m between a start and where the shield begins to resist


class Plan(Settings):
    config: str
    planners: Annotated[list[PlannerSpec], Field(min_length=1)]
    opponent: PlannerSpec | None = None  # None: the configuration's red
    trials: Annotated[int, Field(ge=1, le=999)]
    seconds: Annotated[float, Field(gt=0, le=86_400)] = 60.0
    seed: Annotated[int, Field(ge=0)] = 0


class Trial(NamedTuple):
    label: TrialLabel
    lineup: dict[str, PlannerSpec]
    assignments: list[str]  # for --set


@dataclass(frozen=True)
class Series:
    path: Path
    plan: Plan
    base: Config
    assignments: Sequence[str]  # from the command line

    @property
    def log_folder(self) -> Path:
        """A rehearsal must never pass for the experiment."""
        return self.path.with_name(f"{self.path.stem}{'-mock' * self.base.mock}-logs")

    def trials(self) -> list[Trial]:
        """From each start, every planner plays every side that has a robot."""
        plan, driven = self.plan, list(self.base.planners)
        opponent = plan.opponent or self.base.planners[driven[-1]]
        lineups = [
            dict.fromkeys(driven, opponent) | {side: planner} for side in driven for planner in plan.planners
        ]
        return [
            self._trial(
                TrialLabel(self.path.stem, index + 1, index // len(lineups) + 1, plan.seconds), lineup
            )
            for index, lineup in zip(range(plan.trials), itertools.cycle(lineups))
        ]

    def config_of(self, trial: Trial) -> Config:
        return _load(self.path, self.plan, trial.assignments)

    def _trial(self, label: TrialLabel, lineup: dict[str, PlannerSpec]) -> Trial:
        rng = np.random.default_rng([self.plan.seed, label.start])
        seed = int(rng.integers(2**31))
        values: dict[str, object] = {"label": str(label), "seed": seed, "log_per_game": True}
        values |= {f"players.{side}.planner": spec.model_dump(mode="json") for side, spec in lineup.items()}
        if self.base.mock:
            values["emulator.seed"] = seed
        if isinstance(self.base.rules, QuadRules):
            values["rules.flight.starts"] = flyable_starts(self.base.rules, rng)
        return Trial(label, lineup, [*self.assignments, *itertools.starmap(_assignment, values.items())])


def load_series(path: Path, assignments: Sequence[str]) -> Series:
    document = read_document(path)
    if not isinstance(document.data, dict) or "game" in document.data:
        raise InputError(f"{path}: is no plan; a plan has the keys config, planners and trials")
    try:
        plan = Plan.model_validate(document.data)
        with contextlib.chdir(path.parent):
            find_config(plan.config)
    except InputError as error:
        document.problems.append(Problem(("config",), str(error)))
    except ValidationError as error:
        document.problems += problems_in(error)
    document.raise_problems()
    series = Series(path, plan, _load(path, plan, assignments), assignments)
    document.problems += _problems(series)
    document.raise_problems()
    return series


def flyable_starts(rules: QuadRules, rng: np.random.Generator) -> dict[str, list[float]]:
    """A random start as in `match`, in a field shrunk to where the shield lets a drone settle."""
    flight, obstacle, (floor, ceiling) = rules.flight, rules.obstacle, rules.z_range
    inset = flight.margin + _ROOM
    clearances = {
        "side_clearance": obstacle.side_clearance + inset,
        "top_clearance": obstacle.top_clearance + _ROOM,
    }
    apart = max(rules.costs.near_range, flight.separation + 2 * inset)
    changes = {
        "z_range": (floor + _ROOM, ceiling - _ROOM),
        "obstacle": obstacle.model_copy(update=clearances),
        "costs": rules.costs.model_copy(update={"near_range": apart}),
    }
    drones = draw_start("random", rules.model_copy(update=changes), rng).reshape(len(SIDES), OPPONENT)
    return dict(zip(SIDES, drones[:, [X, Y, Z, YAW]].round(3).tolist(), strict=True))


def _problems(series: Series) -> list[Problem]:
    plan, rules, driven = series.plan, series.base.rules, list(series.base.planners)
    if not driven:
        return [Problem(("config",), "has no side with a robot; give one a `planner` and a `robot`")]
    problems = []
    if plan.opponent and len(driven) == 1:
        problems.append(Problem(("opponent",), f"only {driven[0]} has a robot in {plan.config}; remove it"))
    if isinstance(rules, QuadRules) and plan.seconds >= rules.flight.max_flight_s:
        text = (
            f"a flight ends after rules.flight.max_flight_s, {rules.flight.max_flight_s:g} s; play for less"
        )
        problems.append(Problem(("seconds",), text))
    entries: dict[KeyPath, PlannerSpec | None] = {("opponent",): plan.opponent}
    entries |= {("planners", str(index)): spec for index, spec in enumerate(plan.planners)}
    seat = f"players.{driven[0]}.planner"
    for key, spec in entries.items():
        try:
            if spec:
                _load(
                    series.path, plan, [*series.assignments, _assignment(seat, spec.model_dump(mode="json"))]
                )
        except InputError as error:
            for line in str(error).splitlines():
                option, _, text = line.rpartition(f": {seat}.")[2].partition(": ")
                problems.append(Problem((*key, *option.split(".")), text))
    return problems


def _assignment(key: str, value: object) -> str:
    return f"{key}={json.dumps(value, ensure_ascii=False)}"


def _load(path: Path, plan: Plan, assignments: Sequence[str]) -> Config:
    with contextlib.chdir(path.parent):
        return load_config(plan.config, Overrides({}, assignments))
