"""Gymnasium environments: `gymnasium.make("quadgame.lab.envs:Hockey-v0")`, and likewise for each game.

The agent is blue. Observations are a planner's states and actions are a planner's actions, so a policy
that was learned here runs in the daemon as it is. `gymnasium.make_vec` plays many games in one kernel.
"""

import functools
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from quadgame.config.loading import Overrides, load_config
from quadgame.config.schema import Config
from quadgame.errors import InputError
from quadgame.extras import how_to_install
from quadgame.games.api import Array
from quadgame.lab.match.runner import SimulatedPlayer
from quadgame.planners.resources import Resources
from quadgame.plugins import find_game, installed_games

if TYPE_CHECKING:
    from quadgame.lab.video.picture import Picture

try:
    import gymnasium
    from gymnasium.vector import AutoresetMode
except ImportError:
    raise ImportError(how_to_install("train", "a Gymnasium environment")) from None

Flags = NDArray[np.bool_]
Indices = NDArray[np.intp]
Outcome = tuple[Array, float, bool, bool, dict[str, Any]]
Outcomes = tuple[Array, Array, Flags, Flags, dict[str, Any]]


def load_game(game: str, config: str, opponent: str | None, changes: Sequence[str]) -> Config:
    loaded = load_config(config, Overrides({"red": opponent} if opponent else {}, changes))
    if loaded.game != game:
        raise InputError(f"{config} plays {loaded.game}, and this environment is for {game}")
    return loaded


class GameVectorEnv(gymnasium.vector.VectorEnv[Array, Any, Any]):
    """The base of a game's vector environment. It restarts the games that have ended, and draws them."""

    metadata: dict[str, Any] = {"render_modes": ["rgb_array"]}  # noqa: RUF012

    def __init__(
        self,
        config: Config,
        num_envs: int,
        spaces: tuple[gymnasium.Space[Any], gymnasium.Space[Any]],  # of one game's observation and action
        step_s: float,
        render_mode: str | None,
        autoreset_mode: AutoresetMode | str,
    ) -> None:
        if num_envs < 1:
            raise InputError(f"num_envs must be 1 or more, not {num_envs}")
        if render_mode not in (None, "rgb_array"):
            raise InputError(f"there is no render_mode '{render_mode}'; use rgb_array")
        self.config, self.num_envs, self.render_mode = config, num_envs, render_mode
        self._autoreset, self._resources = AutoresetMode(autoreset_mode), Resources()
        self.metadata = self.metadata | {"render_fps": 1 / step_s, "autoreset_mode": self._autoreset}
        self.single_observation_space, self.single_action_space = spaces
        self.observation_space, self.action_space = (
            gymnasium.vector.utils.batch_space(space, num_envs) for space in spaces
        )

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Array, dict[str, Any]]:
        """Restarts all games, or those flagged in `options["reset_mask"]`."""
        super().reset(seed=seed)
        if options and "reset_mask" in options:
            self._restart(np.flatnonzero(options["reset_mask"]))
        else:
            self._opponent_seed = int(self.np_random.integers(2**63))
            self._begin()
        self._ended = np.empty(0, np.intp)
        return self._observe(), {}

    def step(self, actions: Any) -> Outcomes:
        observations, rewards, terminated, truncated, infos = self._advance(np.asarray(actions))
        if self._autoreset is AutoresetMode.NEXT_STEP:
            restarting = self._ended
            rewards[restarting], terminated[restarting], truncated[restarting] = 0.0, False, False
            self._ended = np.flatnonzero(terminated | truncated)
        elif self._autoreset is AutoresetMode.SAME_STEP and (ended := terminated | truncated).any():
            restarting = np.flatnonzero(ended)
            infos |= {"final_obs": observations, "final_info": dict(infos)}
        else:
            restarting = self._ended
        infos |= {f"_{name}": np.ones(self.num_envs, bool) for name in infos}
        if "final_obs" in infos:
            infos["_final_obs"] = infos["_final_info"] = ended
        if len(restarting):
            self._restart(restarting)
            observations = self._observe()
        return observations, rewards, terminated, truncated, infos

    def render(self) -> Any:
        """A picture of each game, from above."""
        if self.render_mode is None:
            return None
        return tuple(self._picture.of_poses(self._poses(state)) for state in self._observe())

    @functools.cached_property
    def _picture(self) -> "Picture":
        from quadgame.lab.video.picture import Picture  # matplotlib is slow to import

        return Picture(find_game(self.config.game), self.config.rules, height=360)

    def _opponent(self, game: int) -> SimulatedPlayer:
        """Red's planner for one game. It is made anew at a reset, so that a seed fixes its play too."""
        seed = [self._opponent_seed, game] if game else [self._opponent_seed]
        return SimulatedPlayer(self.config, "red", seed, self._resources)

    def _begin(self) -> None:
        """Makes all games and their opponents."""
        raise NotImplementedError

    def _restart(self, games: Indices) -> None:
        raise NotImplementedError

    def _advance(self, actions: NDArray[Any]) -> Outcomes:
        raise NotImplementedError

    def _observe(self) -> Array:
        raise NotImplementedError

    def _poses(self, state: Array) -> Mapping[str, Sequence[float]]:
        """Each body's x, y, z and yaw, by role."""
        raise NotImplementedError


class GameEnv(gymnasium.Env[Array, Any]):
    """The base of a game's single environment, which is its vector environment with one game."""

    metadata: dict[str, Any] = {"render_modes": ["rgb_array"]}  # noqa: RUF012

    def __init__(self, games: type[GameVectorEnv], config: str, opponent: str | None, **options: Any) -> None:
        self._games = games(1, config, opponent, autoreset_mode=AutoresetMode.DISABLED, **options)  # type: ignore
        self.config, self.render_mode = self._games.config, self._games.render_mode
        self.rules, self._check_action = self.config.rules, find_game(self.config.game).check_action
        self.metadata = self.metadata | {"render_fps": self._games.metadata["render_fps"]}
        self.observation_space = self._games.single_observation_space
        self.action_space = self._games.single_action_space

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        self._games.np_random = self.np_random
        return self._games.reset()[0][0], {}

    def step(self, action: Any) -> Outcome:
        states, rewards, terminated, truncated, infos = self._games._advance(
            np.array([self._check_action(action)])
        )
        info = {
            name: rows[0].item() if rows.ndim == 1 else tuple(rows[0].tolist())
            for name, rows in infos.items()
        }
        return states[0], float(rewards[0]), bool(terminated[0]), bool(truncated[0]), info

    def render(self) -> Any:
        return self.render_mode and self._games.render()[0]


for _game in installed_games():
    if _game.environment:
        _many = _game.vector_environment or None
        gymnasium.register(f"{_game.name.capitalize()}-v0", _game.environment, vector_entry_point=_many)
