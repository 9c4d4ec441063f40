"""A log as one HTML file. A long one loses frames, but no event, and as few as can be round its faults."""

import math
from pathlib import Path

import numpy as np

from quadgame.errors import InputError
from quadgame.files import check_output, write_atomically
from quadgame.lab.viewer.document import document
from quadgame.lab.viewer.recorded import Recorded
from quadgame.lab.viewer.tape import Block, pack, unpack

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
    for fault in faults[(faults > block.start - _AFTER_S) & (faults < block.end + _BEFORE_S)]:
        kept |= (times > fault - near * _BEFORE_S) & (times < fault + near * _AFTER_S)
    kept[-1] = True
    rows = np.flatnonzero(kept)
    # A row stands for those left out after it, so it takes their worst timing.
    return pack(
        {
            name: np.fmax.reduceat(column, rows) if name.endswith(("_ms", "_action")) else column[rows]
            for name, column in columns.items()
        }
    )
