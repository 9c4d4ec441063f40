"""Statistics over logged games, by planner and opponent."""

import functools
import itertools
import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from quadgame.errors import InputError
from quadgame.files import printable
from quadgame.games.api import SIDES
from quadgame.lab.compare.games import SHARES, Played, read_games, scorer
from quadgame.lab.compare.groups import group, without_version
from quadgame.lab.export.writer import csv_text
from quadgame.lab.match.intervals import Estimate, mean, paired_difference
from quadgame.lab.match.runner import Report, Table
from quadgame.lab.progress import with_progress

Estimates = dict[str, Estimate]

_SHARE_TITLES = dict(zip(SHARES, [("fallbacks", ".1%"), ("shield overrides", ".1%")], strict=True))


@dataclass
class Entrant:
    """One planner's games against one opponent, in one setup."""

    planner: str
    opponent: str
    setup: int | None  # None if all games have the same
    side: str | None  # None if the rules are the same for both sides, so that either counts
    seats: list[tuple[Played, str]] = field(default_factory=list)  # complete games, each with its side
    aborted: int = 0

    @property
    def title(self) -> str:
        side, setup = f" as {self.side}" * bool(self.side), f", setup {self.setup}" * bool(self.setup)
        return f"{self.planner}{side} against {self.opponent}{setup}"

    def counts(self) -> dict[str, object]:
        games = len({id(game) for game, _ in self.seats})  # against itself, it has two seats in each
        names = {"setup": self.setup, "planner": self.planner, "side": self.side, "opponent": self.opponent}
        return names | {"games": games, "aborted": self.aborted}

    def by_start(self, figure: str) -> dict[object, float]:
        """One sample for each start, since games from the same one are not independent."""
        values: dict[object, list[float]] = {}
        for game, side in self.seats:
            if math.isfinite(value := game.figures[side][figure]):
                values.setdefault(game.start, []).append(value)
        return {start: float(np.mean(group)) for start, group in values.items()}

    def mean(self, figure: str) -> Estimate:
        samples = list(self.by_start(figure).values())
        return mean(samples) if samples else Estimate(None)

    def share(self, figure: str) -> Estimate:
        return self.mean(figure).as_share()


def collect(paths: Sequence[Path]) -> list[Played]:
    """A folder stands for its logs."""
    logs = [log for path in paths for log in (sorted(path.glob("*.qglog")) if path.is_dir() else [path])]
    logs = list({log.resolve(): log for log in logs}.values())
    games: list[Played] = []
    for log in with_progress(logs, len(logs), "reading"):
        found = read_games(log)
        if not found or found[0].flaw:
            warnings.warn(f"{log}: {found[0].flaw if found else 'it holds no game'}", stacklevel=1)
        games += found
    if not games:
        raise InputError("there is no game to compare; name logs in which one was armed, or their folder")
    first = games[0]
    for other in games:
        if other.config.game != first.config.game:
            raise InputError(
                f"{first.log} is of {first.config.game}, but {other.log} of {other.config.game}; "
                "compare one game at a time"
            )
    return games


def report(games: list[Played]) -> Report:
    groups = group(games)
    games = groups.games
    score, entrants = scorer(games[0].config.game), _entrants(games)
    titles = score.FIGURES | _SHARE_TITLES
    results = [
        score.estimates(entrant) | {name: entrant.share(name) for name in SHARES} for entrant in entrants
    ]
    aborted = [game for game in games if game.abort]
    counts = [entrant.counts() for entrant in entrants]
    shown = [name for name in counts[0] if any(each[name] is not None for each in counts)]
    header = [
        *({"opponent": "against"}.get(name, name) for name in shown),
        *(titles[name][0] for name in results[0]),
    ]
    tables = [
        Table(
            f"Games: {len(games) - len(aborted)} complete, {len(aborted)} aborted; 95% intervals in brackets",
            header,
            [
                [
                    *("either" if each[name] is None else str(each[name]) for name in shown),
                    *_texts(result, titles),
                ]
                for each, result in zip(counts, results, strict=True)
            ],
        ),
        *groups.tables(),
    ]
    if differences := _differences(entrants, score.COMPARED):
        header = ["this", "less this", "starts", *(titles[name][0] for name in score.COMPARED)]
        rows = [[*map(str, pair.values()), *_texts(gaps, titles, "+")] for pair, gaps in differences]
        tables.append(Table("Differences, start by start", header, rows))
    if aborted:
        rows = [[printable(game.log), " ".join(game.abort.split())] for game in aborted]
        tables.append(Table("Aborted, and in no mean", ["log", "cause"], rows))
    data = {
        "complete": len(games) - len(aborted),
        "aborted": len(aborted),
        "games": [_row(game) for game in games],
        "planners": [each | _as_data(result) for each, result in zip(counts, results, strict=True)],
        "differences": [pair | _as_data(gaps) for pair, gaps in differences],
        **groups.as_data(),
    }
    return Report(data, tables, functools.partial(score.draw, [each for each in entrants if each.seats]))


