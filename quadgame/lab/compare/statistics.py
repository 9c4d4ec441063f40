"""Statistics over logged games, by planner and opponent."""

import functools
import itertools
import math
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from quadgame.errors import InputError
from quadgame.files import printable
from quadgame.games.api import SIDES
from quadgame.lab.compare.games import SHARES, Played, read_games, scorer
from quadgame.lab.compare.groups import group, without_version
from quadgame.lab.export.writer import csv_text
from quadgame.lab.intervals import paired_difference
from quadgame.lab.progress import with_progress
from quadgame.lab.results import PlannerGames, Results, ResultTable, Row, nested

_FORMATS = dict(zip(SHARES, [("fallbacks", ".1%"), ("shield overrides", ".1%")], strict=True))
_FORMATS |= {"opponent": ("against", ""), "of": ("this", ""), "less": ("less this", "")}


def collect(paths: Sequence[Path]) -> list[Played]:
    """Reads the games in these logs and folders of logs."""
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


def report(games: list[Played]) -> Results:
    groups = group(games)
    games, aborted = groups.games, [game for game in groups.games if game.abort]
    score, planners = scorer(games[0].config.game), _by_planner(games)
    rows = [
        _counts(played) | score.estimates(played) | {name: played.mean(name).as_share() for name in SHARES}
        for played in planners
    ]
    shown = dict.fromkeys(name for row in sorted(rows, key=len, reverse=True) for name in row)
    unused = {name for name in shown if all(row.get(name) is None for row in rows)}
    tables = [
        ResultTable.of(
            f"Games: {len(games) - len(aborted)} complete, {len(aborted)} aborted; 95% intervals in brackets",
            [
                {
                    name: "either" if row[name] is None else row[name]
                    for name in shown
                    if name in row.keys() - unused
                }
                for row in rows
            ],
            _FORMATS | score.FIGURES,
        ),
        *groups.tables(),
    ]
    if differences := _differences(planners, score.COMPARED):
        signed = {name: (title, f"+{style}") for name, (title, style) in score.FIGURES.items()}
        tables.append(ResultTable.of("Differences, start by start", differences, _FORMATS | signed))
    if causes := [[printable(game.log), " ".join(game.abort.split())] for game in aborted]:
        tables.append(ResultTable("Aborted, and in no mean", ["log", "cause"], causes))
    data = {
        "complete": len(games) - len(aborted),
        "aborted": len(aborted),
        "games": [_row(game) for game in games],
        "planners": list(map(nested, rows)),
        "differences": list(map(nested, differences)),
        **groups.as_data(),
    }
    return Results(data, tables, functools.partial(score.draw, [each for each in planners if each.games]))


def as_csv(games: list[Played]) -> bytes:
    rows = [_row(game) for game in group(games).games]
    lines = [",".join(rows[0]), *(",".join(map(_cell, row.values())) for row in rows)]
    return "".join(f"{line}\n" for line in lines).encode(errors="replace")


def _by_planner(games: list[Played]) -> list[PlannerGames]:
    planners: dict[tuple[str, str, int | None, str | None], PlannerGames] = {}
    for game in games:
        rules = game.config.rules
        even = rules.seen_by("blue") == rules.seen_by("red")
        keys = {
            side: (game.planners[side], game.planners[other], game.setup_number, None if even else side)
            for side, other in (SIDES, SIDES[::-1])
        }
        for key in dict.fromkeys(keys.values()):
            played = planners.setdefault(key, PlannerGames(*key))
            played.aborted += bool(game.abort)
            played.games += [(game, side) for side in SIDES if keys[side] == key and not game.abort]
    return sorted(planners.values(), key=lambda played: played.setup or 0)


def _differences(planners: list[PlannerGames], figures: Sequence[str]) -> list[Row]:
    """Compares planners that met each other, or one opponent, from the same starts and in one setup."""
    found: list[Row] = []
    for one, other in itertools.combinations(planners, 2):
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
            found.append({"of": one.title, "less": other.title, "starts": len(pairs), **gaps})
    return found


def _counts(played: PlannerGames) -> dict[str, object]:
    games = len({id(game) for game, _ in played.games})  # against itself, it plays both sides of each
    names = {
        "setup": played.setup,
        "planner": played.planner,
        "side": played.side,
        "opponent": played.opponent,
    }
    return names | {"games": games, "aborted": played.aborted}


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
