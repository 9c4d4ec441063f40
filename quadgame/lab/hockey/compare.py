"""How air hockey is scored and plotted, in `compare` and in `match`."""

import math
from typing import TYPE_CHECKING, cast

import numpy as np

from quadgame.games.api import SIDES, Array, Rules
from quadgame.games.hockey.rules import HockeyRules
from quadgame.lab.figures import add_legend, line_style
from quadgame.lab.intervals import Estimate, rate, share
from quadgame.lab.results import PlannerGames, ScoredGame

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FIGURES = {  # with title and format
    "goals": ("goals", ".0f"),
    "goal_share": ("share", ".1%"),
    "goals_per_minute": ("goals a minute", ".2f"),
    "conceded_per_minute": ("conceded a minute", ".2f"),
}
COMPARED = ("goals_per_minute", "conceded_per_minute")
CURVE = "goals"

_OTHER = dict([SIDES, SIDES[::-1]])


def figures(frames: dict[str, Array], side: str, seconds: float) -> dict[str, float]:
    goals, conceded = (float(frames[f"{scorer}_goals"][-1]) for scorer in (side, _OTHER[side]))
    return {
        "goals": goals,
        "goal_share": goals / (goals + conceded) if goals + conceded else math.nan,
        "goals_per_minute": 60 * goals / seconds,
        "conceded_per_minute": 60 * conceded / seconds,
    }


def is_won(rules: Rules, figures: dict[str, dict[str, float]]) -> bool:
    return any(each["goals"] >= (cast(HockeyRules, rules).first_to or math.inf) for each in figures.values())


def estimates(played: PlannerGames) -> dict[str, Estimate]:
    """Goals are pooled, since a mean over a few goalless games would look certain."""
    goals = int(played.values("goals").sum())
    conceded = int(sum(game.figures[_OTHER[side]]["goals"] for game, side in played.games))
    minutes = sum(game.seconds for game, _ in played.games) / 60
    return {
        "goals": Estimate(goals),
        "goal_share": share(goals, goals + conceded),
        "goals_per_minute": rate(goals, minutes) if minutes else Estimate(None),
    }


def draw(planners: list[PlannerGames], figure: "Figure") -> None:
    """Plots each planner's goals for and against. Its opponent is left out, as it would repeat the lines."""
    scored, conceded = figure.subplots(1, 2, sharey=True)
    shown: dict[object, PlannerGames] = {}
    for each in planners:
        shown.setdefault((frozenset((each.planner, each.opponent)), each.setup), each)
    lines = {}
    for number, played in enumerate(shown.values()):
        (lines[played.title],) = scored.plot(*_running_total(played.games), **line_style(number))
        theirs = [(game, _OTHER[side]) for game, side in played.games]
        conceded.plot(*_running_total(theirs), **line_style(number))
    scored.set(xlabel="minutes played", ylabel="goals", title="Scored")
    conceded.set(xlabel="minutes played", title="Conceded")
    scored.locator_params("y", integer=True)
    add_legend(figure, lines, 3.0)


def _running_total(games: list[tuple[ScoredGame, str]]) -> tuple[list[float], list[float]]:
    """Minutes and goals, with the games end to end. A game's last point has any correction after play."""
    minutes, goals = [0.0], [0.0]
    for game, side in games:
        curve = game.curves[side]
        points = [*curve[:: max(round(len(curve) / game.seconds), 1)], game.figures[side]["goals"]]
        minutes += (minutes[-1] + np.linspace(0, game.seconds / 60, len(points) + 1)[1:]).tolist()
        goals += np.add(goals[-1], points).tolist()
    return minutes, goals
