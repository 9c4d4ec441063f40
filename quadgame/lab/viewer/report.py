"""A log as one HTML file. A long one loses frames, but no event, and as few as can be round its faults."""

import math
from pathlib import Path

import numpy as np

from quadgame.errors import InputError
from quadgame.files import check_output, write_atomically
from quadgame.lab.viewer.document import document
from quadgame.lab.viewer.recorded import Recorded
from quadgame.lab.viewer.tape import Block, is_plan, pack, unpack

BUDGET_BYTES = 16_000_000  # for the frames

_BEFORE_S, _AFTER_S = 3.0, 1.0  # round a fault


def write_report(source: Recorded, out: Path, force: bool) -> int:
    """Returns the number of frames in the log."""
    if out.suffix != ".html":
        raise InputError(f"{out}: a report is a web page; end its name in .html")
    check_output(out, force, [source.reader.path])
    source.run()
    tape = source.tape
    faults = np.array([mark.time for mark in tape.marks if mark.kind == "fault"])
    whole = blocks = list(tape.blocks.values())
    stride, near = 1, 1.0
    while (size := sum(len(block.data) for block in blocks)) > BUDGET_BYTES and stride < tape.frames:
        near /= 1 + (stride > 1)  # thinning was not enough, so there are many faults
        stride = math.ceil(1.3 * stride * size / BUDGET_BYTES)
        blocks = [_thinned(block, stride, faults, near) for block in whole]
    data = {
        "about": tape.about | {"stride": stride},
        "news": tape.news(),
        "blocks": [block._asdict() for block in blocks],
    }
    write_atomically(out, document(data).encode(), force)
    return tape.frames


def _thinned(block: Block, stride: int, faults: np.ndarray, near: float) -> Block:
    columns = unpack(block)
    times = columns["time"]
    kept = np.arange(len(times)) % stride == 0
    if (
        frames := np.flatnonzero(columns["timer"] == 0)
    ).size:  # a row with poses is worth more than a timer's
        kept[frames[::stride]] = True
    for fault in faults[(faults > block.start - _AFTER_S) & (faults < block.end + _BEFORE_S)]:
        kept |= (times > fault - near * _BEFORE_S) & (times < fault + near * _AFTER_S)
    kept[-1] = True
    rows = np.flatnonzero(kept)
    return pack({name: _thinned_column(name, column, rows) for name, column in columns.items()})


def _thinned_column(name: str, column: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """A kept row takes the worst timing of those left out after it, and the last plan of those before."""
    if name.endswith("_ms"):
        return np.asarray(np.fmax.reduceat(column, rows))
    if is_plan(name):
        last = np.maximum.accumulate(np.where(np.isnan(column), -1, np.arange(len(column))))[rows]
        return np.where(last > np.append(-1, rows[:-1]), column[last], np.nan)
    return np.asarray(column[rows])
