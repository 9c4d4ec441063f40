"""`match` for air hockey: goals in games, or goals conceded in the shot set."""

import dataclasses
import functools
import math
import warnings
from typing import TYPE_CHECKING, cast

import numpy as np

from quadgame.config.loading import Overrides, amend
from quadgame.errors import InputError
from quadgame.games.api import SIDES, Array
from quadgame.games.hockey.rules import HockeyRules
from quadgame.lab.hockey.compare import FIGURES, draw, estimates
from quadgame.lab.hockey.simulated_game import SHOT_SPEEDS, SHOTS_PER_BATCH, defend, least_lag_s, play
from quadgame.lab.intervals import Estimate, paired_ratio, share
from quadgame.lab.match.runner import Match, SeededGame, SimulatedScore, label_of
from quadgame.lab.results import PlannerGames, Results, ResultTable, Row, flat

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_GAME_S = 30.0
_ENOUGH_GOALS = 50
_FORMATS = FIGURES | {"share": FIGURES["goal_share"]}


def report(match: Match) -> Results:
    plant, rules = cast(HockeyRules, match.plant()), cast(HockeyRules, match.config.rules)
    if plant.lag_s < (least := min(least_lag_s(match.config), rules.lag_s)):
        warnings.warn(
            f"the gantry and the mocap lag by about {least:.3f} s themselves, so that is played rather than "
            f"--plant lag_s={plant.lag_s:g}; a `zmq` robot can have any lag",
            stacklevel=1,
        )
    return _shot_report(match, plant) if "shots" in match.options else _game_report(match, plant)


def _game_report(match: Match, plant: HockeyRules) -> Results:
    lineups = match.score(functools.partial(_score, plant, match.seconds or _GAME_S))
    for lineup in lineups:
        for side in lineup.keys() - match.config.planners.keys():
            lineup[side] = dataclasses.replace(lineup[side], planner="person")
    data, table = match.summary(lineups, _row, _FORMATS)
    note = ""
    if min(sum(each.values("goals").sum() for each in both.values()) for both in lineups) < _ENOUGH_GOALS:
        note = f"; a share of under {_ENOUGH_GOALS} goals says little"
    blues = [lineup["blue"] for lineup in lineups]
    return Results(data, [table._replace(title=table.title + note)], functools.partial(draw, blues))


def _score(plant: HockeyRules, seconds: float, game: SeededGame) -> SimulatedScore:
    figures = {side: {"goals": goals} for side, goals in zip(SIDES, play(plant, seconds, game), strict=True)}
    return SimulatedScore(game.number, seconds, figures, dict.fromkeys(SIDES, np.empty(0)))


def _row(played: PlannerGames) -> Row:
    goals, part, pace = estimates(played).values()
    return {"planner": played.planner, "goals": goals.value, "share": part, "goals_per_minute": pace}


def _shot_report(match: Match, plant: HockeyRules) -> Results:
    total, configs = match.options["shots"], list(match.configs)
    if total < 1:
        raise InputError(f"--shots must be 1 or more, not {total}")
    if "blue" not in match.config.planners:
        raise InputError("the shot set is aimed at blue's goal; give blue a planner and a robot")
    if match.seconds is not None:
        raise InputError("--seconds does not apply to --shots; leave it out")
    if all(config.planners["blue"].name != "still" for config in configs):
        configs.append(amend(match.config, Overrides({}, ["players.blue.planner={name: still}"])))
    series = dataclasses.replace(match, configs=configs, games=math.ceil(total / SHOTS_PER_BATCH))
    results = [
        [result for part in parts for result in part]
        for parts in series.play(functools.partial(defend, plant, total))
    ]
    speeds, banked = (
        np.array([getattr(shot, name) for shot, _ in results[0]]) for name in ("speed", "banked")
    )
    let_in = np.array([[conceded for _, conceded in shots] for shots in results], float)
    labels = [label_of(config.planners["blue"]) for config in configs]
    rows: list[Row] = []
    summaries = []
    for label, conceded in zip(labels, let_in, strict=True):
        count, off_walls = int(conceded.sum()), int(conceded[banked].sum())
        row = {"planner": label, "conceded": count, "direct": count - off_walls, "banked": off_walls}
        row["share"] = share(count, total)
        ratio = paired_ratio(let_in[0], conceded) if rows else Estimate(None)
        rows.append(row | {"ratio": ratio})
        summaries.append(flat(row) | {"first_over_this": ratio._asdict()})
    data = {
        "shots": total,
        "seed": match.seed,
        "blue": {"goals": 0, **summaries[0]},
        "red": {"goals": summaries[0]["conceded"]},
        "compared": summaries[1:],
    }
    formats = _FORMATS | {"planner": ("blue", ""), "ratio": (f"{labels[0]} over this", ".2f")}
    title = f"{total} shots on goal, seed {match.seed}; 95% intervals in brackets"
    table = ResultTable.of(title, rows, formats)
    return Results(data, [table], functools.partial(_draw_shots, labels, speeds, let_in))


def _draw_shots(labels: list[str], speeds: Array, let_in: Array, figure: "Figure") -> None:
    axes, edges = figure.subplots(), np.linspace(*SHOT_SPEEDS, 10)
    shots = np.maximum(np.histogram(speeds, edges)[0], 1)
    for label, conceded in zip(labels, let_in, strict=True):
        axes.stairs(100 * np.histogram(speeds, edges, weights=conceded)[0] / shots, edges, label=label)
    axes.set(xlabel="the shot's speed (m/s)", ylabel="conceded (%)")
    axes.legend()
