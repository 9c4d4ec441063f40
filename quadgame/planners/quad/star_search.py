"""Star1 and Star2 (Ballard 1983; Hauk, Buro and Schaeffer 2004), in negamax form.

The stack is explicit, so that a search can stop after any number of leaves and go on later. A frame is one
ply: the mover's choice, and the chance node of the move that it is trying. Values are the searcher's summed
cost on the opponent's plies and minus that on its own, so that every mover maximises.
"""

import numpy as np
from numpy.typing import NDArray

from quadgame.compiled import kernel
from quadgame.games.api import Array
from quadgame.games.quad.constants import OTHER, OWN, Constants
from quadgame.games.quad.cost import cost_of
from quadgame.games.quad.dynamics import drone_in, fly, push_of
from quadgame.games.quad.layout import ACTION_COUNT, HOVER, OPPONENT, STATE_SIZE
from quadgame.planners.quad.star_bounds import BOUNDS, MAX_STAGES, fill_bounds, spread

MAX_DEPTH = 2 * MAX_STAGES
MAX_OUTCOMES = 15
_TIE = 1e-9  # a move must be this much better to count, so that rounding never reopens an equal one

Frame = np.record
_FRAME = [
    ("state", float, (STATE_SIZE,)),
    ("spent", float),  # the costs of the stages before this one
    ("alpha", float),
    ("beta", float),
    ("best", float),  # fail-soft: at most this if not `improved`, at least this if beta is reached
    ("improved", bool),
    ("order", int, (ACTION_COUNT,)),  # each best move goes to the front, and stays for this ply's next node
    ("moves", int),  # how many of them to try
    ("move", int),
    ("outcomes", int),
    ("outcome", int),
    ("probing", bool),
    ("drones", float, (MAX_OUTCOMES, OPPONENT)),  # the mover after each outcome
    ("spreads", float, (MAX_OUTCOMES,)),  # how far its value can be from the first outcome's
    ("mean_spread", float),
    ("lower", float, (MAX_OUTCOMES,)),
    ("upper", float, (MAX_OUTCOMES,)),
    ("low", float),  # the window in which the current outcome is being searched
    ("high", float),
]
_SEARCH = [
    ("depth", int),
    ("ply", int),  # -1 once the search is over
    ("leaves", int),
    ("star2", bool),
    ("outcomes", int),
    ("gusts", float, (MAX_OUTCOMES,)),  # the likeliest first
    ("chances", float, (MAX_OUTCOMES,)),
]


class StarSearch:
    """One search at a time. Move orders carry over from one depth to the next."""

    def __init__(self, constants: Constants, star2: bool = True) -> None:
        self._constants = constants
        self._frames = np.zeros(MAX_DEPTH, np.dtype((np.record, _FRAME), align=True))
        self._bounds = np.zeros(MAX_STAGES, BOUNDS)
        self._search = np.zeros(1, np.dtype((np.record, _SEARCH), align=True))[0]
        self._search["star2"] = star2

    def set_root(self, state: Array, gusts: Array, chances: Array) -> None:
        _set_root(state, gusts, chances, self._search, self._frames)

    def advance(self, depth: int, leaves: int) -> bool:
        """Work on the search to `depth` for about so many more leaves. True when it is over."""
        return _advance(depth, leaves, self._search, self._frames, self._bounds, self._constants)

    @property
    def action(self) -> int:
        """The best first move so far: the last depth's, until one is proven better at this depth."""
        return int(self._frames["order"][0, 0])

    @property
    def value(self) -> float:
        return -float(self._frames["best"][0])

    @property
    def leaves(self) -> int:
        return int(self._search["leaves"])


@kernel
def _set_root(
    state: Array, gusts: Array, chances: Array, search: np.record, frames: NDArray[np.void]
) -> None:
    search.depth = search.leaves = search.outcomes = 0
    for index in range(len(gusts)):
        if chances[index] > 0:
            search.gusts[search.outcomes], search.chances[search.outcomes] = gusts[index], chances[index]
            for at in range(search.outcomes, 0, -1):
                if search.chances[at] > search.chances[at - 1]:
                    search.gusts[at], search.gusts[at - 1] = search.gusts[at - 1], search.gusts[at]
                    search.chances[at], search.chances[at - 1] = search.chances[at - 1], search.chances[at]
            search.outcomes += 1
    for slot in range(STATE_SIZE):
        frames[0].state[slot] = state[slot]
    for frame in frames:
        for rank in range(ACTION_COUNT):
            frame.order[rank] = HOVER - rank


