"""Upgrades the records of a format 1 log, which has sentences where format 2 has typed outputs."""

from collections.abc import Iterable, Iterator
from typing import Any

from quadgame.config.schema import Config
from quadgame.daemon.core import events
from quadgame.daemon.core.core import KEEP_ALIVE_S, SILENCE_S
from quadgame.daemon.core.events import Output, Record, ScoreChanged, StateChanged
from quadgame.daemon.core.frame_clock import FrameClock
from quadgame.daemon.core.pose_gate import PoseGate
from quadgame.daemon.core.supervisor import Trigger
from quadgame.drivers.mocap.message import Frame
from quadgame.games.api import ARMED, SIDES, Arena, Phase
from quadgame.plugins import find_game

_PHASES = {phase.value: phase for phase in Phase}


class Upgrade:
    def __init__(self, header: dict[str, Any]) -> None:
        self._config = Config.from_log(header["config"])
        self._game = find_game(self._config.game)
        self._goals = dict.fromkeys(SIDES, 0)
        self._arena: Arena | None = None  # only while goals can be scored
        self._has_worker: dict[str, bool] = {}  # for the sides that have had one
        self._time = self._keep_alive_at = 0.0

    def records(self, records: Iterable[Record]) -> Iterator[Record]:
        for record in records:
            self._time, event, outputs, _ = record
            added = self._count_goals(self._arena, event) if self._arena else []
            if type(event) not in (Frame, events.Plan) and events.Refusal not in map(type, outputs):
                added += self._take_event(event)
            for output in outputs:
                if type(output) is events.Notice:
                    added += self._typed(output, record)
                elif type(output) is events.Dismiss and output.broken:
                    self._has_worker[output.side] = False
            outputs[:0] = added
            yield record

    def final_score(self, summary: dict[str, Any]) -> Iterator[Record]:
        """Corrects the count to the daemon's own final score, should today's tracker disagree with it."""
        for side, figures in summary.get("players", {}).items():
            if "goals" in figures and (change := figures["goals"] - self._goals[side]):
                yield Record(self._time, events.Timer(), [self._score(side, change, corrected=True)], 0.0)

    def _take_event(self, event: events.Event) -> list[Output]:
        if type(event) is events.Correction:
            return [self._score(*event, corrected=True)] if event.points else []
        if type(event) is events.WorkerReady:
            reloaded, self._has_worker[event.side] = self._has_worker.get(event.side), True
            return [] if reloaded is None else [events.Swap(event.side, event.worker, reloaded)]
        if type(event) is events.Begin and self._game.name == "hockey":
            self._goals, self._counted = dict.fromkeys(SIDES, 0), dict.fromkeys(SIDES, 0.0)
            self._clock, self._gate = FrameClock(), PoseGate(self._game.bodies)
            self._arena = arena = self._game.part("arena")(self._config.rules, self._config.lineup)
            for arrived, frame in event.frames:
                self._see(arena, arrived, frame, armed=False)
        return []

    def _typed(self, notice: events.Notice, record: Record) -> list[Output]:
        word, _, cause = notice.text.partition(": ")
        if notice.level == "error":
            return [events.Fault(cause)]
        if not (state := _PHASES.get(word)):
            return []
        if self._arena and state in ARMED:
            self._arena.enter(self._time, state)
        else:
            self._arena = None
        return [StateChanged(state, _trigger(state, notice, record), cause)]

    def _count_goals(self, arena: Arena, event: events.Event) -> list[Output]:
        """Format 1 holds no goals. This shows an arena what the daemon's saw, gaps in the poses included."""
        if type(event) is Frame:
            self._see(arena, self._time, event, armed=True)
        elif type(event) is events.Timer and self._time >= self._keep_alive_at:
            self._keep_alive_at = self._time + KEEP_ALIVE_S
            arena.see(self._time, self._time, {})
        else:
            return []
        scored: list[Output] = []
        for side, figures in arena.score().items():
            if figures["goals"] > self._counted[side]:
                self._counted[side] += 1
                scored.append(self._score(side, 1, corrected=False))
        return scored

    def _see(self, arena: Arena, now: float, frame: Frame, armed: bool) -> None:
        if (captured := self._clock.capture_time(now, frame)) is not None:
            self._keep_alive_at = now + SILENCE_S
            arena.see(now, captured, self._gate.believable(captured, frame.poses, armed))

    def _score(self, side: str, change: int, corrected: bool) -> ScoreChanged:
        self._goals[side] += change
        return ScoreChanged(side, self._goals[side], change, corrected)


def _trigger(state: Phase, notice: events.Notice, record: Record) -> Trigger:
    if type(record.event) is events.Order:
        return Trigger(record.event.name)
    if type(record.event) is events.TakeOver:
        return Trigger.TAKE_OVER
    if notice.level == "warning":
        return Trigger.HOLD
    if state is Phase.LANDING:
        failed = any(type(output) is events.Notice and output.level == "error" for output in record.outputs)
        return Trigger.FAULT if failed else Trigger.STOP
    return Trigger.ARM if state is Phase.STARTING else Trigger.SETTLED
