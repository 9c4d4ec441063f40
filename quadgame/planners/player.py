"""Builds and calls a planner, in the same way for the daemon's workers, `match` and `replay`."""

import contextlib
import inspect
import pkgutil
import traceback
from pathlib import Path
from typing import Annotated, Any, get_type_hints

import numpy as np
from pydantic import ConfigDict, Field, create_model, model_validator

from quadgame.errors import InputError
from quadgame.games.api import Action, Array, Game, Rules
from quadgame.planners.budget import DEFAULT_WORK_CAP, Budget
from quadgame.planners.resources import Resources, import_named
from quadgame.plugins import locate_planner
from quadgame.settings import Positive, Settings

_WARM_UP_CALLS = 2


class PlannerSpec(Settings):
    """The `planner:` entry of a configuration. Further keys are the planner's options."""

    model_config = ConfigDict(extra="allow")

    name: str
    work_cap: Annotated[int, Field(ge=0)] | None = None
    rate_hz: Positive | None = None  # decisions a second; None is one for each step of the game

    @model_validator(mode="before")
    @classmethod
    def _bare_name(cls, value: object) -> object:
        return {"name": value} if isinstance(value, str) else value

    @property
    def options(self) -> dict[str, Any]:
        return dict(self.model_extra or {})


class Player:
    """Builds a planner for one side, and checks all that it returns.

    Besides `plan`, a planner may have `observe(state, executed, dt)`, `reset()`, `save()` (the daemon calls
    it after each game; `match` and `replay` never do), `check_save()`, `after_plan(budget)`,
    a `diagnostics` dict, and the ints `work_cap` and `after_cap`.
    """

    def __init__(
        self,
        game: Game,
        rules: Rules,
        side: str,
        spec: PlannerSpec,
        seed: int | list[int],
        folder: Path = Path(),  # what the paths among the options are relative to
        resources: Resources | None = None,
    ) -> None:
        self._game = game
        self._rules = rules.seen_by(side)
        self.resources = resources or Resources()
        with self.resources.in_use(), contextlib.chdir(folder):
            if spec.name in game.planners:
                planner_class, options = (
                    pkgutil.resolve_name(game.planners[spec.name]),
                    checked_options(game, spec),
                )
            else:
                planner_class, options = import_named(locate_planner(game, spec.name)), spec.options
            self.planner = planner_class(self._rules, np.random.default_rng(seed), **options)
        own_cap = getattr(self.planner, "work_cap", DEFAULT_WORK_CAP)
        self.work_cap: int = own_cap if spec.work_cap is None else spec.work_cap
        self.after_cap: int = getattr(self.planner, "after_cap", self.work_cap)
        self._observe = getattr(self.planner, "observe", None)
        self._kind: type | None = None  # of its last action
        self._after_plan, self._has_planned = getattr(self.planner, "after_plan", None), False

    def decide(self, state: Array, executed: Action | None, dt: float, budget: Budget) -> Action:
        """Asks for an action. `executed` led to `state` over `dt` seconds; it is None at a game's start."""
        self.after_plan()
        # Just after a swap, `executed` may be of the kind that the planner before this one gave.
        if executed is not None and self._observe and self._kind in (None, type(executed)):
            self._observe(state.copy(), executed, dt)
        action = self._game.check_action(self.planner.plan(state, budget))
        self._kind, self._has_planned = type(action), True
        return action

    def after_plan(self, budget: Budget | None = None) -> None:
        """Lets the planner work on after a plan, once. By default it gets its whole `after_cap`.

        A worker calls this when it has sent its answer. In a simulation it waits for the planner's next use.
        """
        if self._has_planned and self._after_plan:
            self._has_planned = False
            self._after_plan(budget or Budget(self.after_cap))

    def warm_up(self) -> None:
        """Plans on an example state, to finish imports and compilation. `observe` is not called."""
        for _ in range(_WARM_UP_CALLS):
            self.decide(self._game.example_state(self._rules), None, 0.0, Budget(min(self.work_cap, 2)))
        self.reset()

    def reset(self) -> None:
        self.after_plan()
        if hasattr(self.planner, "reset"):
            self.planner.reset()

    @property
    def saves(self) -> bool:
        return hasattr(self.planner, "save")

    def check_save(self) -> None:
        """Raises if a later `save` is bound to fail."""
        if hasattr(self.planner, "check_save"):
            self.planner.check_save()

    def save(self) -> None:
        if self.saves:
            self.planner.save()


def checked_options(game: Game, spec: PlannerSpec) -> dict[str, Any]:
    """Validates a built-in planner's options against its constructor's parameters after `rules` and `rng`."""
    planner = pkgutil.resolve_name(game.planners[spec.name])
    hints = get_type_hints(planner.__init__, include_extras=True)
    parameters = list(inspect.signature(planner).parameters.values())[2:]
    fields: dict[str, Any] = {option.name: (hints[option.name], option.default) for option in parameters}
    return dict(create_model(planner.__name__, __base__=Settings, **fields).model_validate(spec.options))


def describe_failure(error: BaseException) -> str:
    """Describes in one line what a planner raised, and where in its own code."""
    if isinstance(error, InputError):
        return str(error).encode(errors="replace").decode()
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [
        frame for frame in frames if not Path(frame.filename).is_relative_to(Path(__file__).parent.parent)
    ]
    theirs = [frame for frame in theirs if "-packages" not in frame.filename] or theirs
    where = f" ({Path(theirs[-1].filename).name}, line {theirs[-1].lineno})" if theirs else ""
    where += "; see watchdog.memory_mb" * isinstance(error, MemoryError)
    return f"{type(error).__name__}: {str(error)[:500]}{where}".encode(errors="replace").decode()
