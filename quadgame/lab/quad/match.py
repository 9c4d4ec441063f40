"""`match` for the quadrotor game."""

import functools
from typing import cast

import numpy as np

from quadgame.errors import InputError
from quadgame.games.api import SIDES, Array
from quadgame.games.quad.rules import QuadRules
from quadgame.lab.intervals import Estimate, paired_difference, paired_ratio
from quadgame.lab.match.runner import Match, SeededGame, SimulatedScore
from quadgame.lab.quad.compare import CURVE_POINTS, FIGURES, draw, estimates
from quadgame.lab.quad.simulated_game import Conditions, costs_and_tails, play
from quadgame.lab.results import PlannerGames, Results, ResultTable, Row, flat, nested

_FORMATS = FIGURES | {
    "std_cost": ("std", ".4f"),
    "cost_difference": ("cost difference", "+.4f"),
    "cost_ratio": ("mean cost ratio", ".2f"),
    "std_ratio": ("std ratio", ".2f"),
    "tail_difference": ("tail difference", "+.1%"),
    "tail_ratio": ("tail ratio", ".1f"),
}


def report(match: Match) -> Results:
    rules, plant = cast(QuadRules, match.config.rules), cast(QuadRules, match.plant())
    start, wind = match.options.get("start", "random"), match.options.get("wind", (0.0, 0.0))
    if not np.isfinite(wind).all():
        raise InputError("--wind takes two finite numbers, in m/s^2")
    seconds = match.seconds or rules.game_s
    lineups = match.score(functools.partial(_score, Conditions(plant, start, seconds, wind)))
    data, table = match.summary(lineups, _row, _FORMATS, f"{start} start, ")
    first, *others = blues = [lineup["blue"] for lineup in lineups]
    gaps = [(other, _against(other, first)) for other in others]
    data |= {"start": start, "compared": [flat(_row(other)) | nested(gap) for other, gap in gaps]}
    tables = [table]
    if rows := [{"blue": other.planner, **gap} for other, gap in gaps]:
        tables.append(ResultTable.of(f"Compared with {first.planner}, game by game", rows, _FORMATS))
    return Results(data, tables, functools.partial(draw, blues))


def _score(conditions: Conditions, game: SeededGame) -> SimulatedScore:
    states, score = play(conditions, game), SimulatedScore(game.number, conditions.seconds, {}, {})
    for side in SIDES:
        costs, tails = costs_and_tails(states, conditions.plant, side)
        score.figures[side] = {"mean_cost": float(costs.mean()), "tail_share": float(tails.mean())}
        parts = np.array_split(costs, min(CURVE_POINTS, len(costs)))
        score.curves[side] = np.array([part.mean() for part in parts])
    return score


def _row(played: PlannerGames) -> Row:
    cost, tail = estimates(played).values()
    deviation = _deviation(played.values("mean_cost"))
    return {"planner": played.planner, "mean_cost": cost, "std_cost": deviation, "tail_share": tail}


def _against(played: PlannerGames, baseline: PlannerGames) -> dict[str, Estimate]:
    costs, tails = ((played.values(name), baseline.values(name)) for name in FIGURES)
    return {
        "cost_difference": paired_difference(*costs),
        "cost_ratio": paired_ratio(*costs),
        "std_ratio": paired_ratio(*costs, _deviation),
        "tail_difference": paired_difference(*tails),
        "tail_ratio": paired_ratio(*tails),
    }


def _deviation(costs: Array) -> float:
    return float(costs.std(ddof=1)) if len(costs) > 1 else 0.0
