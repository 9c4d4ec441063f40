"""Rooms for 1.5 m/s, with several obstacles, drawn at random."""

import numpy as np

from quadgame.games.quad.routes import Router
from quadgame.games.quad.rules import QuadRules
from quadgame.lab.quad.trials import draw_start
from quadgame.sim.floor_places import floor_places


def fast_rules(random, drivers):
    """The thresholds and margins are left to their defaults. A QDrone gets the most that `check` allows."""
    uniform, choice = random.uniform, random.choice
    half_length, acceleration = (2.0, 1.0) if "qdrone2" in drivers else (3.0, 2.0)
    limits = {"speed": (1.5, 1.5, 0.8), "acceleration": (acceleration, acceleration, 1.0), "yaw_rate": 1.5}
    room = {"x_range": (-half_length, half_length), "y_range": (-2, 2), "z_range": (0.3, 1.8)}
    while True:
        boxes = [
            {
                "centre": (uniform(-half_length, half_length), uniform(-2, 2)),
                "size": (uniform(0.1, 0.6), uniform(0.1, 0.6), choice([uniform(0.2, 1.2), 3.0])),
            }
            for _ in range(random.randint(1, 2 * round(half_length)))
        ]
        # The first is the paper's, over which some faults put a drone. The others leave room for that.
        boxes = [{}, *(box for box in boxes if max(map(abs, box["centre"])) > 1.1)]
        rules = room | {"blue": limits, "red": limits, "obstacle": boxes}
        checked = QuadRules.model_validate(rules)
        starts = draw_start(checked, np.random.default_rng(random.getrandbits(32)))
        places = {side: (x, y, 0.4) for side, (x, y, _) in floor_places(checked, {}).items()}
        if len(boxes) > 1 and Router(checked).turns(
            places, {side: tuple(starts[side][:3]) for side in starts}
        ):
            return rules | {"flight": {"starts": starts}}
