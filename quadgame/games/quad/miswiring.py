"""Decides whether a drone's poses are not its own, or are turned.

A position loop that pushes the wrong way would do so all through a landing. So a miswired drone is sent no
pose, levels out and comes down by itself. If the names are crossed the other drone flies away too, so both
are treated alike.
"""

import math

from quadgame.games.api import Alarm, Hazard
from quadgame.games.quad.stand import FLOOR_HEIGHT

_VERDICT_S = 1.0  # after a drone has strayed, in which a glitch passes and miswiring does not
_STANDING = 0.01  # m above the floor


class Wiring:
    """Both pilots share one."""

    def __init__(self) -> None:
        self.unproven: set[str] = set()  # the sides that fly by our poses and have never hovered steadily
        self.miswired: set[str] = set()
        self._flown: set[str] = set()
        self._doubted_at = -math.inf
        self._stood: set[str] = set()

    def take_off(self, side: str) -> None:
        self._flown.add(side)
        self.unproven.add(side)

    def doubt(self, now: float) -> None:
        """A drone has strayed in its take-off. That ends the flight, but a glitch may be the cause."""
        self._doubted_at = now

    def in_doubt(self, now: float) -> bool:
        return now - self._doubted_at < _VERDICT_S

    def condemn(self, *proven_too: str) -> None:
        """Condemns the unproven sides, and these."""
        self.miswired |= self.unproven | (self._flown & set(proven_too))

    def wrong_body_rises(self, side: str, height: float, other: str, other_height: float) -> Alarm | None:
        """Detects crossed names while only one drone should lift off: the other body rises in its place."""
        if other_height < FLOOR_HEIGHT:
            self._stood.add(other)
        by_hand = other not in self._flown  # then the height that it stood at is not known
        if other in self._stood and other_height > FLOOR_HEIGHT * (1 + by_hand) and height < _STANDING:
            self.condemn()
            remedy = "check that their names are not crossed, with `quadgame check --identify`"
            cause = f"{other} rose while {side} stayed on the floor; {remedy}"
            advice = f". If {other} is flown by hand, lift it off before `arm` or after {side}"
            return Alarm(Hazard.START_FAILED, cause + advice * by_hand)
        return None
