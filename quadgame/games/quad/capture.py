"""The capture rule, by which a player wins the game."""

from quadgame.compiled import kernel
from quadgame.games.api import Array
from quadgame.games.quad.constants import OTHER, OWN, Constants
from quadgame.games.quad.cost import is_behind, range_between
from quadgame.games.quad.dynamics import Drone

NOBODY = -1

_ROUNDING = 1e-9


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
def survivor(constants: Constants) -> int:
    """Who wins if `game_s` passes with no capture: the evader, or NOBODY if there is no one evader."""
    if constants.captures[OWN] == constants.captures[OTHER]:
        return NOBODY
    return OTHER if constants.captures[OWN] else OWN
