"""Sums that run through a game, whichever blocks it spans."""

import numpy as np

from quadgame.games.api import Array


class GameTotals:
    def __init__(self) -> None:
        self._game: float = 0.0
        self._total: Array | float = 0.0

    def add(self, games: Array, values: Array) -> Array:
        """For each row, the sum of `values` since its game began."""
        totals = np.empty_like(values)
        for game in np.unique(games):
            rows = games == game
            totals[rows] = np.cumsum(values[rows], axis=0) + (self._total if game == self._game else 0.0)
        self._game, self._total = games[-1], totals[-1].copy()
        return totals
