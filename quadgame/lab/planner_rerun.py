"""Runs a log's planners again: each worker from its logged seed, with its logged calls."""

from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from quadgame.config.loading import Overrides
from quadgame.config.schema import Config
from quadgame.daemon.core.events import Ask, CallHook, Dismiss, Event, Output, Plan, WorkerReady
from quadgame.errors import InputError
from quadgame.games.api import Action
from quadgame.lab.logs import with_lists
from quadgame.planners.budget import Budget
from quadgame.planners.player import PlannerSpec, Player, describe_failure
from quadgame.planners.resources import Resources, UntrustedCodeError
from quadgame.plugins import anchored, find_game, locate_planner, same_code


class _Worker(NamedTuple):
    player: Player
    name: str
    is_logged: bool  # rather than another planner in its place
    calls: deque[Ask | CallHook]  # not answered yet


class Reruns:
    def __init__(self, logged: Config, config: Config, overrides: Overrides, trusted: Sequence[str]) -> None:
        self.notes: dict[str, None] = {}  # on planners that were not run again as they ran, in order
        self._config, self._game = config, find_game(config.game)
        self._workers: dict[int, _Worker] = {}
        self._named = {side: anchored(name) for side, name in overrides.planners.items()}
        self._others = {
            side: spec for side, spec in config.planners.items() if spec != logged.planners.get(side)
        }
        self._has_new_options = {
            text.split(".")[1] for text in overrides.assignments if text.startswith("players.")
        }
        values = [text.partition("=")[2] for text in overrides.assignments]
        self._allowed = [
            locate_planner(self._game, anchored(name)) for name in (*overrides.planners.values(), *trusted)
        ]
        self._allowed += [anchored(value) for value in values if ":" in value]

    def take(self, event: Event, outputs: list[Output]) -> Action | str | None:
        """Follows a record. For a `Plan`, returns what the planner says now: an action or a failure."""
        if isinstance(event, WorkerReady):
            self._start(event)
        answer = self._answer(event) if isinstance(event, Plan) else None
        for output in outputs:
            if isinstance(output, Dismiss):
                self._workers.pop(output.worker, None)
            elif isinstance(output, Ask | CallHook) and (worker := self._workers.get(output.worker)):
                worker.calls.append(output)
        return answer

    def planner_of(self, worker: int) -> str:
        """The name of the planner that is run in this worker's place; empty if none is."""
        return self._workers[worker].name if worker in self._workers else ""

    def _start(self, ready: WorkerReady) -> None:
        logged = PlannerSpec.model_validate(with_lists(ready.planner))
        spec = self._spec_for(ready.side, logged)
        resources = Resources(dict(ready.models), from_log=spec is logged, allowed=self._allowed)
        try:
            if spec is logged and spec.name not in self._game.planners and ":" not in spec.name:
                self._require_installed(spec.name)
            player = Player(self._game, self._config.rules, ready.side, spec, ready.seed, resources=resources)
            player.warm_up()
        except UntrustedCodeError as error:
            if spec is not logged:
                raise InputError(f"{error}; to run it, name it with --trust") from None
            self.notes[f"{ready.side}'s planner was not run again: {error}; --trust names it"] = None
        except Exception as error:
            raise InputError(
                f"{ready.side}'s planner {spec.name} failed to load: {describe_failure(error)}"
            ) from None
        else:
            self._workers[ready.worker] = _Worker(player, spec.name, spec is logged, deque())
            if spec is logged:
                self._note_edits(ready, resources)

    def _answer(self, plan: Plan) -> Action | str | None:
        if not (worker := self._workers.get(plan.worker)):
            return None
        player = worker.player
        try:
            if worker.is_logged:
                player.after_plan(Budget(plan.granted_before))
            while worker.calls:
                call = worker.calls.popleft()
                if isinstance(call, Ask):
                    budget = Budget(plan.granted if worker.is_logged else player.work_cap)
                    return player.decide(np.array(call.state), call.executed, call.dt, budget)
                if call.hook == "reset":
                    player.reset()
        except Exception as error:
            return describe_failure(error)
        return None

    def _note_edits(self, ready: WorkerReady, resources: Resources) -> None:
        """Notes changed source files. Ignores folders, since the user may name a copy that lies elsewhere."""
        present = {Path(name).name: text for name, text in resources.sources.items()}
        for name, text in ready.sources.items():
            if present.get(Path(name).name, text) != text:
                note = f"the source of {ready.side}'s planner has changed since the log was made: {name}"
                self.notes[note] = None

    def _spec_for(self, side: str, logged: PlannerSpec) -> PlannerSpec:
        """The planner to run. If the user names the logged one, it keeps its logged options and budget."""
        if side in self._named and side not in self._has_new_options:
            return logged if same_code(self._named[side], logged.name) else self._config.planners[side]
        return self._others.get(side, logged)

    def _require_installed(self, entry_point: str) -> None:
        try:
            locate_planner(self._game, entry_point)
        except InputError:
            raise UntrustedCodeError(f"{entry_point!r} is not installed") from None
