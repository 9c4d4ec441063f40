"""The values that hockey's kernels work on: numpy records, discs and float32 constants."""

import math
from typing import Any, NamedTuple

import numpy as np

from quadgame.compiled import kernel
from quadgame.games.hockey.layout import VX, VY, X, Y

# A numpy record. Kernels read `record.field` and change it in place; Python reads `record["field"]`.
Record = Any

# A float32 constant does not widen the expression that it is in.
ZERO, HALF, ONE, TWO, TINY = np.array([0, 0.5, 1, 2, 1e-12], np.float32)

inlined = kernel(forceinline=True, fastmath={"contract", "nsz", "nnan", "arcp"})


class Disc(NamedTuple):
    """The puck or a mallet."""

    x: float
    y: float
    vx: float
    vy: float


def new_record(dtype: np.dtype[Any], **fields: Any) -> Record:
    """Zeros, but for the fields given."""
    record = np.zeros(1, dtype)[0]
    for name, value in fields.items():
        record[name] = value
    return record


def boxed(record: Record) -> Record:
    """A record as an array of one, which costs 3 us less to pass to a kernel. The kernel takes `box[0]`."""
    return record.base


@inlined
def load(slots: Any, first: int = 0) -> Disc:
    return Disc(slots[first + X], slots[first + Y], slots[first + VX], slots[first + VY])


@inlined
def store(slots: Any, disc: Disc, first: int = 0) -> None:
    slots[first + X], slots[first + Y], slots[first + VX], slots[first + VY] = disc


@inlined
def clamp(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


@inlined
def norm(x: float, y: float) -> float:
    return math.sqrt(x * x + y * y)
