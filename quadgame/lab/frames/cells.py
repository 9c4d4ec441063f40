"""A block as rows of Python values, ready to be printed."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quadgame.lab.frames.table import Columns

WHOLE = ("frame", "game", "_shielded", "_action", "_goals", "_on_tail")  # how the integers' names end

_DECIMALS = 6


def cells(block: Columns, texts: Mapping[str, NDArray[Any]], missing: object) -> list[list[Any]]:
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
