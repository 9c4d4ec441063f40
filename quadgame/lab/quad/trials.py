"""What the quadrotor game adds to `trials`: a random start for each, and a limit on their length."""

import numpy as np

from quadgame.games.api import SIDES
from quadgame.games.quad import starts
from quadgame.games.quad.layout import OPPONENT, YAW, X, Y, Z
from quadgame.games.quad.rules import QuadRules

START_KEY = "rules.flight.starts"


def draw_start(rules: QuadRules, rng: np.random.Generator) -> dict[str, list[float]]:
    """A random start as in `match`."""
    drones = starts.draw_start("random", rules, rng).reshape(len(SIDES), OPPONENT)
    return dict(zip(SIDES, drones[:, [X, Y, Z, YAW]].round(3).tolist(), strict=True))


def too_long(rules: QuadRules, seconds: float) -> str:
    """Why a trial cannot last this long, if so."""
    if rules.capture and seconds > rules.game_s:
        return f"a game with a capture rule ends after rules.game_s, {rules.game_s:g} s; play for less"
    if seconds < rules.flight.max_flight_s:
        return ""
    return f"a flight ends after rules.flight.max_flight_s, {rules.flight.max_flight_s:g} s; play for less"
