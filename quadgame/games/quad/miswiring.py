"""Decides whether a drone's poses are not its own, or are turned.

A position loop that pushes the wrong way would do so all through a landing. So a miswired drone is sent no
pose, levels out and comes down by itself. If the names are crossed the other drone flies away too, so both
are treated alike.
"""

import math

from quadgame.games.api import Alarm, Hazard
from quadgame.games.quad.estimator import Track
from quadgame.games.quad.layout import Z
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

    def wrong_body_rises(self, side: str, height: float, other_side: str, other: Track) -> Alarm | None:
        """Detects crossed names where only one drone is driven: the other body rises in its place."""
        if other.state[Z] < FLOOR_HEIGHT:
            self._stood.add(other_side)
        if other_side in self._stood and other.state[Z] > 2 * FLOOR_HEIGHT and height < _STANDING:
            self.condemn()
            cause = (
                f"{other_side} rose while {side} stayed on the floor; check that their names are not "
                f"crossed. If {other_side} is flown by hand, lift it off before `arm` or after {side}"
            )
            return Alarm(Hazard.START_FAILED, cause)
        return None
