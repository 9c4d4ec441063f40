"""The process that runs a user's cost function, so that it can neither delay nor harm the control loop."""

import hashlib
import os
import signal
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from quadgame.child_process import drop_priority, end_with_parent
from quadgame.daemon.core.events import AskCosts, StepCosts
from quadgame.daemon.processes.channel import Channel
from quadgame.daemon.processes.worker_limits import limit_memory
from quadgame.errors import InputError
from quadgame.files import nearest_existing
from quadgame.games.api import SIDES, Game, Rules
from quadgame.planners.player import describe_failure
from quadgame.planners.resources import Resources
from quadgame.planners.sources import run_as_noted
from quadgame.plugins import find_game


class Scorer:
    """Loads the function and tries it once. Raises InputError if that fails."""

    def __init__(self, game: Game, rules: Rules, folder: Path, resources: Resources | None = None) -> None:
        resources = resources or Resources()
        try:
            with resources.in_use():
                self._functions = {
                    side: game.part("find_cost")(rules.seen_by(side), folder) for side in SIDES
                }
            for function in self._functions.values():
                function(np.array(2 * [game.example_state(rules)]))
        except (Exception, SystemExit) as error:
            raise InputError(
                f"the cost function {rules.own_cost()} fails: {describe_failure(error)}"
            ) from None
        self._digest = hashlib.sha256("".join(sorted(resources.sources.values())).encode()).hexdigest()[:12]

    def score(self, steps: Sequence[AskCosts]) -> list[StepCosts]:
        try:
            costs = {
                side: function(np.array([step.states[side] for step in steps])).tolist()
                for side, function in self._functions.items()
            }
        except (Exception, SystemExit) as error:
            return [StepCosts(step.asked_at, {}, describe_failure(error), self._digest) for step in steps]
        return [
            StepCosts(step.asked_at, {side: costs[side][row] for side in SIDES}, "", self._digest)
            for row, step in enumerate(steps)
        ]


def main() -> None:
    end_with_parent(signal.SIGKILL)
    drop_priority()
    os.nice(5)
    channel = Channel()
    if (setup := next(channel.messages, None)) is None:
        return
    limit_memory(setup["memory_mb"])
    game, resources = find_game(setup["game"]), Resources(setup["models"], setup["sources"])
    run_as_noted(resources.sources)
    try:
        folder = nearest_existing(Path(setup["folder"]))
        scorer = Scorer(game, game.rules.model_validate(setup["rules"]), folder, resources)
    except InputError as error:
        channel.send("failed", str(error))
        return
    channel.send("ready", resources.models, resources.sources)
    for steps in channel.messages:
        channel.send("costs", scorer.score([AskCosts(*step) for step in steps]))


if __name__ == "__main__":
    main()
