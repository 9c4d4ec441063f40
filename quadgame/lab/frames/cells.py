"""A block as rows of Python values, ready to be printed."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quadgame.lab.frames.table import Columns

# How the names of the columns of integers end.
WHOLE = (
    "frame",
    "game",
    "timer",
    "_shielded",
    "_rejected",
    "_late_plan",
    "_plan_dropped",
    "_action",
    "_goals",
    "_on_tail",
)

_DECIMALS = 6


def cells(block: Columns, texts: Mapping[str, NDArray[Any]], missing: object) -> list[list[Any]]:
    """`texts` has the words for each column of text, and `missing` stands in for NaN."""
    table = np.empty((len(block), len(block["time"])), object)
    blank = np.fromiter([missing], object)
    for values, (name, column) in zip(table, block.items(), strict=True):
        absent = ~(np.abs(column) < 1e18)
        column = np.where(absent, 0.0, column)
        if name in texts:
            values[:] = texts[name][column.astype(int)]
        else:
            values[:] = column.astype(int) if name.endswith(WHOLE) else column.round(_DECIMALS)
        values[absent] = blank
    rows: list[list[Any]] = table.T.tolist()
    return rows
