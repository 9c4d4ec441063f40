"""How the quadrotor game is scored and plotted, in `compare` and in `match`."""

import math
from typing import TYPE_CHECKING

import numpy as np

from quadgame.games.api import Array, Rules
from quadgame.lab.intervals import Estimate, median, share
from quadgame.lab.results import PlannerGames

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FIGURES = {  # with title and format
    "mean_cost": ("mean cost", ".4f"),
    "tail_share": ("on the tail", ".1%"),
    "won": ("won", ".1%"),
    "capture_s": ("time to capture (s)", ".1f"),
}
COMPARED = ("mean_cost", "tail_share", "won")
CURVE = "cost"  # the column that `draw` needs
CURVE_POINTS = 120


def figures(frames: dict[str, Array], side: str, seconds: float) -> dict[str, float]:
    """`won` needs a capture rule, and `capture_s` a capture by this side."""
    last = {
        name: float(column[-1])
        for name in (*COMPARED, "captured")
        if (column := frames.get(f"{side}_{name}")) is not None
    }
    captured = last.pop("captured", 0)
    return last | {"capture_s": seconds if captured else math.nan}


def is_won(rules: Rules, figures: dict[str, dict[str, float]]) -> bool:
    return any(each["won"] > 0 for each in figures.values())


def estimates(played: PlannerGames) -> dict[str, Estimate]:
    """With a capture rule, they include the share of games won, and the median time of its captures."""
    found = {"mean_cost": played.mean("mean_cost"), "tail_share": played.mean("tail_share").as_share()}
    if any(math.isfinite(game.figures[side].get("won", math.nan)) for game, side in played.games):
        found["won"] = share(int(played.values("won").sum()), len(played.games))
        found["capture_s"] = median(list(played.by_start("capture_s").values()))
    return found


def draw(planners: list[PlannerGames], figure: "Figure") -> None:
    """Plots the stage cost up to the end of the shortest game, and a histogram of the games' mean costs."""
    over_time, by_game = figure.subplots(1, 2)
    planners = [played for played in planners if np.isfinite(played.values("mean_cost")).all()]
    if not planners:  # a user's cost function failed
        return
    seconds = min(game.seconds for played in planners for game, _ in played.games)
    times = np.linspace(0, seconds, CURVE_POINTS + 1)[1:]
    edges = np.histogram_bin_edges(np.concatenate([played.values("mean_cost") for played in planners]), 40)
    for played in planners:
        curves = [_resampled(game.curves[side], times / game.seconds) for game, side in played.games]
        over_time.plot(times, np.mean(curves, axis=0), label=played.title)
        over_time.fill_between(times, *np.quantile(curves, [0.1, 0.9], axis=0), alpha=0.2)
        by_game.hist(played.values("mean_cost"), edges.tolist(), alpha=0.6)
    over_time.set(xlabel="time (s)", ylabel="stage cost", title="Mean, and the middle 80% of games")
    by_game.set(xlabel="a game's mean cost", ylabel="games")
    over_time.legend()


def _resampled(costs: Array, shares: Array) -> Array:
    """The costs at these shares of a game's length, bridging frames in which a drone was hidden."""
    (seen,) = np.nonzero(np.isfinite(costs))
    points: Array = np.interp(shares * len(costs), seen + 1, costs[seen])
    return points
