"""From a YAML file and the command line to a `Config`, with every mistake reported at once."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from quadgame import configs
from quadgame.config.schema import Config, Resolver, UnloadedRobot, UnloadedSource, driver_settings
from quadgame.errors import InputError, suggest
from quadgame.files import printable
from quadgame.games.api import SIDES, Game
from quadgame.planners.player import PlannerSpec, checked_options
from quadgame.plugins import GAMES, ROBOTS, anchored, find_game, locate_planner
from quadgame.yaml_file import Document, KeyPath, Problem, problems_in, read_document

_LEAST_RATE_HZ, _MOST_RATE_HZ = 1, 50  # of a planner. An old log may hold any option of that name


class Overrides(NamedTuple):
    planners: Mapping[str, str] = {}  # --blue and --red
    assignments: Sequence[str] = ()  # --set


def find_config(name: str) -> Path:
    shipped = configs.shipped_configs()
    if Path(name).exists() and not Path(name).is_dir():
        return Path(name)
    if name in shipped:
        return shipped[name]
    raise InputError(f"{name}: neither a file nor a shipped configuration; {suggest(name, shipped)}")


def load_config(name: str, overrides: Overrides | None = None) -> Config:
    path = find_config(name)
    document = read_document(path)
    home = Path() if path.parent == configs.FOLDER else path.parent
    written = document.data.get("folder", "") if isinstance(document.data, dict) else ""
    config = _validate(
        document, overrides or Overrides(), lambda _, name: anchored(name, home / str(written))
    )
    folder = (home / config.folder).absolute()
    if printable(folder) != str(folder):  # it goes into the log, and to other processes, as text
        raise InputError(f"{printable(folder)}: this folder's name is not UTF-8; rename it")
    return config.model_copy(update={"folder": folder})


def amend(config: Config, overrides: Overrides) -> Config:
    """Applies overrides to a configuration. A log's planners and unloaded drivers need not be installed."""
    document = Document(b"", "the log's configuration")
    document.data = config.as_data()
    drivers = (config.mocap, *config.robots.values())
    unloaded = [each.driver for each in drivers if isinstance(each, UnloadedRobot | UnloadedSource)]
    planners = [spec.name for spec in config.planners.values()]
    amended = _validate(document, overrides, lambda _, name: None if name in unloaded else name, planners)
    if (amended.game, amended.lineup) != (config.game, config.lineup):
        raise InputError("a replay cannot change the game, who plays in it, or `mock`")
    return amended


def _validate(
    document: Document, overrides: Overrides, resolve: Resolver, known_planners: Sequence[str] = ()
) -> Config:
    if not isinstance(document.data, dict):
        raise InputError(
            f"{document.source}: holds no keys, but needs game, mocap and players; "
            "`quadgame init quad` writes an example"
        )
    for side, player in _players(document.data).items():
        if isinstance(player.get("planner"), str):  # so that --set can add options to it
            player["planner"] = {"name": player["planner"]}
        if side in overrides.planners:
            name = overrides.planners[side]
            document.assign(("players", side, "planner"), {"name": anchored(name)}, f"--{side} {name}")
    for side in overrides.planners.keys() - _players(document.data).keys():
        document.problems.append(Problem(("players", side), f"is missing, so --{side} has no one to play"))
    for assignment in overrides.assignments:
        document.assign_text(assignment)

    try:
        config = Config.model_validate(document.data, context=resolve)
    except ValidationError as error:
        document.problems += problems_in(error)
    if not any(problem.key == ("game",) for problem in document.problems):
        game, players = find_game(resolve(GAMES, str(document.data["game"])) or ""), _players(document.data)
        document.problems += _lineup_problems(game, players, resolve)
        for side, player in players.items():
            here = ("players", side, "planner")
            document.problems += _planner_problems(game, player.get("planner"), here, known_planners)
    document.raise_problems()
    return config


def _players(data: dict[str, Any]) -> dict[str, dict[str, Any]]:
    players = data["players"] if isinstance(data.get("players"), dict) else {}
    return {str(side): player for side, player in players.items() if isinstance(player, dict)}


def _lineup_problems(game: Game, players: dict[str, dict[str, Any]], resolve: Resolver) -> Iterator[Problem]:
    """Finds conflicts between players. It reads raw values, so that it also runs when pydantic has failed."""
    for side in SIDES:
        if players and side not in players and side not in game.optional_sides:
            yield Problem(("players", side), f"is missing; {game.name} needs at least its `body`")
    owners = {f"the body '{role}'": f"the {role}" for role in game.bodies if role not in SIDES}
    for side, player in players.items():
        here = ("players", side)
        if side not in SIDES:
            yield Problem(here, f"unknown side; {suggest(side, SIDES)}")
        claims: dict[KeyPath, str] = {("body",): f"the body '{player['body']}'"} if "body" in player else {}
        with contextlib.suppress(ValueError):  # already reported
            robot = driver_settings(player.get("robot"), ROBOTS, resolve)
            if not isinstance(robot, UnloadedRobot):
                claims |= {("robot", key): claim for key, claim in robot.claims().items()}
                if not {game.name, game.robots_of} & {*robot.games}:
                    yield Problem((*here, "robot", "driver"), f"'{robot.driver}' cannot play {game.name}")
        for key, claim in claims.items():
            if owners.setdefault(claim, side) != side:
                yield Problem((*here, *key), f"{claim} is also used by {owners[claim]}; give each its own")
        for present, absent in (("planner", "robot"), ("robot", "planner")):
            if player.get(present) and not player.get(absent):
                yield Problem(
                    (*here, absent), f"is missing; add it, or drop `{present}` to only track {side}"
                )


def _planner_problems(game: Game, entry: Any, here: KeyPath, known: Sequence[str]) -> Iterator[Problem]:
    try:
        spec = PlannerSpec.model_validate(entry)
    except ValidationError:
        return  # absent, or already reported
    if spec.rate_hz and game.waits_for_plan:
        yield Problem((*here, "rate_hz"), f"{game.name} plans on every frame; remove it")
    elif spec.rate_hz and not _LEAST_RATE_HZ <= spec.rate_hz <= _MOST_RATE_HZ:
        yield Problem((*here, "rate_hz"), f"must be from {_LEAST_RATE_HZ} to {_MOST_RATE_HZ}")
    try:
        if spec.name not in known:
            locate_planner(game, spec.name)
        if spec.options and spec.name in game.planners:
            checked_options(game, spec)
    except InputError as error:
        yield Problem((*here, "name"), str(error))
    except ValidationError as error:
        yield from problems_in(error, here)
