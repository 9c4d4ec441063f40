"""Asks the planners' workers for plans, and falls back when a plan is late or a worker fails."""

import math
from collections.abc import Callable

from quadgame.config.schema import Config
from quadgame.daemon.core.events import LatePlan, Output, Plan, PlanDropped, WorkerFailed, WorkerReady
from quadgame.daemon.core.player_slot import PlayerSlot
from quadgame.games.api import Action, Arena


class Planning:
    """The core's dealings with the planners. It gives each decision to the arena, and adds to `outputs`.

    `answer` sends a side its command. It is called once the decision that a frame waits for is made.
    """

    arena: Arena  # of the present game

    def __init__(
        self, config: Config, outputs: list[Output], answer: Callable[[float, PlayerSlot], None]
    ) -> None:
        self.slots = {
            side: PlayerSlot(side, spec.name, config.deadline_ms / 1000, config.watchdog)
            for side, spec in config.planners.items()
        }
        self._outputs, self._answer, self._hang_s = outputs, answer, config.watchdog.hang_s

    def ask(self, now: float, slot: PlayerSlot, frame_period: float) -> None:
        """Begins a decision."""
        if slot.due < math.inf:  # the last request still has time, and its plan will serve this tick
            self._outputs += slot.miss_step(now, frame_period)
            return
        slot.begin_decision()
        if slot.worker is None or slot.hung_at < math.inf:
            self._decide(now, slot, None)
        else:
            self._outputs.append(slot.ask(now, slot.worker, self.arena))

    def fall_back(self, now: float, slot: PlayerSlot) -> None:
        """Decides without the planner."""
        if slot.due == math.inf:  # an awaited plan is counted already
            slot.begin_decision()
        self._decide(now, slot, None)

    def expire(self, now: float) -> None:
        """Gives up on plans that are overdue, and on workers that hang."""
        for slot in self.slots.values():
            self._expire(now, slot)

    def answer_pending_frames(self, now: float) -> None:
        """Every frame gets one command, even if its plan is still awaited when the next one comes."""
        for slot in self.slots.values():
            if slot.hung_at < math.inf:  # only a busy worker can keep a frame waiting
                self._expire(now, slot)
                if slot.owes_answer:
                    self._answer(now, slot)

    def on_plan(self, now: float, plan: Plan) -> None:
        slot = self.slots[plan.side]
        if plan.worker == slot.worker:
            slot.hung_at = math.inf
        if plan.worker == slot.worker and slot.due < math.inf:
            self._decide(now, slot, plan.action)
        else:
            self._outputs.append(PlanDropped(plan.side))

    def on_worker_ready(self, now: float, ready: WorkerReady) -> None:
        self._outputs += self.slots[ready.side].add_worker(ready)

    def on_worker_failed(self, now: float, failure: WorkerFailed) -> None:
        slot = self.slots[failure.side]
        if failure.worker == slot.successor:  # it died before its turn: give up the awaited plan
            self._decide(now, slot, None)
        if failure.worker == slot.worker:
            self._fail(now, slot, failure.cause)

    def _expire(self, now: float, slot: PlayerSlot) -> None:
        if now >= slot.due:
            self._decide(now, slot, None)
        if now >= slot.hung_at:
            self._fail(now, slot, f"it hung for over {self._hang_s:g} s")

    def _decide(self, now: float, slot: PlayerSlot, action: Action | None) -> None:
        self.arena.choose(slot.side, action)
        slot.due = math.inf
        if action is None:
            slot.source = "fallback"
            slot.tally.late_plans += 1
            self._outputs.append(LatePlan(slot.side))
        else:
            slot.source, slot.served_at = "planner", now
        if slot.owes_answer:
            self._answer(now, slot)
        if slot.successor is not None:
            self._outputs += slot.hand_over()

    def _fail(self, now: float, slot: PlayerSlot, cause: str) -> None:
        self._outputs += slot.replace_worker(now, cause)
        if slot.due < math.inf:
            self._decide(now, slot, None)
