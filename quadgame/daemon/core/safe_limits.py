"""Refuses settings that would crash healthy robots, and emulated faults that they cannot have.

This is checked before a session and not in the schema, since a log must open whatever it was flown with,
and a game in simulation may use any rules.
"""

import contextlib

from quadgame.config.schema import Config
from quadgame.daemon.core.core import SILENCE_S
from quadgame.plugins import ROBOTS, find_game

_LEAST_FROZEN_S = round(3 * SILENCE_S, 2)  # a healthy daemon may go SILENCE_S without a tick
_TAKE_OVER_S = 0.2  # allowed for the guardian to notice a freeze, get a pose and send it


def unsafe_settings(config: Config) -> list[str]:
    """One message for each unsafe setting, with its key, its bound, and the reason for it."""
    if not config.robots:
        return []
    problems = list(dict.fromkeys(config.rules.exceeded_limits(config.lineup.profiles)))
    if problems and (drivers := _drivers_that_could(config)):
        problems[-1] += f". These drivers allow such limits: {', '.join(drivers)}"
    problems += config.rules.unsafe_settings(config.lineup.profiles)
    problems += config.world_settings.impossible_faults(find_game(config.game).name, config.robots)
    frozen_s = config.watchdog.frozen_s if config.watchdog.guardian else None
    if frozen_s and frozen_s < _LEAST_FROZEN_S:
        problems.append(
            f"watchdog.frozen_s: must be at least {_LEAST_FROZEN_S:g}, or the guardian kills a healthy daemon"
        )
    for side, robot in config.robots.items():
        problems += [f"players.{side}.robot.{problem}" for problem in robot.unsafe_settings()]
        longest = round(robot.profile.command_timeout_s - _TAKE_OVER_S, 3)
        # In mock mode a long wait harms nothing, and keeps a busy computer from ending the flight.
        if frozen_s and frozen_s > longest and not config.mock:
            problems.append(
                f"watchdog.frozen_s: must be at most {longest:g}, or a {robot.profile.name} "
                "gives up before the guardian takes over"
            )
    return list(dict.fromkeys(problems))


def _drivers_that_could(config: Config) -> list[str]:
    """The other drivers whose robots, with their default settings, can do all that the rules ask."""
    game, in_use, drivers = find_game(config.game), {robot.driver for robot in config.robots.values()}, []
    for name in ROBOTS.installed():
        with contextlib.suppress(Exception):  # it fails to load, or has no profile until it is configured
            settings = ROBOTS.load(name)
            unknown = {key: None for key, field in settings.model_fields.items() if field.is_required()}
            profiles = dict.fromkeys(
                config.robots, settings.model_construct(**unknown | {"driver": name}).profile
            )
            suits = {game.name, game.robots_of} & {*settings.games} and in_use != {name}
            if suits and not config.rules.exceeded_limits(profiles):
                drivers.append(name)
    return drivers
