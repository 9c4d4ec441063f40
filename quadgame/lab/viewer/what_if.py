"""What another planner would have chosen in each logged state, and where that differs from the log."""

import itertools
import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from quadgame.config.loading import Overrides, amend
from quadgame.config.schema import Config
from quadgame.daemon.core.events import Plan
from quadgame.daemon.log_format import LogReader
from quadgame.errors import InputError
from quadgame.games.api import Action
from quadgame.lab.planner_rerun import Reruns
from quadgame.lab.viewer.tape import with_properties

_SAME = 0.005  # m, m/s or rad/s
_APART_S = 0.4  # differences that lie nearer together are one stretch, with one mark
_SEEN_BY_PLANNERS = re.compile(r"\s*(rules\b|players(\.\w+)?\s*=|players\.\w+\.planner\b)")


@dataclass
class Agreement:
    plans: int = 0
    same: int = 0
    failed: int = 0


class WhatIf:
    def __init__(self, logged: Config, overrides: Overrides, trusted: Sequence[str]) -> None:
        config = amend(logged, overrides)
        for text in overrides.assignments:
            if not _SEEN_BY_PLANNERS.match(text):
                raise InputError(
                    f"--set {text} would change nothing here, since only the planners are run again; "
                    "set a key under rules or players.SIDE.planner, or use `quadgame replay`"
                )
        self._reruns = Reruns(logged, config, overrides, trusted)
        self.notes = self._reruns.notes
        self.about = {"changes": list(overrides.assignments), "rules": with_properties(config.rules)}
        self.agreement = {side: Agreement() for side in config.planners}

    def actions(self, log: Path, mark: Callable[[str, str, str], None]) -> Iterator[Action | str | None]:
        """The answer for each `Plan` record. `mark` takes the kind, text and side of what is noteworthy."""
        planners: dict[str, str] = {}
        differed_at = dict.fromkeys(self.agreement, -math.inf)
        for time, event, outputs, _ in LogReader(log):
            name = self._reruns.planner_of(event.worker) if isinstance(event, Plan) else ""
            answer = self._reruns.take(event, outputs)
            if not isinstance(event, Plan):
                continue
            if answer is not None:
                side, failed, same = event.side, isinstance(answer, str), _is_same(event.action, answer)
                tally = self.agreement[side]
                if planners.get(side) != name:
                    planners[side] = name
                    mark("replayed", name, side)
                if failed and (not tally.failed or time - differed_at[side] > _APART_S):
                    mark("warning", f"{side}'s replayed planner {name} fails: {answer}", side)
                elif not same and time - differed_at[side] > _APART_S:
                    mark("difference", f"{side}: {name} would differ", side)
                if not same:
                    differed_at[side] = time
                tally.plans += 1
                tally.same += same
                tally.failed += failed
            yield answer
        yield from itertools.repeat(None)


def _is_same(logged: Action, other: Action | str) -> bool:
    if isinstance(logged, tuple) and isinstance(other, tuple) and len(logged) == len(other):
        return all(abs(one - two) < _SAME for one, two in zip(logged, other, strict=True))
    return logged == other
