"""A log, read into a tape, with what another planner would have done if one is named."""

import itertools
from collections.abc import Sequence
from pathlib import Path

from quadgame.config.loading import Overrides
from quadgame.daemon.log_format import LogReader
from quadgame.files import printable
from quadgame.games.api import Phase
from quadgame.lab.frames.table import Mark, Tabulator
from quadgame.lab.logs import flaw_of, logged_config, read_blocks
from quadgame.lab.viewer.tape import Tape
from quadgame.lab.viewer.what_if import WhatIf


class Recorded:
    def __init__(self, path: Path, overrides: Overrides, trusted: Sequence[str] = ()) -> None:
        self.reader = LogReader(path)
        self._config = config = logged_config(self.reader)
        self._what_if = what_if = WhatIf(config, overrides, trusted) if any(overrides) else None
        self._table = Tabulator(config, what_if.actions(path, self._mark) if what_if else None, paths=True)
        title = config.label or printable(path.name)
        self.tape = Tape(config, title, self._table.marks, replay=what_if and what_if.about)
        self.tape.agreement = what_if.agreement if what_if else {}

    def run(self) -> None:
        """Reads the whole log into the tape."""
        tape, table = self.tape, self._table
        # A first picture that waits for no compiled code and no planner.
        first = itertools.islice(read_blocks(LogReader(self.reader.path), Tabulator(self._config)), 1)
        tape.recent = tuple(first)
        size = self.reader.path.stat().st_size
        for block in map(table.analysed, read_blocks(self.reader, table)):
            tape.add(tape.prepared(block))
            tape.recent, tape.end, tape.progress = (), table.now, min(self.reader.offset / size, 0.99)
        table.marks += final_score(table.marks, self.reader)
        tape.flaw = "; ".join(
            filter(None, [flaw_of(self.reader), *(self._what_if.notes if self._what_if else ())])
        )
        tape.end, tape.progress = table.now, 1.0

    def _mark(self, kind: str, text: str, side: str) -> None:
        self._table.marks.append(Mark(self._table.now, kind, text, side))


def final_score(marks: list[Mark], reader: LogReader) -> list[Mark]:
    """A mark with the daemon's own figures for the last game, from the time when they last changed."""
    states = [mark for mark in marks if mark.kind == "state"]
    changes = [after for before, after in itertools.pairwise(states) if before.event.state is Phase.PLAYING]
    changes += [mark for mark in states if mark.event.state in (Phase.STARTING, Phase.PLAYING)]
    changes += [mark for mark in marks if mark.kind in ("goal", "correction")]
    if not (changes and reader.summary and states and states[-1].event.state is not Phase.PLAYING):
        return []
    return [Mark(max(mark.time for mark in changes), "score", "", "", reader.summary.get("players", {}))]
