"""Each drone's cost, term by term at the measured poses, and who has won.

A user's cost function is never run here. The table has its values already, from the log.
"""

from typing import cast

import numpy as np

from quadgame.compiled import kernel
from quadgame.config.schema import Config
from quadgame.games.api import SIDES, Array, Phase
from quadgame.games.quad.constants import OTHER, OWN, Constants, pack
from quadgame.games.quad.cost import angle_cost, height_cost, on_tail, range_between, range_cost, train_angles
from quadgame.games.quad.dynamics import drone_in, swapped
from quadgame.games.quad.layout import OPPONENT, STATE_SIZE, YAW, X, Y, Z
from quadgame.games.quad.rules import QuadRules
from quadgame.lab.frames.table import PHASES, Columns

_TERMS = ("angle_cost", "range_cost", "height_cost", "on_tail")


@kernel
def _fill_terms(states: Array, constants: Constants, terms: Array) -> None:
    for row in range(len(states)):
        own, other = drone_in(states[row], OWN), drone_in(states[row], OTHER)
        terms[0, row] = constants.angle_weight * angle_cost(*train_angles(own, other))
        terms[1, row] = range_cost(range_between(own, other), constants)
        terms[2, row] = height_cost(own, other.z, constants)
        terms[3, row] = on_tail(states[row])


class CostColumns:
    def __init__(self, config: Config) -> None:
        self._rules = cast(QuadRules, config.rules)
        self._constants = {side: pack(self._rules.seen_by(side)) for side in SIDES}
        self._totals: dict[tuple[str, float], Array] = {}  # by side and game, over the blocks so far

    def __call__(self, columns: Columns) -> Columns:
        states = np.zeros((len(columns["time"]), STATE_SIZE))
        for first, side in zip((0, OPPONENT), SIDES, strict=True):
            for slot, name in {X: "x", Y: "y", Z: "z", YAW: "yaw"}.items():
                states[:, first + slot] = columns[f"{side}_{name}"]
        unseen = np.isnan(states).any(axis=1)
        states[unseen] = 0.0
        counts = ~unseen & (columns["state"] == PHASES.index(Phase.PLAYING))
        added: Columns = {}
        for side, seen in zip(SIDES, (states, np.ascontiguousarray(swapped(states))), strict=True):
            terms = np.empty((len(_TERMS), len(states)))
            _fill_terms(seen, self._constants[side], terms)
            terms[:, unseen] = np.nan
            cost = terms[:-1].sum(axis=0)
            counted = np.where(counts, [cost, terms[-1], counts], 0.0)
            costs, tails, frames = self._running_totals(side, columns["game"], counted)
            frames = np.where(frames > 0, frames, np.nan)
            figures = {"cost": cost, "mean_cost": costs / frames, "tail_share": tails / frames}
            figures |= zip(_TERMS, terms, strict=True)
            if self._rules.costs.function:
                figures = {name: column for name, column in figures.items() if not name.endswith("cost")}
            if self._rules.capture:
                won = columns[f"{side}_points"]
                figures |= {"won": won, "captured": won * self._constants[side].captures[OWN]}
            added |= {f"{side}_{name}": column for name, column in figures.items()}
        return added

    def _running_totals(self, side: str, games: Array, values: Array) -> Array:
        """For each row, the sums of `values` since its game began."""
        for game in np.unique(games):
            rows = games == game
            values[:, rows] = np.cumsum(values[:, rows], axis=1) + self._totals.get((side, game), 0.0)
            self._totals[side, game] = values[:, rows][:, -1:]
        return values
