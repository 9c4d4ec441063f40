"""The training data for each network of the step model, and the whole model's predictions."""

import numpy as np
from numpy.typing import NDArray

from quadgame.games.hockey.layout import OPPONENT, OWN, PUCK, VX, X
from quadgame.games.hockey.rules import HockeyRules
from quadgame.lab.hockey.train.episodes import Episodes, Indices
from quadgame.planners.hockey.batch import LANES, STEP_S
from quadgame.planners.hockey.network import Floats
from quadgame.planners.hockey.step_model import (
    StepModel,
    mallet_touches,
    new_work,
    opponent_inputs,
    wall_touches,
    write_drive_inputs,
    write_touch_inputs,
)
from quadgame.planners.hockey.windows import ORDER

Dataset = tuple[Floats, Floats]  # inputs and labels, a column for each case

_SMOOTHING_S = 0.01  # either side of a mallet's velocity
_SETTLING_S = 0.03  # for the tracker to find the puck's velocity after a touch
_SLIDE_S = 0.09


def _touch_inputs(touches: Floats) -> tuple[Indices, Floats, Floats]:
    lanes, values = np.empty(touches.shape[1], np.int64), np.empty((6, touches.shape[1]), np.float32)
    count = write_touch_inputs(touches, lanes, values[:2], values[2:])
    return lanes[:count], values[:2, :count], values[2:, :count]


class StepDatasets:
    def __init__(self, episodes: Episodes, rules: HockeyRules) -> None:
        self._rows, self._rules, self._work = episodes.rows, rules, new_work(rules)
        self._step, self._lag = self._frames(STEP_S), round(rules.lag_s * rules.frame_rate_hz)
        self._step_s = np.float32(self._step / rules.frame_rate_hz)
        self._settling, self._slide = self._frames(_SETTLING_S), self._frames(_SLIDE_S)
        # The rows that a case needs before and after its moment.
        self.margins = self._lag + 2 * self._settling, self._slide + 2 * (self._step + self._settling)

    def at(self, moments: Indices) -> dict[str, Dataset]:
        moments = moments[np.abs(self._rows[moments + self._slide, PUCK + X]) < self._rules.length / 2]
        return {
            "drive": self._drive(moments),
            "slide": self._sliding(moments[::4]),
            "wall": self._touch(moments, wall=True),
            "hit": self._touch(moments, wall=False),
            "opponent": self._opponent(moments),
        }

    def predict(self, model: StepModel, moments: Indices, frames: int) -> Floats:
        """Puck and mallet positions so many frames on, a row each, given the own orders until then."""
        seconds, rate = frames / self._rules.frame_rate_hz, self._rules.frame_rate_hz
        middles = np.minimum(np.arange(STEP_S / 2, seconds + STEP_S / 2, STEP_S) * rate, frames).astype(int)
        batches = []
        for batch in np.resize(moments, (-(-len(moments) // LANES), LANES)):
            orders = np.array([self._columns(batch + middle - self._lag, ORDER) for middle in middles])
            batches.append(model.predict(self._work, self._rows[batch, :ORDER].T, orders, seconds))
        states = np.hstack(batches)[:, : len(moments)]
        return np.vstack([states[PUCK : PUCK + VX], states[OWN : OWN + VX]]).T

    def _frames(self, seconds: float) -> int:
        return max(round(seconds * self._rules.frame_rate_hz), 1)

    def _columns(self, moments: Indices, first: int) -> Floats:
        return self._rows[moments, first : first + 4].T.copy()

    def _mallets(self, moments: Indices, first: int) -> Floats:
        """Mallet states with central-difference velocities, which lag and jitter less than the tracker's."""
        reach, mallets = self._frames(_SMOOTHING_S), self._columns(moments, first)
        way = self._columns(moments + reach, first)[:VX] - self._columns(moments - reach, first)[:VX]
        mallets[VX:] = way * self._rules.frame_rate_hz / (2 * reach)
        return mallets

    def _accelerations(self, moments: Indices, first: int) -> tuple[Floats, Floats]:
        before, after = self._mallets(moments, first), self._mallets(moments + self._step, first)
        return before, (after[VX:] - before[VX:]) / self._step_s

    def _drive(self, moments: Indices) -> Dataset:
        mallets, accelerations = self._accelerations(moments, OWN)
        orders = self._columns(moments + self._step // 2 - self._lag, ORDER)
        inputs, turns = np.empty((4, 2 * len(moments)), np.float32), np.empty_like(accelerations)
        write_drive_inputs(mallets, orders, inputs, turns)
        return inputs, (turns * accelerations).reshape(1, -1)

    def _opponent(self, moments: Indices) -> Dataset:
        opponents, accelerations = self._accelerations(moments, OPPONENT)
        inputs = opponent_inputs(self._columns(moments, PUCK), self._columns(moments, OWN), opponents)
        return inputs, accelerations

    def _touches(self, moments: Indices, mallet: int | None) -> Floats:
        """With a mallet, or with the walls."""
        pucks, touches = self._columns(moments, PUCK), np.empty((5, len(moments)), np.float32)
        if mallet is None:
            wall_touches(self._work["mirrors"], pucks, self._step_s, touches)
        else:
            before, after = self._columns(moments, mallet), self._columns(moments + self._step, mallet)
            mallet_touches(self._work["mirrors"], pucks, before, after, self._step_s, touches)
        return touches

    def _free(self, moments: Indices, first: int, last: int, *things: int | None) -> NDArray[np.bool_]:
        """Whether the puck touches none of the things from `first` to `last` frames after each moment."""
        free = np.ones(len(moments), bool)
        for offset in range(first, last, self._step):
            for thing in things:
                free[_touch_inputs(self._touches(moments + offset, thing))[0]] = False
        return free

    def _sliding(self, moments: Indices) -> Dataset:
        moments = moments[self._free(moments, -self._settling, self._slide, None, OWN, OPPONENT)]
        before, after = self._columns(moments, PUCK), self._columns(moments + self._slide, PUCK)
        return before, (after[VX:] - before[VX:]) * np.float32(self._rules.frame_rate_hz / self._slide)

    def _touch(self, moments: Indices, wall: bool) -> Dataset:
        """Single touches: the change of the puck's velocity along the normal and the tangent."""
        thing, other = (None, OWN) if wall else (OWN, None)
        settled = self._step + self._settling
        moments = moments[_touch_inputs(self._touches(moments, thing))[0]]
        alone = self._free(moments, -self._settling, settled, other, OPPONENT)
        moments = moments[alone & self._free(moments, 2 * self._step, settled, thing)]
        _, speeds, axes = _touch_inputs(self._touches(moments, thing))
        change = self._columns(moments + settled, PUCK)[VX:] - self._columns(moments, PUCK)[VX:]
        return speeds, (axes.reshape(2, 2, -1) * change).sum(axis=1)
