"""What a session log says about the game that was played."""

import json
import math
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from quadgame.config.schema import Config
from quadgame.daemon.core.events import Ask
from quadgame.daemon.log_format import WRONG_SHAPE, LogReader
from quadgame.errors import InputError
from quadgame.games.api import Action, Array
from quadgame.lab.frames.table import Columns, Mark, Tabulator


class Step(NamedTuple):
    side: str
    time: float
    state: Array  # as the side's planner saw it
    executed: Action | None  # what led to it; None after a start, a hold or a change of planner


class TimeRange(NamedTuple):
    """In seconds from a log's first record, as on the viewer's timeline."""

    start: float = 0.0
    end: float = math.inf

    def of(self, blocks: Iterator[Columns]) -> Iterator[Columns]:
        """The rows that lie within it."""
        for block in blocks:
            if (inside := (block["time"] >= self.start) & (block["time"] <= self.end)).any():
                yield block if inside.all() else {name: column[inside] for name, column in block.items()}


class Log(NamedTuple):
    config: Config
    frames: dict[str, NDArray[Any]]  # a column for each name, with a row for each pose frame or timer command
    events: list[Mark]
    summary: dict[str, Any] | None  # the daemon's last status; None if the log was cut short
    flaw: str  # empty if the log is whole


def read_log(path: Path | str) -> Log:
    """The whole log as numpy arrays. docs/log-format.md lists the columns."""
    reader = LogReader(Path(path))
    config = logged_config(reader)
    table = Tabulator(config)
    parts: dict[str, list[Array]] = {}
    for block in read_blocks(reader, table):
        for name, column in table.analysed(block).items():
            parts.setdefault(name, []).append(column.copy())
    frames: dict[str, NDArray[Any]] = {name: np.concatenate(parts.pop(name)) for name in list(parts)}
    for name in frames.keys() & table.texts:
        frames[name] = np.array(table.texts[name], object)[frames[name].astype(int)]
    return Log(config, frames, table.marks, reader.summary, flaw_of(reader))


def read_blocks(reader: LogReader, table: Tabulator) -> Iterator[Columns]:
    """The log's rows, a few thousand at a time, up to any damage."""
    try:
        yield from table.blocks(reader)
    except (ValueError, TypeError, KeyError, struct.error):
        reader.damage = WRONG_SHAPE
    try:
        yield from table.rest()
    except (ValueError, TypeError, struct.error):
        reader.damage = WRONG_SHAPE


def joined(parts: list[Columns]) -> Columns:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def flaw_of(reader: LogReader) -> str:
    """What is missing from a log that has been read to its end."""
    flaws = [f"the daemon dropped {reader.dropped} records"] * bool(reader.dropped)
    if reader.damage or reader.summary is None:
        flaws.append(f"{reader.damage or 'the log has no end mark'}; read up to the last whole record")
    return "; ".join(flaws)


def with_lists(values: Any) -> Any:
    """A log reads back with tuples where the YAML had lists, and a user's planner can tell."""
    return json.loads(json.dumps(values))


def logged_config(reader: LogReader) -> Config:
    if reader.header is None:
        raise InputError(
            f"{reader.path}: {reader.damage or 'it ends'} before its first record; it holds nothing"
        )
    try:
        return Config.from_log(with_lists(reader.header["config"]))
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{reader.path}: its configuration is not one that quadgame wrote: {error}"
        ) from None


def read_steps(path: Path, game: str) -> Iterator[Step]:
    """Every state that a planner was asked about. Steps are missing while a planner was late."""
    reader = LogReader(path)
    if (logged := logged_config(reader).game) != game:
        raise InputError(f"{path} is a log of {logged}; this training needs logs of {game}")
    for record in reader:
        for output in record.outputs:
            if isinstance(output, Ask):
                yield Step(output.side, record.time, np.array(output.state), output.executed)
