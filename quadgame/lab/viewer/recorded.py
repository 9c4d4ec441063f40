"""A log, read into a tape, with what another planner would have done if one is named."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from quadgame.config.loading import Overrides, amend
from quadgame.daemon.core.events import Plan
from quadgame.daemon.log_format import LogReader
from quadgame.files import printable
from quadgame.games.api import Action
from quadgame.lab.frames.table import Tabulator
from quadgame.lab.logs import flaw_of, logged_config, read_blocks
from quadgame.lab.planner_rerun import Reruns
from quadgame.lab.viewer.tape import Tape


class Recorded:
    def __init__(self, path: Path, overrides: Overrides, trusted: Sequence[str] = ()) -> None:
        self.reader = LogReader(path)
        self._config = logged = logged_config(self.reader)
        self._notes: Iterable[str] = ()
        actions, replay = None, {}
        if any(overrides):
            config = amend(logged, overrides)
            actions = self._replayed_actions(Reruns(logged, config, overrides, trusted))
            replay = {side: spec.name for side, spec in config.planners.items()}
        self._table = Tabulator(logged, actions, paths=True)
        self.tape = Tape(logged, logged.label or printable(path.name), self._table.marks, replay=replay)

    def run(self) -> None:
        """Reads the whole log into the tape."""
        tape, table = self.tape, self._table
        # A first picture that waits for no compiled code and no planner.
        first = itertools.islice(read_blocks(LogReader(self.reader.path), Tabulator(self._config)), 1)
        tape.recent = tuple(first)
        size = self.reader.path.stat().st_size
        for block in map(table.analysed, read_blocks(self.reader, table)):
            tape.add(block)
            tape.recent, tape.end, tape.progress = (), table.now, min(self.reader.offset / size, 0.99)
        tape.flaw = "; ".join(filter(None, [flaw_of(self.reader), *self._notes]))
        tape.end, tape.progress = table.now, 1.0

    def _replayed_actions(self, reruns: Reruns) -> Iterator[Action | str | None]:
        self._notes = reruns.notes
        for _, event, outputs, _ in LogReader(self.reader.path):
            answer = reruns.take(event, outputs)
            if isinstance(event, Plan):
                yield answer
        yield from itertools.repeat(None)