@kernel
def _advance(
    depth: int,
    leaves: int,
    search: np.record,
    frames: NDArray[np.void],
    bounds: NDArray[np.void],
    constants: Constants,
) -> bool:
    last_ply = depth - 1 + depth % 2  # after an odd depth's last move, the opponent coasts
    if depth != search.depth:
        most_push = 1.0
        for outcome in range(search.outcomes):
            most_push = max(most_push, 1 + abs(search.gusts[outcome]))
        fill_bounds(frames[0].state, last_ply // 2 + 1, most_push, constants, bounds)
        search.depth, search.ply = depth, 0
        _open(frames[0], 0.0, -np.inf, np.inf, ACTION_COUNT)
    pause_at, ply = search.leaves + leaves, search.ply
    while ply >= 0 and search.leaves < pause_at:
        frame = frames[ply]
        if frame.move == frame.moves:
            ply -= 1
            if ply >= 0:
                _take_value(frames[ply], -frame.best, search)
            continue
        mover = ply % 2
        if frame.outcomes == 0:
            action = HOVER if ply == depth else frame.order[frame.move]
            _expand_chance_node(frame, action, mover, search, bounds[ply // 2], constants)
            frame.probing = search.star2 and ply < last_ply and frame.outcomes > 1 and frame.alpha > -np.inf
        _set_window(frame, search)
        spent = frame.spent
        if mover == OTHER:
            spent += cost_of(
                drone_in(frame.state, OWN), drone_in(frame.drones[frame.outcome], OWN), constants
            )
        if ply == last_ply:
            search.leaves += 1
            _take_value(frame, spent, search)
        else:
            ply += 1
            child = frames[ply]
            for slot in range(OPPONENT):
                child.state[mover * OPPONENT + slot] = frame.drones[frame.outcome, slot]
                child.state[(1 - mover) * OPPONENT + slot] = frame.state[(1 - mover) * OPPONENT + slot]
            _open(child, spent, -frame.high, -frame.low, 1 if frame.probing or ply == depth else ACTION_COUNT)
    search.ply = ply
    return bool(ply < 0)


@kernel(inline="always")
def _open(frame: Frame, spent: float, alpha: float, beta: float, moves: int) -> None:
    frame.spent, frame.alpha, frame.beta, frame.moves = spent, alpha, beta, moves
    frame.best, frame.improved, frame.move, frame.outcomes = -np.inf, False, 0, 0


@kernel(forceinline=True)
def _expand_chance_node(
    frame: Frame, action: int, mover: int, search: np.record, bounds: np.record, constants: Constants
) -> None:
    """Lay out the chance node of a move."""
    drone = likeliest = drone_in(frame.state, mover)
    frame.mean_spread = 0.0
    for outcome in range(1 if action == HOVER else search.outcomes):
        moved = fly(drone, push_of(action, search.gusts[outcome]), mover, constants)
        if outcome == 0:
            likeliest = moved
        for slot in range(OPPONENT):
            frame.drones[outcome, slot] = moved[slot]
        frame.spreads[outcome] = spread(likeliest, moved, mover, bounds, constants)
        frame.mean_spread += search.chances[outcome] * frame.spreads[outcome]
        frame.lower[outcome], frame.upper[outcome] = -np.inf, np.inf
    frame.outcome, frame.outcomes = 0, search.outcomes if frame.mean_spread > 0 else 1


@kernel(forceinline=True)
def _set_window(frame: Frame, search: np.record) -> None:
    """Star1: the values of this outcome for which the move's value may still lie between alpha and beta."""
    if frame.outcome == 0:  # the others are not known yet, but they stay close to this one
        frame.low, frame.high = frame.alpha - frame.mean_spread, frame.beta + frame.mean_spread
        if frame.probing:
            frame.high = frame.alpha + frame.mean_spread
        return
    others_least = others_most = 0.0
    for outcome in range(frame.outcomes):
        if outcome != frame.outcome:
            others_least += search.chances[outcome] * frame.lower[outcome]
            others_most += search.chances[outcome] * frame.upper[outcome]
    chance = search.chances[frame.outcome]
    frame.low, frame.high = (frame.alpha - others_most) / chance, (frame.beta - others_least) / chance


@kernel(forceinline=True)
def _take_value(frame: Frame, value: float, search: np.record) -> None:
    """Take the value of the current outcome. A probe tried one reply only, so it is an upper bound."""
    if frame.probing and value >= frame.high:  # the probes are not going to refute this move
        frame.probing, frame.outcome = False, 0
        return
    for outcome in range(frame.outcome, frame.outcomes if frame.outcome == 0 else frame.outcome + 1):
        slack = frame.spreads[outcome] if frame.outcome == 0 else 0.0
        if value < frame.high:
            frame.upper[outcome] = min(frame.upper[outcome], value + slack)
        if value > frame.low and not frame.probing:
            frame.lower[outcome] = value - slack
    if value <= frame.low:
        if not frame.improved:
            frame.best = max(frame.best, min(_expected(frame, frame.upper, search), frame.alpha))
        frame.move, frame.outcomes = frame.move + 1, 0
    elif value >= frame.high:
        _improve(frame, max(_expected(frame, frame.lower, search), frame.beta))
    elif frame.outcome + 1 < frame.outcomes:
        frame.outcome += 1
    elif frame.probing:
        frame.probing, frame.outcome = False, 0
    else:
        _improve(frame, _expected(frame, frame.lower, search))


@kernel(forceinline=True)
def _expected(frame: Frame, values: Array, search: np.record) -> float:
    if frame.outcomes == 1:
        return float(values[0])
    total = 0.0
    for outcome in range(frame.outcomes):
        total += search.chances[outcome] * values[outcome]
    return total


@kernel
def _improve(frame: Frame, value: float) -> None:
    frame.best, frame.improved = value, True
    frame.alpha = min(value + _TIE, (value + frame.beta) / 2)
    for rank in range(frame.move, 0, -1):
        frame.order[rank], frame.order[rank - 1] = frame.order[rank - 1], frame.order[rank]
    frame.move, frame.outcomes = frame.moves if value >= frame.beta else frame.move + 1, 0
