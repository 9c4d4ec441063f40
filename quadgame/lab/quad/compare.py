"""`compare` for the quadrotor game."""

from typing import TYPE_CHECKING

import numpy as np

from quadgame.games.api import Array, Rules
from quadgame.lab.frames.table import Columns
from quadgame.lab.match.intervals import Estimate
from quadgame.lab.quad.match import CURVE_POINTS, Scores, draw_costs

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from quadgame.lab.compare.statistics import Entrant

FIGURES = {"mean_cost": ("mean cost", ".4f"), "tail_share": ("on the tail", ".1%")}  # with title and format
COMPARED = tuple(FIGURES)
CURVE = "cost"  # the column that `draw` needs


def figures(frames: Columns, side: str, seconds: float) -> dict[str, float]:
    return {name: float(frames[f"{side}_{name}"][-1]) for name in FIGURES}


def is_won(rules: Rules, figures: dict[str, dict[str, float]]) -> bool:
    return False


def estimates(entrant: "Entrant") -> dict[str, Estimate]:
    return {"mean_cost": entrant.mean("mean_cost"), "tail_share": entrant.share("tail_share")}


def draw(entrants: list["Entrant"], figure: "Figure") -> None:
    """Over time, as far as the shortest game goes."""
    seconds, scores = min(game.seconds for entrant in entrants for game, _ in entrant.seats), []
    for entrant in entrants:
        costs, tails = np.transpose(
            [[game.figures[side][name] for name in FIGURES] for game, side in entrant.seats]
        )
        curves = [_resampled(game.curves[side], seconds / game.seconds) for game, side in entrant.seats]
        scores.append(Scores(entrant.title, costs, tails, np.array(curves)))
    draw_costs(scores, seconds, figure)
    figure.axes[0].set_ylabel("stage cost")


def _resampled(costs: Array, share: float) -> Array:
    """The first `share` of a game, bridging frames in which a drone was hidden."""
    (seen,) = np.nonzero(np.isfinite(costs))
    points: Array = np.interp(np.linspace(0, share * len(costs), CURVE_POINTS + 1)[1:], seen, costs[seen])
    return points
