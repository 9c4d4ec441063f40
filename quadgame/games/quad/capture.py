"""The capture rule, by which a player wins the game."""

from typing import Any

import numpy as np

from quadgame.compiled import kernel
from quadgame.games.api import SIDES, Alarm, Array, Hazard
from quadgame.games.quad.constants import OTHER, OWN, Constants, pack
from quadgame.games.quad.cost import is_behind, range_between
from quadgame.games.quad.dynamics import Drone, drone_in
from quadgame.games.quad.rules import QuadRules

NOBODY = -1

_ROUNDING = 1e-9
_END_SLACK_S = 0.05  # the time is up a frame early, so that a run whose --duration is `game_s` has a result


class CaptureWatch:
    """Decides a game on real drones, from their estimated states in every tick of play."""

    def __init__(self, rules: QuadRules) -> None:
        self.result: Alarm | None = None
        self._game_s, self._constants = rules.game_s, pack(rules)
        self._played_s, self._held, self._captor = 0.0, np.zeros(2), NOBODY
        self._survivor = survivor(self._constants)
        _captor_of_estimates(np.zeros(7), np.zeros(7), 0.0, np.zeros(2), self._constants.base)  # compiles it

    def see(self, dt: float, blue: Array, red: Array) -> None:
        self._played_s += dt
        self._captor = _captor_of_estimates(blue, red, dt, self._held, self._constants.base)
        if self._captor != NOBODY:
            winner, loser = SIDES[self._captor], SIDES[1 - self._captor]
            self.result = Alarm(
                Hazard.GAME_WON, f"{winner} caught {loser} after {self._played_s:.1f} s", winner
            )
        elif self._played_s < self._game_s - _END_SLACK_S:
            return
        elif self._survivor == NOBODY:
            self.result = Alarm(Hazard.TIME_UP, f"nobody was caught in {self._game_s:g} s")
        else:
            winner = SIDES[self._survivor]
            self.result = Alarm(Hazard.GAME_WON, f"{winner} was not caught in {self._game_s:g} s", winner)

    def interrupt(self) -> None:
        """A hold breaks the time in position."""
        self._held[:] = 0.0

    def score(self, side: str) -> dict[str, float]:
        won = self.result is not None and self.result.role == side
        return {"won": float(won)} | ({"capture_s": self._played_s} if won and self._captor != NOBODY else {})


@kernel
def holds(pursuer: Drone, evader: Drone, player: int, constants: Constants) -> bool:
    """Whether `player`, who flies `pursuer`, is where it can capture."""
    if not constants.captures[player] or range_between(pursuer, evader) >= constants.capture_range:
        return False
    return not constants.capture_on_tail or is_behind(pursuer, evader)


@kernel
def captor(own: Drone, other: Drone, dt: float, held: Array, constants: Constants) -> int:
    """Advances `held`, each player's unbroken seconds in position. Returns OWN, OTHER or NOBODY."""
    winner = NOBODY
    for player, pursuer, evader in ((OWN, own, other), (OTHER, other, own)):
        if not holds(pursuer, evader, player, constants):
            held[player] = 0.0
            continue
        held[player] += dt
        if held[player] >= constants.capture_s - _ROUNDING:
            winner = player
    return winner


@kernel
def _captor_of_estimates(blue: Array, red: Array, dt: float, held: Array, boxed: Any) -> int:
    """`boxed` is `constants.base`, which is quicker to pass."""
    return captor(drone_in(blue, OWN), drone_in(red, OWN), dt, held, boxed[0])


@kernel
def survivor(constants: Constants) -> int:
    """Who wins if `game_s` passes with no capture: the evader, or NOBODY if there is no one evader."""
    if constants.captures[OWN] == constants.captures[OTHER]:
        return NOBODY
    return OTHER if constants.captures[OWN] else OWN
