"""What the quadrotor game adds to `trials`: a random start for each, and a limit on their length."""

import numpy as np

from quadgame.games.api import SIDES
from quadgame.games.quad import starts
from quadgame.games.quad.layout import OPPONENT, YAW, X, Y, Z
from quadgame.games.quad.rules import QuadRules

START_KEY = "rules.flight.starts"
_ROOM = 0.05  # m between a start and where the shield begins to resist


def draw_start(rules: QuadRules, rng: np.random.Generator) -> dict[str, list[float]]:
    """A random start as in `match`, in a field shrunk to where the shield lets a drone settle."""
    flight, (floor, ceiling) = rules.flight, rules.z_range
    inset = flight.margin + _ROOM
    obstacles = tuple(
        box.model_copy(
            update={"side_clearance": box.side_clearance + inset, "top_clearance": box.top_clearance + _ROOM}
        )
        for box in rules.obstacles
    )
    apart = max(rules.costs.near_range, flight.separation + 2 * inset)
    changes = {
        "z_range": (floor + _ROOM, ceiling - _ROOM),
        "obstacle": obstacles,
        "costs": rules.costs.model_copy(update={"near_range": apart}),
    }
    drones = starts.draw_start("random", rules.model_copy(update=changes), rng).reshape(len(SIDES), OPPONENT)
    return dict(zip(SIDES, drones[:, [X, Y, Z, YAW]].round(3).tolist(), strict=True))


def too_long(rules: QuadRules, seconds: float) -> str:
    """Why a trial cannot last this long, if so."""
    if seconds < rules.flight.max_flight_s:
        return ""
    return f"a flight ends after rules.flight.max_flight_s, {rules.flight.max_flight_s:g} s; play for less"
