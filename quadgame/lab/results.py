"""What `match` and `compare` share: a planner's scored games, and the tables that report on them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from quadgame.games.api import Array
from quadgame.lab.figures import Drawing
from quadgame.lab.intervals import Estimate, mean

Row = Mapping[str, object]  # text, numbers and estimates, by their names in the JSON output
Formats = Mapping[str, tuple[str, str]]  # a column's title and number format, by name


class ScoredGame(Protocol):
    """A simulated or a logged game."""

    @property
    def start(self) -> object:
        """Games that share it are not independent."""

    @property
    def seconds(self) -> float: ...

    @property
    def figures(self) -> Mapping[str, Mapping[str, float]]:
        """By side and name; NaN where there is none."""

    @property
    def curves(self) -> Mapping[str, Array]:
        """By side: the quantity that is plotted, at even steps through the game."""


@dataclass
class PlannerGames:
    """One planner's games against one opponent, in one setup."""

    planner: str
    opponent: str = ""
    setup: int | None = None  # None if all games have the same
    side: str | None = None  # None if the rules are the same for both sides, so that either counts
    games: list[tuple[ScoredGame, str]] = field(default_factory=list)  # complete ones, each with its side
    aborted: int = 0

    @property
    def title(self) -> str:
        side, setup = f" as {self.side}" * bool(self.side), f", setup {self.setup}" * bool(self.setup)
        return f"{self.planner}{side} against {self.opponent}{setup}" if self.opponent else self.planner

    def values(self, figure: str) -> Array:
        return np.array([game.figures[side][figure] for game, side in self.games])

    def by_start(self, figure: str) -> dict[object, float]:
        """One sample for each start, since games from the same one are not independent."""
        values: dict[object, list[float]] = {}
        for game, side in self.games:
            if math.isfinite(value := game.figures[side][figure]):
                values.setdefault(game.start, []).append(value)
        return {start: float(np.mean(group)) for start, group in values.items()}

    def mean(self, figure: str) -> Estimate:
        return mean(list(self.by_start(figure).values()))


class ResultTable(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    @classmethod
    def of(cls, title: str, rows: Sequence[Row], formats: Formats) -> Self:
        """A column for each name in the rows. One that `formats` lacks is titled by its name."""
        columns = {name: formats.get(name, (name, "")) for row in rows for name in row}
        cells = [
            [format(row.get(name, Estimate(None)), style) for name, (_, style) in columns.items()]
            for row in rows
        ]
        return cls(title, [heading for heading, _ in columns.values()], cells)


class Results(NamedTuple):
    data: dict[str, Any]  # for --json
    tables: Sequence[ResultTable]
    draw: Drawing  # for --plot


def nested(row: Row) -> dict[str, Any]:
    """For JSON, with each estimate as an object."""
    return {name: value._asdict() if isinstance(value, Estimate) else value for name, value in row.items()}


def flat(row: Row) -> dict[str, Any]:
    """For JSON, with each estimate as a number, and its interval under NAME_95."""
    data: dict[str, Any] = {}
    for name, value in row.items():
        data |= {name: value.value, f"{name}_95": value[1:]} if isinstance(value, Estimate) else {name: value}
    return data
