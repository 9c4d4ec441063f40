import itertools
from types import SimpleNamespace

import numpy as np
import pytest

from quadgame.lab.figures import save_figure
from quadgame.lab.results import PlannerGames
from quadgame.plugins import find_game


def games(count):
    sides = ("blue", "red")
    return [
        SimpleNamespace(
            start=number,
            seconds=10,
            figures={side: {"mean_cost": 0.1 * number, "goals": 3} for side in sides},
            curves=dict.fromkeys(sides, np.linspace(0, 3, 20)),
        )
        for number in range(count)
    ]


@pytest.mark.parametrize("game", ["quad", "hockey"])
def test_no_part_of_a_plot_covers_another_or_leaves_the_page(game, tmp_path):
    names = ["_$a^$", "star_minimax (depth=4, " + "option=1, " * 5 + ")", "lspe", "greedy"]
    planners = [
        PlannerGames(name, "hover", games=[(each, "blue") for each in games(count)])
        for count, name in enumerate(names, 1)
    ]
    figures = []

    def draw(figure):
        find_game(game).part("compare").draw(planners, figure)
        figures.append(figure)

    save_figure(draw, tmp_path / "plot.png", dpi=60)
    (figure,) = figures
    (legend,) = figure.legends
    boxes = [part.get_tightbbox() for part in (*figure.axes, legend)]
    assert len(legend.texts) == len(names) and len(boxes) == 3
    assert not any(one.overlaps(other) for one, other in itertools.combinations(boxes, 2))
    assert all(figure.bbox.padded(1).contains(*corner) for box in boxes for corner in box.corners())
