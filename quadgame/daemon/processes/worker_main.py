"""A planner's process."""

import gc
import math
import os
import signal
import time
import warnings
from pathlib import Path
from typing import Any

import msgpack
import numpy as np

from quadgame.child_process import drop_priority, end_group_with_me, end_with_parent
from quadgame.daemon.processes.channel import Channel
from quadgame.daemon.processes.worker_limits import ignore_signals_here_only, limit_memory
from quadgame.files import nearest_existing
from quadgame.games.api import Action, Game
from quadgame.planners.budget import TimedBudget
from quadgame.planners.player import PlannerSpec, Player, describe_failure
from quadgame.planners.resources import Resources
from quadgame.planners.sources import run_as_noted
from quadgame.plugins import find_game

_MAX_DIAGNOSTICS_BYTES = 1 << 16
_BUSY_WAIT_S = 0.0003  # longer than the daemon takes over a frame


def main() -> None:
    end_with_parent(signal.SIGKILL)
    drop_priority()  # the daemon may have raised its own just as it started us
    os.nice(2)
    channel = Channel()
    setup = next(channel.messages, None)
    if setup is None or os.getppid() != setup["daemon"]:
        return
    try:
        Path.cwd()
    except FileNotFoundError:  # deleted under the running daemon
        os.chdir("/")
    try:
        end_group_with_me()
        ignore_signals_here_only()
        limit_memory(setup["memory_mb"])
        _serve(channel, _load(channel, setup), find_game(setup["game"]))
    except (Exception, SystemExit) as error:
        channel.send("failed", describe_failure(error))


def _load(channel: Channel, setup: dict[str, Any]) -> Player:
    game, resources = find_game(setup["game"]), Resources(setup["models"], setup["sources"])
    rules, spec = game.rules.model_validate(setup["rules"]), PlannerSpec.model_validate(setup["planner"])
    run_as_noted(resources.sources)
    folder = Path(setup["folder"])
    if setup["replaces"]:  # it has its code and models, and must start whatever has been deleted since
        folder = nearest_existing(folder)
    with warnings.catch_warnings(record=True) as caught:
        player = Player(game, rules, setup["side"], spec, setup["seed"], folder, resources)
    if not setup["replaces"]:
        player.check_save()
    player.warm_up()
    gc.freeze()
    messages = [str(warning.message) for warning in caught]
    channel.send("ready", resources.models, resources.sources, messages, player.saves)
    return player


def _serve(channel: Channel, player: Player, game: Game) -> None:
    granted_before, works_on = 0, hasattr(player.planner, "after_plan")
    action: Action | None = None
    state: list[float] = []
    for call, *arguments in channel.messages:
        if call == "plan":
            state, executed, dt, until = arguments
            began, budget = time.monotonic(), TimedBudget(player.work_cap, until)
            executed = tuple(executed) if isinstance(executed, list) else executed
            action = player.decide(np.array(state), executed, dt, budget)
            seconds = time.monotonic() - began
            channel.send("plan", action, budget.granted, seconds, _diagnostics(player), granted_before)
            if works_on:
                os.sched_yield()  # the daemon may have been woken on this core
                player.after_plan(budget := TimedBudget(player.after_cap, until))
                granted_before = budget.granted
        elif call == "wake":
            if action is not None:
                _rehearse(game, state, action)
            channel.busy_wait(_BUSY_WAIT_S)
        elif call == "reset":
            player.reset()
        else:
            channel.send("saving")
            channel.send("saved", _save(player))


def _rehearse(game: Game, state: list[float], action: Action) -> None:
    """Repeats the steps around the last plan, so that their code is in the caches when the request comes."""
    np.array(state).copy()
    TimedBudget(1, math.inf).more()
    _packer.pack(game.check_action(action))


def _save(player: Player) -> str:
    """Saves, and returns any failure. The planner plays on, so that a later save can keep its learning."""
    try:
        player.save()
    except (Exception, SystemExit) as error:
        return describe_failure(error)
    return ""


def _diagnostics(player: Player) -> bytes | None:
    if not (values := getattr(player.planner, "diagnostics", None)):
        return None
    try:
        packed: bytes = _packer.pack(values)
        if len(packed) > _MAX_DIAGNOSTICS_BYTES:
            raise ValueError(f"over {_MAX_DIAGNOSTICS_BYTES} bytes")
    except ValueError as error:  # a debugging aid must not cost the plan
        packed = msgpack.packb({"not_logged": str(error)})
    return packed


def _plain(value: object) -> object:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else repr(value)


_packer = msgpack.Packer(default=_plain)

if __name__ == "__main__":
    main()
