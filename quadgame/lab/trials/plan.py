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
from quadgame.errors import InputError
from quadgame.lab.trials_label import TrialLabel
from quadgame.planners.player import PlannerSpec
from quadgame.plugins import find_game
from quadgame.settings import Settings
from quadgame.yaml_file import KeyPath, Problem, problems_in, read_document


class TrialPlan(Settings):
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
    plan: TrialPlan
    base: Config
    assignments: Sequence[str]  # from the command line

    @property
    def log_folder(self) -> Path:
        """Mock trials get a folder of their own, so that they are never taken for real ones."""
        return self.path.with_name(f"{self.path.stem}{'-mock' * self.base.mock}-logs")

    def trials(self) -> list[Trial]:
        """Lists the trials. From each start, every planner plays every side that has a robot."""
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
        if (game := find_game(self.base.game)).trials:
            values[game.part("trials").START_KEY] = game.part("trials").draw_start(self.base.rules, rng)
        return Trial(label, lineup, [*self.assignments, *itertools.starmap(_assignment, values.items())])


def load_series(path: Path, assignments: Sequence[str]) -> Series:
    document = read_document(path)
    if not isinstance(document.data, dict) or "game" in document.data:
        raise InputError(f"{path}: is no plan; a plan has the keys config, planners and trials")
    try:
        plan = TrialPlan.model_validate(document.data)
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


def _problems(series: Series) -> list[Problem]:
    plan, rules, driven = series.plan, series.base.rules, list(series.base.planners)
    if not driven:
        return [Problem(("config",), "has no side with a robot; give one a `planner` and a `robot`")]
    problems = []
    if plan.opponent and len(driven) == 1:
        problems.append(Problem(("opponent",), f"only {driven[0]} has a robot in {plan.config}; remove it"))
    game = find_game(series.base.game)
    if game.trials and (text := game.part("trials").too_long(rules, plan.seconds)):
        problems.append(Problem(("seconds",), text))
    entries: dict[KeyPath, PlannerSpec | None] = {("opponent",): plan.opponent}
    entries |= {("planners", str(index)): spec for index, spec in enumerate(plan.planners)}
    target = f"players.{driven[0]}.planner"
    for key, spec in entries.items():
        try:
            if spec:
                _load(
                    series.path,
                    plan,
                    [*series.assignments, _assignment(target, spec.model_dump(mode="json"))],
                )
        except InputError as error:
            for line in str(error).splitlines():
                option, _, text = line.rpartition(f": {target}.")[2].partition(": ")
                problems.append(Problem((*key, *option.split(".")), text))
    return problems


def _assignment(key: str, value: object) -> str:
    return f"{key}={json.dumps(value, ensure_ascii=False)}"


def _load(path: Path, plan: TrialPlan, assignments: Sequence[str]) -> Config:
    with contextlib.chdir(path.parent):
        return load_config(plan.config, Overrides({}, assignments))
