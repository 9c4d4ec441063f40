"""Estimates with 95% intervals. An end that the data cannot give is None."""

import math
import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy  # `scipy.stats` is slow to import, and loads on first use
from numpy.typing import ArrayLike

from quadgame.games.api import Array

_RESAMPLES = 2000


class Estimate(NamedTuple):
    value: float | None
    low: float | None = None
    high: float | None = None

    def __format__(self, style: str) -> str:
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
    if len(values) < 2:
        return Estimate(float(values[0]) if len(values) else None)
    ends = values.mean() + scipy.stats.sem(values) * np.array(scipy.stats.t.interval(0.95, len(values) - 1))
    return Estimate(float(values.mean()), *ends.tolist())


def median(samples: ArrayLike) -> Estimate:
    """The interval lies between two of the samples, and needs six of them."""
    values = np.asarray(samples, dtype=float)
    if not len(values):
        return Estimate(None)
    low, high = scipy.stats.quantile_test(values).confidence_interval(0.95)
    return Estimate(float(np.median(values)), *([] if math.isnan(low + high) else [float(low), float(high)]))


def paired_difference(samples: ArrayLike, baseline: ArrayLike) -> Estimate:
    return mean(np.subtract(samples, baseline))


def share(hits: int, trials: int) -> Estimate:
    """Wilson's interval, for independent trials."""
    if trials == 0:
        return Estimate(None)
    return Estimate(
        hits / trials, *map(float, scipy.stats.binomtest(hits, trials).proportion_ci(0.95, "wilson"))
    )


def rate(count: int, minutes: float) -> Estimate:
    """Garwood's interval for a Poisson count."""
    low, high = scipy.stats.gamma.ppf([0.025, 0.975], [count, count + 1]).tolist()
    return Estimate(count / minutes, low / minutes if count else 0.0, high / minutes)


def paired_ratio(samples: Array, baseline: Array, statistic: Callable[[Array], float] = np.mean) -> Estimate:
    """By resampling whole games. A ratio means nothing unless the baseline's figure is above zero."""

    def ratio(above: Array, below: Array) -> float:
        return float(statistic(above) / divisor) if (divisor := statistic(below)) > 0 else math.nan

    if math.isnan(value := ratio(samples, baseline)):
        return Estimate(None)
    if len(samples) < 2:
        return Estimate(value)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # of a resample with no ratio
        low, high = scipy.stats.bootstrap(
            (samples, baseline),
            ratio,
            n_resamples=_RESAMPLES,
            batch=100,
            paired=True,
            method="percentile",
            random_state=np.random.default_rng(0),
        ).confidence_interval
    return Estimate(value) if math.isnan(low) else Estimate(value, float(low), float(high))
