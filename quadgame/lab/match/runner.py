"""What every game's `match` shares: seeds, players, and many games at once."""

import contextlib
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import joblib
import numpy as np

from quadgame.config.loading import Overrides, amend
from quadgame.config.schema import Config
from quadgame.errors import InputError
from quadgame.games.api import SIDES, Action, Array, Rules
from quadgame.lab.progress import with_progress
from quadgame.lab.results import Formats, PlannerGames, ResultTable, Row, flat
from quadgame.planners.budget import Budget
from quadgame.planners.player import PlannerSpec, Player
from quadgame.planners.resources import Resources
from quadgame.plugins import find_game

Result = TypeVar("Result")

_MATCH_STREAM = 1  # part of every seed; training uses other values, so that it sees other games


class SimulatedScore(NamedTuple):
    """A simulated game's result. `ScoredGame` describes the fields."""

    start: int
    seconds: float
    figures: dict[str, dict[str, float]]
    curves: dict[str, Array]


class SimulatedPlayer:
    """A planner that gets exactly its work cap. Its failure ends the match: there is no fallback here."""

    def __init__(self, config: Config, side: str, seed: list[int], resources: Resources) -> None:
        spec = config.planners[side]
        self._name = f"{side}'s planner {spec.name}"
        try:
            self.player = Player(
                find_game(config.game), config.rules, side, spec, seed, config.folder, resources
            )
        except Exception as error:
            raise self._failure(error) from error

    def decide(self, state: Array, executed: Action | None, dt: float) -> Action:
        try:
            return self.player.decide(state, executed, dt, Budget(self.player.work_cap))
        except Exception as error:
            raise self._failure(error) from error

    def _failure(self, error: Exception) -> InputError:
        reason = error if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        return InputError(f"{self._name} failed: {reason}")


@dataclass(frozen=True)
class SeededGame:
    """One game. All its randomness comes from the match's seed and its own number."""

    config: Config
    seed: int
    number: int
    stream: int = _MATCH_STREAM
    resources: Resources = field(default_factory=Resources)

    def rng(self, purpose: int = 0) -> np.random.Generator:
        """Returns a generator for the simulation, which is the same whoever plays."""
        return np.random.default_rng([self.seed, self.stream, self.number, len(SIDES) + purpose])

    def player(self, side: str) -> SimulatedPlayer:
        """Builds a new planner, so that no game depends on which came before it in its worker."""
        seed = [self.seed, self.stream, self.number, SIDES.index(side)]
        return SimulatedPlayer(self.config, side, seed, self.resources)


@dataclass(frozen=True)
class Match:
    configs: Sequence[Config]  # the one asked for, then one for each further planner in blue's place
    games: int
    seconds: float | None = None  # None: the game's own length
    seed: int = 0
    workers: int = -1  # one for each core
    options: Mapping[str, Any] = field(default_factory=dict)  # the game's own flags, where given

    @property
    def config(self) -> Config:
        return self.configs[0]

    def plant(self) -> Rules:
        """The rules that the simulation follows: with `--plant`, not those that the planners are told."""
        changes = [f"rules.{change}" for change in self.options.get("plant", ())]
        return (amend(self.config, Overrides({}, changes)) if changes else self.config).rules

    def play(self, game: Callable[[SeededGame], Result]) -> list[list[Result]]:
        """Runs `game` in worker processes, and returns the results by configuration and game."""
        games = [
            SeededGame(config, self.seed, number) for config in self.configs for number in range(self.games)
        ]
        with contextlib.redirect_stdout(sys.stderr):
            for first in games[:: self.games]:  # a planner that cannot load fails here, only once
                for side in first.config.planners:
                    first.player(side)
        parallel = joblib.Parallel(min(self.workers, len(games)), return_as="generator")
        played = parallel(joblib.delayed(quietly)(game, each) for each in games)
        results = list(with_progress(played, len(games), "playing"))
        return [results[start : start + self.games] for start in range(0, len(results), self.games)]

    def score(self, game: Callable[[SeededGame], SimulatedScore]) -> list[dict[str, PlannerGames]]:
        """Plays, and returns each configuration's games by side."""
        lineups = []
        for config, scores in zip(self.configs, self.play(game), strict=True):
            labels = dict.fromkeys(SIDES, "(none)") | {
                side: label_of(spec) for side, spec in config.planners.items()
            }
            lineups.append(
                {
                    side: PlannerGames(labels[side], games=[(score, side) for score in scores])
                    for side in SIDES
                }
            )
        return lineups

    def summary(
        self,
        lineups: list[dict[str, PlannerGames]],
        row_of: Callable[[PlannerGames], Row],
        formats: Formats,
        conditions: str = "",
    ) -> tuple[dict[str, Any], ResultTable]:
        """Returns the JSON and the table, with a row for each side of each configuration."""
        seconds = self.seconds or lineups[0]["blue"].games[0][0].seconds
        rows = [{side: row_of(played) for side, played in lineup.items()} for lineup in lineups]
        first, *compared = ({side: flat(row) for side, row in lineup.items()} for lineup in rows)
        data = {"games": self.games, "seconds": seconds, "seed": self.seed, **first, "compared": compared}
        title = (
            f"{self.games} games of {seconds:g} s, {conditions}seed {self.seed}; 95% intervals in brackets"
        )
        listed = [{"side": side, **row} for lineup in rows for side, row in lineup.items()]
        return data, ResultTable.of(title, listed, formats)


def quietly(work: Callable[..., Result], *arguments: Any) -> Result:
    """Calls `work` with its prints sent to stderr, and without the warnings that were already given."""
    with (
        contextlib.redirect_stdout(sys.stderr),
        warnings.catch_warnings(action="ignore", category=UserWarning),
    ):
        return work(*arguments)


def label_of(spec: PlannerSpec) -> str:
    options = spec.model_dump(exclude={"name"}, exclude_none=True)
    name = spec.name.rpartition("/")[2]
    return f"{name} ({', '.join(f'{key}={value}' for key, value in options.items())})" if options else name
