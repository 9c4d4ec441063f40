"""From a planner's name to its class."""

import importlib.metadata
import inspect
import pkgutil
import typing
from typing import Any

from pydantic import BaseModel, create_model

from quadgame.errors import InputError, suggest
from quadgame.planners.resources import import_named
from quadgame.settings import Settings

BUILT_IN = {
    "quad": {
        "lspe": "quadgame.planners.quad.lspe:Lspe",
        "star_minimax": "quadgame.planners.quad.star_minimax:StarMinimax",
        "rollout": "quadgame.planners.quad.rollout:Rollout",
        "greedy": "quadgame.planners.quad.greedy:Greedy",
        "hover": "quadgame.planners.quad.hover:Hover",
    },
    "hockey": {
        "scripted": "quadgame.planners.hockey.scripted:Scripted",
        "mpc": "quadgame.planners.hockey.mpc:Mpc",
        "learned_mpc": "quadgame.planners.hockey.learned_mpc:LearnedMpc",
        "bc": "quadgame.planners.hockey.policy:Bc",
        "selfplay": "quadgame.planners.hockey.policy:Selfplay",
        "scripted_banker": "quadgame.planners.hockey.held_out:Banker",
        "scripted_forward": "quadgame.planners.hockey.held_out:Forward",
        "scripted_rusher": "quadgame.planners.hockey.held_out:Rusher",
        "demo": "quadgame.planners.hockey.demo:Demo",
        "still": "quadgame.planners.hockey.still:Still",
    },
}


def locate(game: str, name: str) -> str:
    """The `module:Class` or `file.py:Class` that a name stands for. Imports nothing."""
    if name in BUILT_IN[game]:
        return BUILT_IN[game][name]
    if ":" in name:
        return name
    installed = {
        point.name: point.value for point in importlib.metadata.entry_points(group="quadgame.planners")
    }
    if name in installed:
        return installed[name]
    for other, planners in BUILT_IN.items():
        if name in planners:
            raise InputError(f"'{name}' plays {other}, not {game}; choose from: {', '.join(BUILT_IN[game])}")
    if name.endswith(".py"):
        raise InputError(f"'{name}' names no class; write it as {name}:ClassName")
    raise InputError(f"there is no planner '{name}'; {suggest(name, [*BUILT_IN[game], *installed])}")


def find_planner(game: str, name: str) -> Any:
    load = pkgutil.resolve_name if name in BUILT_IN[game] else import_named
    return load(locate(game, name))


def options_model(planner: Any) -> type[BaseModel]:
    """A built-in planner's options: the annotated parameters of its constructor after `rules` and `rng`."""
    hints = typing.get_type_hints(planner.__init__, include_extras=True)
    parameters = list(inspect.signature(planner).parameters.values())[2:]
    fields: dict[str, Any] = {option.name: (hints[option.name], option.default) for option in parameters}
    return create_model(planner.__name__, __base__=Settings, **fields)
