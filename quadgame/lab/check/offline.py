"""What can be known about a configuration without touching a device."""

import math
import warnings
from pathlib import Path

from quadgame.config.schema import Config
from quadgame.daemon.core.safe_limits import unsafe_settings
from quadgame.daemon.processes.cost_main import Scorer
from quadgame.errors import InputError, suggest
from quadgame.planners.player import Player, describe_failure
from quadgame.plugins import find_game


def check_parts(config: Config) -> list[str]:
    """Builds each planner, codec and mocap source. Returns warnings, and raises InputError for problems."""
    problems = unsafe_settings(config)
    with warnings.catch_warnings(record=True) as caught:
        for side, spec in config.planners.items():
            try:
                Player(find_game(config.game), config.rules, side, spec, 0, config.folder).check_save()
            except (Exception, SystemExit) as error:
                problems.append(
                    f"players.{side}.planner: {spec.name} fails to load: {describe_failure(error)}"
                )
    if config.rules.own_cost():
        try:
            Scorer(find_game(config.game), config.rules, config.folder)
        except InputError as error:
            problems.append(str(error))
    for side, robot in config.robots.items():
        try:
            robot.codec(config.rules.envelope(side))
        except InputError as error:
            problems.append(f"players.{side}.robot: {error}")
    try:
        source = config.mocap.mocked(Path("/nonexistent")) if config.mock else config.mocap  # writes nothing
        mocap = source.prepared(config.folder)
        problems += [
            f"mocap: {text}" for text in mocap.mismatches(config.rules, config.robots, config.folder)
        ]
    except InputError as error:
        problems.append(f"mocap: {error}")
    if problems:
        raise InputError("\n".join(problems))
    unused = config.mocap.offsets.keys() - config.bodies.values()
    advice = [str(warning.message) for warning in caught] + config.rules.advice()
    if config.mocap.latency_ms / 1000 > getattr(config.rules, "lag_s", math.inf):
        advice.append(
            "rules.lag_s: it is less than mocap.latency_ms, but must be that delay plus the robot's own lag; "
            "`quadgame calibrate` measures it"
        )
    return advice + [
        f"mocap.offsets: no body in this game is called '{name}'; {suggest(name, config.bodies.values())}"
        for name in sorted(unused)
    ]
