"""One driven side's planner: which worker is asked, when its plan is due, and how often it has failed."""

import math
from collections import deque
from dataclasses import dataclass

from quadgame.config.schema import Watchdog
from quadgame.daemon.core.events import Ask, Dismiss, LatePlan, Notice, Output, Swap, WorkerReady
from quadgame.games.api import Arena, RobotPhase
from quadgame.games.schedule import next_step_at

PLAN_SHARE = 0.8  # of the deadline; the rest is the margin for sending the fallback
BUDGET_SHARE = 0.6  # of the deadline, for an anytime planner's search


@dataclass
class Tally:
    decisions: int = 0
    late_plans: int = 0  # decisions with no plan of their own: a fallback, or a step missed while planning
    shield_overrides: int = 0  # decisions that the shield changed
    planner_failures: int = 0


class PlayerSlot:
    def __init__(self, side: str, planner: str, deadline: float, watchdog: Watchdog) -> None:
        self.side = side
        self.planner = planner
        self.robot, self.robot_reason = RobotPhase.NOT_READY, "not connected"
        self.telemetry: dict[str, float | str] = {}
        self.tally = Tally()
        self.worker: int | None = None
        self.successor: int | None = None  # takes over once no plan is awaited
        self.due = math.inf  # when the awaited plan gives way to the fallback
        self.hung_at = math.inf  # finite while the worker is busy
        self.asked_at: float | None = None  # None: the next request has no previous step
        self.source = "fallback"
        self.shielded = False  # in the present decision
        self.owes_answer = False  # the last frame waits for the plan
        self._deadline, self._watchdog = deadline, watchdog
        self._period: float | None = None  # from the planner's `rate_hz`
        self._next_period: float | None = None  # the successor's
        self._decide_at = 0.0
        self._failures: deque[float] = deque(maxlen=watchdog.failures)
        self._last_failure = ""
        self._missed_a_step = False
        self._has_had_worker = self._is_restart = False
        self.served_at = 0.0  # when the last usable plan came

    def is_due(self, now: float, step_begins: bool) -> bool:
        """Whether this tick begins a decision: at the planner's own rate, or else with a step of the game."""
        if self._period is None:
            return step_begins
        if (following := next_step_at(now, self._decide_at, self._period)) is None:
            return False
        self._decide_at = following
        return True

    def begin_decision(self) -> None:
        self.tally.decisions += 1
        self.shielded = False

    def miss_step(self, now: float, frame_period: float) -> list[Output]:
        """Counts a step that begins while the last step's plan is awaited, and warns of the first."""
        if self.asked_at is None or now - self.asked_at < frame_period / 2:
            return []  # the frames came in a burst, which is not the planner's doing
        self.tally.decisions += 1
        self.tally.late_plans += 1
        if self._missed_a_step:
            return [LatePlan(self.side)]
        self._missed_a_step = True
        text = (
            f"{self.side}'s planner {self.planner} took longer than a step of the game, so its last action "
            "stood. Each such step counts in late_plans; lower its work_cap if there are many"
        )
        return [LatePlan(self.side), Notice("warning", text)]

    def ask(self, now: float, worker: int, arena: Arena) -> Ask:
        side, asked_at, deadline = self.side, self.asked_at, min(self._deadline, self._period or math.inf)
        self.asked_at, self.due = now, now + PLAN_SHARE * deadline
        self.hung_at = now + deadline + self._watchdog.hang_s
        last_step = arena.executed(side)
        executed, dt = (None, 0.0) if asked_at is None else (last_step, now - asked_at)
        return Ask(side, worker, arena.state(side).tolist(), executed, dt, now + BUDGET_SHARE * deadline)

    def add_worker(self, ready: WorkerReady) -> list[Output]:
        outputs = self._dismiss(self.successor)
        self.successor, self.planner = ready.worker, ready.planner["name"]
        self._is_restart = ready.restart
        rate_hz = ready.planner.get("rate_hz")
        self._next_period = 1 / rate_hz if rate_hz else None
        return [*outputs, Notice("info", f"{self.side}'s planner {self.planner} is ready"), *self.hand_over()]

    def hand_over(self) -> list[Output]:
        if self.successor is None or self.due < math.inf:
            return []
        outputs = self._dismiss(self.worker)
        if self._has_had_worker:
            reloaded = self.worker is not None and not self._is_restart
            outputs.append(Swap(self.side, self.successor, reloaded))
        self.worker, self.successor, self._has_had_worker = self.successor, None, True
        self.hung_at, self.asked_at, self._period = math.inf, None, self._next_period
        return outputs

    def replace_worker(self, now: float, cause: str) -> list[Output]:
        outputs = self._dismiss(self.worker, broken=True)
        self.worker, self.hung_at = None, math.inf
        self.tally.planner_failures += 1
        self._failures.append(now)
        self._last_failure = cause
        return [*outputs, Notice("warning", f"{self.side}'s planner {self.planner} is replaced: {cause}")]

    def enter_phase(self, now: float) -> list[Output]:
        """Stops waiting for a plan, and forgets past failures."""
        self.due, self.asked_at, self.source = math.inf, None, "fallback"
        self._decide_at = now
        self._failures.clear()
        self._last_failure, self.served_at, self._missed_a_step = "", now, False
        return self.hand_over()

    def resume_refusals(self) -> list[str]:
        """Why play cannot resume."""
        reasons = [f"{self.side}'s planner is not loaded yet"] if self.worker is None else []
        return [*reasons, self.robot_reason] if self.robot is RobotPhase.BLOCKED else reasons

    def breakdown(self, now: float) -> str:
        """Why the planner can no longer be relied on, if so."""
        watchdog, failures = self._watchdog, self._failures
        if len(failures) == watchdog.failures and now - failures[0] <= watchdog.window_s:
            problem = f"failed {len(failures)} times in {watchdog.window_s:g} s"
        elif now - self.served_at > watchdog.starve_s:
            problem = f"gave no plan in time for {watchdog.starve_s:g} s"
        else:
            return ""
        last = f" (last: {self._last_failure})" if self._last_failure else ""
        return f"{self.side}'s planner {self.planner} {problem}{last}"

    def _dismiss(self, worker: int | None, broken: bool = False) -> list[Output]:
        return [] if worker is None else [Dismiss(self.side, worker, broken)]
