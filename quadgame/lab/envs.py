"""Gymnasium environments: `gymnasium.make("quadgame.lab.envs:Hockey-v0")`, and likewise for each game.

The agent is blue. Observations are a planner's states and actions are a planner's actions, so a policy
that was learned here runs in the daemon as it is.
"""

from collections.abc import Sequence
from typing import Any

from quadgame.config.loading import Overrides, load_config
from quadgame.errors import InputError
from quadgame.games.api import Array
from quadgame.lab.match.runner import SimulatedPlayer
from quadgame.planners.resources import Resources
from quadgame.plugins import find_game, installed_games

try:
    import gymnasium
except ImportError:
    raise ImportError(
        "the environments need Gymnasium; in quadgame's folder, run: pip install '.[train]'"
    ) from None

Outcome = tuple[Array, float, bool, bool, dict[str, Any]]


class GameEnv(gymnasium.Env[Array, Any]):
    """The base of a game's environment: it loads the configuration and makes the opponent."""

    def __init__(self, game: str, config: str, opponent: str | None, changes: Sequence[str]) -> None:
        self.config = load_config(config, Overrides({"red": opponent} if opponent else {}, changes))
        if self.config.game != game:
            raise InputError(f"{config} plays {self.config.game}, and this environment is for {game}")
        self._check_action, self._resources = find_game(game).check_action, Resources()

    def _begin(self, seed: int | None) -> SimulatedPlayer | None:
        """Returns the opponent, made anew so that a seed fixes its play too."""
        super().reset(seed=seed)
        self._steps, own_seed = 0, [int(self.np_random.integers(2**63))]
        return (
            SimulatedPlayer(self.config, "red", own_seed, self._resources)
            if "red" in self.config.planners
            else None
        )


for _game in installed_games():
    if _game.environment:
        gymnasium.register(f"{_game.name.capitalize()}-v0", _game.environment)
