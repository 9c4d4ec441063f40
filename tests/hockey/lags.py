"""A simulated robot's true lag, measured with no noise and no tracker."""

from typing import NamedTuple

import numpy as np

from quadgame.games.hockey.layout import BLUE
from quadgame.games.hockey.simulation import Simulation
from quadgame.lab.hockey.simulated_game import simulation_of
from quadgame.lab.match.runner import SeededGame


class Lags(NamedTuple):
    overall: float
    slow: float  # in moves of 0.1 to 0.5 m/s
    fast: float  # and of over 1.2 m/s


def true_lags(config, seconds, watch=lambda planner: None):
    """How long blue's mallet trails one that obeys the same orders at once."""
    game, ideal = simulation_of(config, 0), Simulation(config.rules.model_copy(update={"lag_s": 0}), 0)
    blue, rows = SeededGame(config, 0, 0).player("blue"), []
    for frame in range(round(seconds / game.dt)):
        game.act(BLUE, *blue.decide(game.state(BLUE), game.executed(BLUE) if frame else None, game.dt))
        ideal.act(BLUE, *game.executed(BLUE))
        game.step()
        ideal.step()
        rows.append([ideal.table["mallets"][BLUE].copy(), game.table["mallets"][BLUE].copy()])
        watch(blue.player.planner)
    (ordered, true), lags = np.transpose(rows, (1, 2, 0)), np.arange(0, 0.15, 0.001)
    times, speeds = game.dt * np.arange(len(rows)), np.abs(ordered[2:]).max(axis=0)
    errors = np.array(
        [
            sum((np.interp(times + lag, times, true[axis]) - ordered[axis]) ** 2 for axis in (0, 1))
            for lag in lags
        ]
    )
    moves = speeds >= 0, (speeds > 0.1) & (speeds < 0.5), speeds > 1.2
    return Lags(*(lags[errors[:, frames].sum(axis=1).argmin()] for frames in moves))
