"""Random numbers for kernels. The state is a record's `seed` field, so a copy draws the same numbers."""

import math

import numpy as np

from quadgame.compiled import kernel
from quadgame.games.hockey.records import Record


def new_seed(seed: int | list[int] | np.random.Generator) -> np.uint64:
    return np.random.default_rng(seed).integers(2**64, dtype=np.uint64)


@kernel
def uniform(owner: Record, low: float, high: float) -> float:
    """SplitMix64."""
    owner.seed += np.uint64(0x9E3779B97F4A7C15)
    bits = owner.seed
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    bits ^= bits >> np.uint64(31)
    return low + (high - low) * float(bits >> np.uint64(11)) / 2.0**53


@kernel
def normal_pair(owner: Record, deviation: float) -> tuple[float, float]:
    """Box and Muller's transform."""
    radius = deviation * math.sqrt(-2 * math.log(1 - uniform(owner, 0.0, 1.0)))
    angle = uniform(owner, 0.0, 2 * math.pi)
    return radius * math.cos(angle), radius * math.sin(angle)
