"""A log as CSV or MCAP, a block of rows at a time."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import msgspec
import numpy as np

from quadgame.daemon.log_format import LogReader
from quadgame.errors import InputError
from quadgame.files import check_output, drafted
from quadgame.lab.export.mcap_file import write_mcap
from quadgame.lab.frames.cells import cells
from quadgame.lab.frames.table import Columns, Tabulator
from quadgame.lab.logs import TimeRange, logged_config, read_blocks

_WHOLE_LOG = TimeRange()


def export(reader: LogReader, out: Path, force: bool, times: TimeRange = _WHOLE_LOG) -> int:
    """Returns the number of pose frames. The rows of commands between frames are written, but not counted."""
    if out.suffix.lower() not in (".csv", ".mcap"):
        raise InputError(f"{out}: the name chooses the format; end it in .csv, .mcap, .mp4 or .gif")
    check_output(out, force, [reader.path])
    config = logged_config(reader)
    table, frames = Tabulator(config), 0

    def blocks() -> Iterator[Columns]:
        nonlocal frames
        for block in times.of(map(table.analysed, read_blocks(reader, table))):
            frames += int((block["timer"] == 0).sum())
            yield block
        if not frames and times != _WHOLE_LOG:
            raise InputError(
                f"{reader.path} lasts {table.now:.1f} s, and has no frame between --from and --to"
            )

    with drafted(out, force) as file:
        if out.suffix.lower() == ".csv":
            _write_csv(file, table, blocks())
        else:
            write_mcap(file, reader, config, table, blocks(), times)
    return frames


def csv_text(text: str) -> str:
    """One quoted cell, which no spreadsheet takes for a formula."""
    text = re.sub(r"[\x00-\x1f]", " ", text).replace('"', '""')
    return '"' + "'" * text.lstrip().startswith(("=", "+", "-", "@")) + text + '"'


def _write_csv(file: BinaryIO, table: Tabulator, blocks: Iterator[Columns]) -> None:
    """A JSON array is a CSV row in brackets, and msgspec prints numbers ten times as fast as `csv`."""
    encoder = msgspec.json.Encoder()
    for number, block in enumerate(blocks):
        if not number:
            file.write(",".join(block).encode() + b"\n")
        texts = {
            name: np.fromiter((msgspec.Raw(csv_text(text).encode()) for text in choices), object)
            for name, choices in table.texts.items()
        }
        rows = cells(block, texts, missing=msgspec.Raw(b""))
        file.write(encoder.encode_lines(rows)[1:-2].replace(b"]\n[", b"\n") + b"\n")
