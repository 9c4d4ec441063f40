"""`match` for the quadrotor game."""

import dataclasses
import functools
import math
from typing import cast

import numpy as np

from quadgame.errors import InputError
from quadgame.games.api import SIDES, Array
from quadgame.games.quad.cost import tails
from quadgame.games.quad.dynamics import swapped
from quadgame.games.quad.rules import QuadRules
from quadgame.lab.intervals import Estimate, paired_difference, paired_ratio
from quadgame.lab.match.runner import Match, SeededGame, SimulatedScore
from quadgame.lab.quad.compare import CURVE_POINTS, FIGURES, draw, estimates
from quadgame.lab.quad.simulated_game import Conditions, made_abstract, play
from quadgame.lab.results import PlannerGames, Results, ResultTable, Row, flat, nested
from quadgame.planners.quad.own_cost import find_cost

_FORMATS = FIGURES | {
    "std_cost": ("std", ".4f"),
    "cost_difference": ("cost difference", "+.4f"),
    "cost_ratio": ("mean cost ratio", ".2f"),
    "std_ratio": ("std ratio", ".2f"),
    "tail_difference": ("tail difference", "+.1%"),
    "tail_ratio": ("tail ratio", ".1f"),
    "win_difference": ("win rate difference", "+.1%"),
    "length_ratio": ("median length ratio", ".2f"),
}


def report(match: Match) -> Results:
    configs = [*map(made_abstract, match.configs)] if match.options.get("abstract") else match.configs
    seconds = match.seconds or cast(QuadRules, match.config.rules).game_s
    match = dataclasses.replace(match, configs=configs, seconds=seconds)
    plant = cast(QuadRules, match.plant())
    start, wind = match.options.get("start", "random"), match.options.get("wind", (0.0, 0.0))
    if not np.isfinite(wind).all():
        raise InputError("--wind takes two finite numbers, in m/s^2")
    lineups = match.score(functools.partial(_score, Conditions(plant, start, seconds, wind)))
    game = "the abstract game" if plant.abstract else "with shield and lag"
    data, table = match.summary(lineups, _row, _FORMATS, f"{game}, {start} start, ")
    first, *others = blues = [lineup["blue"] for lineup in lineups]
    gaps = [(other, _against(other, first, plant)) for other in others]
    compared = [flat(_row(other)) | nested(gap) for other, gap in gaps]
    data |= {"start": start, "abstract": plant.abstract, "compared": compared}
    tables = [table]
    if rows := [{"blue": other.planner, **gap} for other, gap in gaps]:
        tables.append(ResultTable.of(f"Compared with {first.planner}, game by game", rows, _FORMATS))
    return Results(data, tables, functools.partial(draw, blues))


def _score(conditions: Conditions, game: SeededGame) -> SimulatedScore:
    played = play(conditions, game)
    score = SimulatedScore(game.number, played.seconds, {}, {})
    for player, side in enumerate(SIDES):
        seen = swapped(played.states[1:]) if player else played.states[1:]
        costs = find_cost(conditions.plant.seen_by(side), game.config.folder)(seen)
        score.figures[side] = {"mean_cost": float(costs.mean()), "tail_share": float(tails(seen).mean())}
        if conditions.plant.capture:
            won = played.winner == player
            capture_s = played.seconds if won and played.captured else math.nan
            score.figures[side] |= {"won": float(won), "capture_s": capture_s}
        parts = np.array_split(costs, min(CURVE_POINTS, len(costs)))
        score.curves[side] = np.array([part.mean() for part in parts])
    return score


def _row(played: PlannerGames) -> Row:
    figures, deviation = estimates(played), _deviation(played.values("mean_cost"))
    return {"planner": played.planner, "mean_cost": figures["mean_cost"], "std_cost": deviation, **figures}


def _against(played: PlannerGames, baseline: PlannerGames, rules: QuadRules) -> dict[str, Estimate]:
    if rules.capture:
        lengths = (np.array([game.seconds for game, _ in each.games]) for each in (played, baseline))
        return {
            "win_difference": paired_difference(played.values("won"), baseline.values("won")),
            "length_ratio": paired_ratio(next(lengths), next(lengths), _median),
            "cost_difference": paired_difference(played.values("mean_cost"), baseline.values("mean_cost")),
        }
    costs, shares = ((played.values(name), baseline.values(name)) for name in ("mean_cost", "tail_share"))
    return {
        "cost_difference": paired_difference(*costs),
        "cost_ratio": paired_ratio(*costs),
        "std_ratio": paired_ratio(*costs, _deviation),
        "tail_difference": paired_difference(*shares),
        "tail_ratio": paired_ratio(*shares),
    }


def _deviation(costs: Array) -> float:
    return float(costs.std(ddof=1)) if len(costs) > 1 else 0.0


def _median(values: Array) -> float:
    return float(np.median(values))
