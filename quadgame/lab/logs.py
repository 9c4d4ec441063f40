"""What a session log says about the game that was played."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from quadgame.daemon.config import Config
from quadgame.daemon.events import Ask
from quadgame.daemon.log_format import LogReader
from quadgame.errors import InputError
from quadgame.games.api import Action, Array


class Step(NamedTuple):
    side: str
    time: float
    state: Array  # as the side's planner saw it
    executed: Action | None  # what led to it; None after a start, a hold or a change of planner


def logged_config(reader: LogReader) -> Config:
    if reader.header is None:
        raise InputError(
            f"{reader.path}: {reader.damage or 'it ends'} before its first record; it holds nothing"
        )
    try:
        return Config.model_validate(reader.header["config"])
    except (KeyError, ValueError) as error:
        raise InputError(
            f"{reader.path}: its configuration is not one that quadgame wrote: {error}"
        ) from None


def read_config(path: Path) -> Config:
    return logged_config(LogReader(path))


def read_steps(path: Path) -> Iterator[Step]:
    """Every state that a planner was asked about. Steps are missing while a planner was late."""
    for record in LogReader(path):
        for output in record.outputs:
            if isinstance(output, Ask):
                yield Step(output.side, record.time, np.array(output.state), output.executed)
