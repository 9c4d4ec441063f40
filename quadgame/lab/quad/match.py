"""`match` for the quadrotor game: scores, comparisons and their plot."""

import functools
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np

from quadgame.errors import InputError
from quadgame.games.api import SIDES, Array
from quadgame.games.quad.rules import QuadRules
from quadgame.lab.match.intervals import Estimate, mean, paired_difference, paired_ratio
from quadgame.lab.match.runner import Fixture, Match, Report, Table, label_of
from quadgame.lab.quad.simulated_game import Conditions, costs_and_tails, play

if TYPE_CHECKING:
    from matplotlib.figure import Figure

OPTIONS = ("start", "wind", "plant")
GAMES = 100
CURVE_POINTS = 120

_COMPARISONS = {
    "cost_difference": ("cost difference", "+.4f"),
    "cost_ratio": ("mean cost ratio", ".2f"),
    "std_ratio": ("std ratio", ".2f"),
    "tail_difference": ("tail difference", "+.1%"),
    "tail_ratio": ("tail ratio", ".1f"),
}


class Scores(NamedTuple):
    """One side's results, by game."""

    planner: str
    costs: Array
    tail_shares: Array
    curves: Array  # the stage cost over time

    def summary(self) -> dict[str, Any]:
        return {
            "planner": self.planner,
            "mean_cost": float(self.costs.mean()),
            "mean_cost_95": mean(self.costs)[1:],
            "std_cost": _deviation(self.costs),
            "tail_share": float(self.tail_shares.mean()),
            "tail_share_95": self._tail_share()[1:],
        }

    def cells(self) -> list[str]:
        deviation = f"{_deviation(self.costs):.4f}"
        return [self.planner, mean(self.costs).text(".4f"), deviation, self._tail_share().text(".1%")]

    def against(self, baseline: "Scores") -> dict[str, Estimate]:
        return {
            "cost_difference": paired_difference(self.costs, baseline.costs),
            "cost_ratio": paired_ratio(self.costs, baseline.costs),
            "std_ratio": paired_ratio(self.costs, baseline.costs, _deviation),
            "tail_difference": paired_difference(self.tail_shares, baseline.tail_shares),
            "tail_ratio": paired_ratio(self.tail_shares, baseline.tail_shares),
        }

    def _tail_share(self) -> Estimate:
        return mean(self.tail_shares).as_share()


def report(match: Match) -> Report:
    conditions = _conditions(match)
    results = match.play(functools.partial(_score, conditions))
    scores = [
        {
            side: Scores(label_of(spec), *map(np.array, zip(*(game[side] for game in games), strict=True)))
            for side, spec in config.planners.items()
        }
        for config, games in zip(match.configs, results, strict=True)
    ]
    first, blues = scores[0], [lineup["blue"] for lineup in scores]
    comparisons = [(blue, blue.against(first["blue"])) for blue in blues[1:]]
    data = {
        "games": match.games,
        "seconds": conditions.seconds,
        "seed": match.seed,
        "start": conditions.start,
        **{side: first[side].summary() for side in SIDES},
        "compared": [
            blue.summary() | {name: estimate._asdict() for name, estimate in versus.items()}
            for blue, versus in comparisons
        ],
    }
    tables = [
        Table(
            f"{match.games} games of {conditions.seconds:g} s, {conditions.start} start, seed {match.seed}; "
            "95% intervals in brackets",
            ["side", "planner", "mean cost", "std", "on the tail"],
            [[side, *lineup[side].cells()] for lineup in scores for side in SIDES],
        )
    ]
    if comparisons:
        header = ["blue", *(title for title, _ in _COMPARISONS.values())]
        rows = [
            [blue.planner, *(versus[name].text(style) for name, (_, style) in _COMPARISONS.items())]
            for blue, versus in comparisons
        ]
        tables.append(Table(f"Compared with {blues[0].planner}, game by game", header, rows))
    return Report(data, tables, functools.partial(draw_costs, blues, conditions.seconds))


def _conditions(match: Match) -> Conditions:
    rules, plant = cast(QuadRules, match.config.rules), cast(QuadRules, match.plant())
    start, wind = match.options.get("start", "random"), match.options.get("wind", (0.0, 0.0))
    if not np.isfinite(wind).all():
        raise InputError("--wind takes two finite numbers, in m/s^2")
    return Conditions(plant, start, match.seconds or rules.game_s, wind)


def _score(conditions: Conditions, fixture: Fixture) -> dict[str, tuple[float, float, Array]]:
    states, scores = play(conditions, fixture), {}
    for side in SIDES:
        costs, tails = costs_and_tails(states, conditions.plant, side)
        curve = np.array([part.mean() for part in np.array_split(costs, min(CURVE_POINTS, len(costs)))])
        scores[side] = float(costs.mean()), float(tails.mean()), curve
    return scores


def _deviation(costs: Array) -> float:
    return float(costs.std(ddof=1)) if len(costs) > 1 else 0.0


def draw_costs(blues: list[Scores], seconds: float, figure: "Figure") -> None:
    over_time, by_game = figure.subplots(1, 2)
    edges = np.histogram_bin_edges([blue.costs for blue in blues], bins=40).tolist()
    for blue in blues:
        times = np.linspace(0, seconds, blue.curves.shape[1] + 1)[1:]
        over_time.plot(times, blue.curves.mean(axis=0), label=blue.planner)
        over_time.fill_between(times, *np.quantile(blue.curves, [0.1, 0.9], axis=0), alpha=0.2)
        by_game.hist(blue.costs, edges, alpha=0.6)
    over_time.set(xlabel="time (s)", ylabel="blue's stage cost", title="Mean, and the middle 80% of games")
    by_game.set(xlabel="a game's mean cost", ylabel="games")
    over_time.legend()
