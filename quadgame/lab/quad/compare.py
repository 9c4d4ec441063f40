"""How the quadrotor game is scored and plotted, in `compare` and in `match`."""

import math
from typing import TYPE_CHECKING

import numpy as np

from quadgame.games.api import Array, Rules
from quadgame.lab.figures import add_legend, as_label, line_style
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
    """Plots the stage cost up to the end of the shortest game, and below it each planner's games in a row."""
    planners = [played for played in planners if np.isfinite(played.values("mean_cost")).all()]
    if not planners:  # a user's cost function failed
        return
    heights = (2.6, 0.7 + 0.42 * len(planners))  # inches
    parts = figure.subfigures(2, 1, squeeze=False, height_ratios=heights)
    over_time, by_game = (part.subplots() for part in parts.flat)
    seconds = min(game.seconds for played in planners for game, _ in played.games)
    times = np.linspace(0, seconds, CURVE_POINTS + 1)[1:]
    banded, lines = len(planners) <= 2, {}  # more bands would hide each other
    for row, played in enumerate(planners):
        curves = [_resampled(game.curves[side], times / game.seconds) for game, side in played.games]
        style, costs = line_style(row), played.values("mean_cost")
        (lines[played.title],) = over_time.plot(times, np.mean(curves, axis=0), **style)
        if banded:
            low, high = np.quantile(curves, [0.1, 0.9], axis=0)
            over_time.fill_between(times, low, high, color=style["color"], alpha=0.15, linewidth=0)
        spread = 0.4 * ((np.arange(len(costs)) * 0.618 + 0.5) % 1 - 0.5)  # so that equal games stay apart
        by_game.scatter(costs, row + spread, s=10, color=style["color"], alpha=0.6, linewidths=0)
        mean, low, high = played.mean("mean_cost")
        by_game.plot([low, high], [row, row], "k-", [mean], [row], "kD", markersize=4)
    title = "Stage cost: the mean" + ", and the middle 80% of games" * banded
    over_time.set(xlabel="time (s)", ylabel="cost (lower is better)", title=title, xlim=(0, seconds))
    by_game.set_yticks(range(len(planners)), [as_label(played.title, 36) for played in planners])
    title = "Each game, and the mean with its 95% interval"
    by_game.set(xlabel="mean cost", ylim=(len(planners) - 0.5, -0.5), title=title)
    add_legend(figure, lines, sum(heights))


def _resampled(costs: Array, shares: Array) -> Array:
    """The costs at these shares of a game's length, bridging frames in which a drone was hidden."""
    (seen,) = np.nonzero(np.isfinite(costs))
    points: Array = np.interp(shares * len(costs), seen + 1, costs[seen])
    return points