def as_csv(games: list[Played]) -> bytes:
    rows = [_row(game) for game in group(games).games]
    lines = [",".join(rows[0]), *(",".join(map(_cell, row.values())) for row in rows)]
    return "".join(f"{line}\n" for line in lines).encode(errors="replace")


def _entrants(games: list[Played]) -> list[Entrant]:
    entrants: dict[tuple[str, str, int | None, str | None], Entrant] = {}
    for game in games:
        rules = game.config.rules
        even = rules.seen_by("blue") == rules.seen_by("red")
        keys = {
            side: (game.planners[side], game.planners[other], game.setup_number, None if even else side)
            for side, other in (SIDES, SIDES[::-1])
        }
        for key in dict.fromkeys(keys.values()):
            entrant = entrants.setdefault(key, Entrant(*key))
            entrant.aborted += bool(game.abort)
            entrant.seats += [(game, side) for side in SIDES if keys[side] == key and not game.abort]
    return sorted(entrants.values(), key=lambda entrant: entrant.setup or 0)


def _differences(
    entrants: list[Entrant], figures: Sequence[str]
) -> list[tuple[dict[str, object], Estimates]]:
    """Between two that met the same opponent from the same starts, or each other, under the same rules."""
    found: list[tuple[dict[str, object], Estimates]] = []
    for one, other in itertools.combinations(entrants, 2):
        if (one.setup, one.side) != (other.setup, other.side):
            continue
        names = [one.planner, one.opponent, other.opponent, other.planner]
        if one.side:  # a planner may have a model for each side, and so a version for each
            names = [without_version(name) for name in names]
        met = names[:2] == names[2:]
        gaps = {}
        for figure in figures if met or one.opponent == other.opponent else ():
            ours, theirs = one.by_start(figure), other.by_start(figure)
            if pairs := [(value, theirs[start]) for start, value in ours.items() if start in theirs]:
                gaps[figure] = paired_difference(*np.transpose(pairs))
        if gaps:
            found.append(({"of": one.title, "less": other.title, "starts": len(pairs)}, gaps))
    return found


def _texts(estimates: Estimates, titles: dict[str, tuple[str, str]], sign: str = "") -> list[str]:
    return [estimate.text(sign + titles[name][1]) for name, estimate in estimates.items()]


def _as_data(estimates: Estimates) -> dict[str, object]:
    return {name: estimate._asdict() for name, estimate in estimates.items()}


def _row(game: Played) -> dict[str, Any]:
    row: dict[str, Any] = {
        "log": printable(game.log),
        "game": game.number,
        "label": game.config.label,
        "trial": game.trial and game.trial.number,
        "start": game.trial and game.trial.start,
        "mock": game.config.mock,
        "setup": game.setup_number,
        "outcome": "aborted" if game.abort else "complete",
        "cause": game.abort,
        "seconds": game.seconds,
    }
    for side in SIDES:
        row[f"{side}_planner"] = game.planners[side]
        row |= {
            f"{side}_{name}": value if math.isfinite(value) else None
            for name, value in game.figures[side].items()
        }
    return row


def _cell(value: str | float | None) -> str:
    if isinstance(value, str):
        return csv_text(value)
    return "" if value is None else f"{value:.6g}"
