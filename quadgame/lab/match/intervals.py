"""Estimates with 95% intervals. An end that the data cannot give is None."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaincinv, ndtri, stdtrit

from quadgame.games.api import Array

_UPPER_QUANTILE = 0.975
_RESAMPLES = 2000


class Estimate(NamedTuple):
    value: float | None
    low: float | None = None
    high: float | None = None

    def text(self, style: str = ".3f") -> str:
        if self.value is None:
            return "-"
        ends = "" if self.low is None else f" [{self.low:{style}}, {self.high:{style}}]"
        return f"{self.value:{style}}{ends}"

    def as_share(self) -> "Estimate":
        """Cut off at 0 and 1."""
        return Estimate(*(end and min(max(end, 0.0), 1.0) for end in self))


def mean(samples: ArrayLike) -> Estimate:
    """Student's interval."""
    values = np.asarray(samples, dtype=float)
    centre = float(values.mean())
    if len(values) < 2:
        return Estimate(centre)
    half = float(stdtrit(len(values) - 1, _UPPER_QUANTILE) * values.std(ddof=1) / math.sqrt(len(values)))
    return Estimate(centre, centre - half, centre + half)


def paired_difference(samples: ArrayLike, baseline: ArrayLike) -> Estimate:
    return mean(np.subtract(samples, baseline))


def share(hits: int, trials: int) -> Estimate:
    """Wilson's interval, for independent trials."""
    if trials == 0:
        return Estimate(None)
    squared = float(ndtri(_UPPER_QUANTILE)) ** 2
    centre = (hits + squared / 2) / (trials + squared)
    half = math.sqrt(squared * (hits * (trials - hits) / trials + squared / 4)) / (trials + squared)
    return Estimate(hits / trials, max(centre - half, 0.0), min(centre + half, 1.0))


def rate(count: int, minutes: float) -> Estimate:
    """Garwood's interval for a Poisson count."""
    low = float(gammaincinv(count, 0.025)) if count else 0.0
    return Estimate(count / minutes, low / minutes, float(gammaincinv(count + 1, 0.975)) / minutes)


def paired_ratio(samples: Array, baseline: Array, statistic: Callable[[Array], float] = np.mean) -> Estimate:
    """By resampling whole games. A ratio means nothing unless the baseline's figure is above zero."""
    if not statistic(baseline) > 0:
        return Estimate(None)
    ratio, rng = float(statistic(samples) / statistic(baseline)), np.random.default_rng(0)
    draws = (rng.integers(len(samples), size=len(samples)) for _ in range(_RESAMPLES))
    above, below = np.transpose([(statistic(samples[draw]), statistic(baseline[draw])) for draw in draws])
    if len(samples) < 2 or (below <= 0).any():
        return Estimate(ratio)
    return Estimate(ratio, *np.quantile(above / below, [1 - _UPPER_QUANTILE, _UPPER_QUANTILE]).tolist())
