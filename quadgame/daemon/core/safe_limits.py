"""Refuses settings that would crash healthy robots.

This is checked before a session and not in the schema, since a log must open whatever it was flown with,
and a game in simulation may use any rules.
"""

from quadgame.config.schema import Config
from quadgame.daemon.core.core import SILENCE_S

_LEAST_FROZEN_S = round(3 * SILENCE_S, 2)  # a healthy daemon may go SILENCE_S without a tick


def unsafe_settings(config: Config) -> list[str]:
    """Each with its key, its bound, and the reason for it."""
    if not config.robots:
        return []
    problems = config.rules.unsafe_settings()
    frozen_s = config.watchdog.frozen_s if config.watchdog.guardian else None
    if frozen_s and frozen_s < _LEAST_FROZEN_S:
        problems.append(
            f"watchdog.frozen_s: must be at least {_LEAST_FROZEN_S:g}, or the guardian kills a healthy daemon"
        )
    for side, robot in config.robots.items():
        problems += robot.unsafe_settings(config.rules, side)
        # In mock mode a long wait harms nothing, and keeps a busy computer from ending the flight.
        if frozen_s and frozen_s > robot.longest_freeze_s and not config.mock:
            problems.append(
                f"watchdog.frozen_s: must be at most {robot.longest_freeze_s:g}, or a {robot.driver} "
                "gives up before the guardian takes over"
            )
    return list(dict.fromkeys(problems))
