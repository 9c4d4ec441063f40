"""Finds the lag, limits and mapping with which a table robot's orders give its path."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares, minimize_scalar

from quadgame.compiled import kernel
from quadgame.games.api import Array
from quadgame.games.hockey.layout import SPEED_X, SPEED_Y, X, Y
from quadgame.games.hockey.physics import drive_axis
from quadgame.games.hockey.rules import MAX_LAG_S, HockeyRules
from quadgame.lab.calibrate.impacts import length
from quadgame.lab.calibrate.sources import Stretch, Trace

_SETTLING_S = 0.3  # at a stretch's start, which is left out
_LONGEST_STEP = 0.002  # s
_MOST_FRAMES = 20_000  # spread over the log
_NOISE = 0.003  # m; misses beyond this count for less
_SPEED_S = 0.02  # either side of a frame, over which the speed is taken
_SPREAD = 0.02  # m, as a standard deviation, of the places of rest


class Response(NamedTuple):
    lag: float
    speed_x: float
    speed_y: float
    acceleration: float


class Mapping(NamedTuple):
    """Orders that lead to `place` + step put the mallet at `seen` + `matrix` @ step."""

    place: Array
    seen: Array
    matrix: Array
    precise: bool  # it rested in enough places to tell its scale


class MalletFit:
    def __init__(self, stretches: list[Stretch], seen: Trace) -> None:
        self._times = [np.array([time for time, _ in stretch]) for stretch in stretches]
        self._orders = [np.array([(*c.target, *c.velocity) for _, c in stretch]) for stretch in stretches]
        self._starts = seen.at(np.array([times[0] for times in self._times]))
        following = np.zeros(len(seen.times), bool)
        for times in self._times:
            following |= (seen.times > times[0] + _SETTLING_S) & (seen.times < times[-1])
        frames = np.flatnonzero(following)[:: following.sum() // _MOST_FRAMES + 1]
        self.seen = Trace(seen.times[frames], seen.points[frames])

    def path(self, response: Response) -> Trace:
        """The path that the orders give, with no lag."""
        paths = [
            _follow(times, orders, start, np.array(response[1:3]), response.acceleration)
            for times, orders, start in zip(self._times, self._orders, self._starts, strict=True)
        ]
        return Trace(np.concatenate(self._times), np.concatenate(paths))

    def misses(self, response: Response) -> Array:
        """The errors of the predicted path, after the best affine correction."""
        places = self.path(response).at(self.seen.times - response.lag)
        design = np.column_stack([places, np.ones(len(places))])
        misses: Array = (design @ np.linalg.lstsq(design, self.seen.points)[0] - self.seen.points).ravel()
        return misses

    def mapping(self, response: Response) -> Mapping:
        """Fits the mounting, mostly from the mallet at rest, where an error in the lag has no effect."""
        path, times = self.path(response), self.seen.times - response.lag
        places = path.at(times)
        travel = sum(length(path.at(times + shift) - places) for shift in (-0.1, -0.05, 0.03))
        weights = 1 / (1 + (travel / _NOISE) ** 2)
        place, seen = (np.average(points, axis=0, weights=weights) for points in (places, self.seen.points))
        own, cross = np.split(np.cov(places.T, self.seen.points.T, aweights=weights)[:2], 2, axis=1)
        matrix = np.linalg.lstsq(own, cross)[0].T.astype(float)
        return Mapping(place, seen, matrix, np.linalg.eigvalsh(own)[0] > _SPREAD**2)

    def solve_lag(self, rules: HockeyRules) -> Response:
        limits = (*rules.top_speed, rules.acceleration)
        result = minimize_scalar(
            lambda lag: np.mean(self.misses(Response(lag, *limits)) ** 2), bounds=(0, MAX_LAG_S)
        )
        return Response(float(result.x), *limits)

    def slow_and_fast_lag(self, response: Response) -> tuple[float, float]:
        """The lag in moves under half the top speed, and in faster ones. NaN where there are too few."""
        path, times = self.path(response), self.seen.times - response.lag
        speeds = np.abs(path.at(times + _SPEED_S) - path.at(times - _SPEED_S)).max(axis=1) / (2 * _SPEED_S)
        share = speeds / max(response.speed_x, response.speed_y)
        mapping = self.mapping(response)
        ordered = mapping.place + (self.seen.points - mapping.seen) @ np.linalg.pinv(mapping.matrix).T

        def lag_in(frames: NDArray[np.bool_]) -> float:
            def error(lag: float) -> float:
                return float(np.mean((path.at(self.seen.times[frames] - lag) - ordered[frames]) ** 2))

            return float(minimize_scalar(error, bounds=(0, MAX_LAG_S)).x) if frames.sum() > 30 else math.nan

        return lag_in((share > 0.1) & (share < 0.5)), lag_in(share >= 0.5)

    def solve(self, rules: HockeyRules) -> Response:
        """Fits the lag and the limits. No order exceeds the rules' limits, so those bound the fit."""
        most = np.array([MAX_LAG_S, *rules.top_speed, rules.acceleration])
        guesses = [
            Response(lag, *most[1:] * share) for lag in np.linspace(0.005, 0.245, 13) for share in (0.5, 0.9)
        ]
        result = least_squares(
            lambda values: self.misses(Response(*values)),
            min(guesses, key=lambda guess: abs(self.misses(guess)).mean()),
            bounds=(most * (0, 0.05, 0.05, 0.05), most),
            x_scale=most,
            diff_step=0.005,
            loss="soft_l1",
            f_scale=_NOISE,
            xtol=1e-4,
            max_nfev=30,
        )
        return Response(*result.x.tolist())


@kernel
def _follow(times: Array, orders: Array, start: Array, speeds: Array, acceleration: float) -> Array:
    """The mallet's place when each order is given."""
    places = np.empty((len(times), 2))
    for axis, speed_slot in ((X, SPEED_X), (Y, SPEED_Y)):
        place, velocity = start[axis], 0.0
        places[0, axis] = place
        for index in range(1, len(times)):
            target, speed = orders[index - 1, axis], min(orders[index - 1, speed_slot], speeds[axis])
            duration = times[index] - times[index - 1]
            steps = math.ceil(duration / _LONGEST_STEP)
            for _ in range(steps):
                place, velocity = drive_axis(place, velocity, target, speed, acceleration, duration / steps)
            places[index, axis] = place
    return places
