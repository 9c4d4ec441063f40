"""Reads the configuration again. Parsing and its imports would stall the loop, so a child process does it."""

import asyncio
from collections.abc import Iterator
from typing import Any

from quadgame.child_process import python_module
from quadgame.config.loading import Overrides, load_config
from quadgame.config.schema import Config
from quadgame.daemon.processes.channel import Channel
from quadgame.daemon.processes.children import Child
from quadgame.errors import InputError
from quadgame.planners.player import PlannerSpec

_TIMEOUT_S = 60.0


async def reread_planners(name: str, overrides: Overrides, running: Config) -> dict[str, PlannerSpec]:
    """Raises InputError for a bad file, or one that changes more than planners."""
    replies: list[Any] = []
    child = Child(
        "the configuration reader", python_module("quadgame.daemon.processes.reload"), replies.append
    )
    child.send((name, dict(overrides.planners), overrides.assignments))
    timer = asyncio.get_running_loop().call_later(_TIMEOUT_S, child.kill)
    ending = await asyncio.shield(child.ended)
    timer.cancel()
    if not replies:
        raise InputError(f"the configuration reader {ending}")
    error, data = replies[0]
    if error:
        raise InputError(error)
    if changed := list(_changes(running.as_data(), data, ())):
        raise InputError(
            f"{', '.join(changed)} changed, which needs a restart: a reload swaps only planners and their "
            "options. Undo that, or restart the daemon"
        )
    return {side: PlannerSpec.model_validate(data["players"][side]["planner"]) for side in running.planners}


def _changes(old: Any, new: Any, key: tuple[str, ...]) -> Iterator[str]:
    if key[:1] == ("players",) and key[2:] == ("planner",):
        return
    if isinstance(old, dict) and isinstance(new, dict):
        for name in {**old, **new}:
            yield from _changes(old.get(name), new.get(name), (*key, name))
    elif isinstance(old, list) and isinstance(new, tuple) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from _changes(*pair, (*key, str(index)))
    elif old != new:
        yield ".".join(key)


def main() -> None:
    channel = Channel()
    name, planners, assignments = next(channel.messages)
    try:
        channel.send(None, load_config(name, Overrides(planners, assignments)).as_data())
    except InputError as error:
        channel.send(str(error), None)


if __name__ == "__main__":
    main()
