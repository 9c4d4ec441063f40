"""`compare` for air hockey."""

import math
from typing import TYPE_CHECKING, cast

import numpy as np

from quadgame.games.api import SIDES, Array, Rules
from quadgame.games.hockey.rules import HockeyRules
from quadgame.lab.frames.table import Columns
from quadgame.lab.hockey.match import draw_games
from quadgame.lab.match.intervals import Estimate, rate, share

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from quadgame.lab.compare.games import Played
    from quadgame.lab.compare.statistics import Entrant

FIGURES = {  # with title and format
    "goals": ("goals", ".0f"),
    "goal_share": ("share", ".1%"),
    "goals_per_minute": ("goals a minute", ".2f"),
    "conceded_per_minute": ("conceded a minute", ".2f"),
}
COMPARED = ("goals_per_minute", "conceded_per_minute")
CURVE = "goals"

_OTHER = dict([SIDES, SIDES[::-1]])


def figures(frames: Columns, side: str, seconds: float) -> dict[str, float]:
    goals, conceded = (float(frames[f"{scorer}_goals"][-1]) for scorer in (side, _OTHER[side]))
    return {
        "goals": goals,
        "goal_share": goals / (goals + conceded) if goals + conceded else math.nan,
        "goals_per_minute": 60 * goals / seconds,
        "conceded_per_minute": 60 * conceded / seconds,
    }


def is_won(rules: Rules, figures: dict[str, dict[str, float]]) -> bool:
    return any(each["goals"] >= (cast(HockeyRules, rules).first_to or math.inf) for each in figures.values())


def estimates(entrant: "Entrant") -> dict[str, Estimate]:
    """Goals are pooled, as in `match`: a mean over a few goalless games would look certain."""
    goals = int(sum(game.figures[side]["goals"] for game, side in entrant.seats))
    conceded = int(sum(game.figures[_OTHER[side]]["goals"] for game, side in entrant.seats))
    minutes = sum(game.seconds for game, _ in entrant.seats) / 60
    return {
        "goals": Estimate(goals),
        "goal_share": share(goals, goals + conceded),
        "goals_per_minute": rate(goals, minutes) if minutes else Estimate(None),
    }


def draw(entrants: list["Entrant"], figure: "Figure") -> None:
    """Each one's games end to end, second by second. An opponent's lines would repeat them."""
    shown = {(frozenset((each.planner, each.opponent)), each.setup): each for each in reversed(entrants)}
    goals = [
        np.vstack([_by_second(game, side) for game, side in entrant.seats]) for entrant in shown.values()
    ]
    labels = [entrant.title for entrant in shown.values()]
    draw_games(labels, cast(Array, goals), 1.0, figure)


def _by_second(game: "Played", side: str) -> Array:
    """Goals for and against. The last second takes any correction made after play."""
    sides = side, _OTHER[side]
    rows = np.linspace(0, len(game.curves[side]) - 1, max(round(game.seconds), 1) + 1)[1:-1].astype(int)
    totals = [[*game.curves[each][rows], game.figures[each]["goals"]] for each in sides]
    return np.diff(totals, prepend=0).T
