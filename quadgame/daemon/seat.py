"""One driven side's dealings with its planner: who is asked, what is due, and how often it has failed."""

import math
from collections import deque
from dataclasses import dataclass

from quadgame.daemon.config import Watchdog
from quadgame.games.api import RobotPhase


@dataclass
class Tally:
    decisions: int = 0
    late_plans: int = 0  # decisions that went to the fallback
    shield_overrides: int = 0  # decisions that the shield changed
    planner_failures: int = 0


class Seat:
    def __init__(self, side: str, planner: str, watchdog: Watchdog) -> None:
        self.side = side
        self.planner = planner
        self.robot, self.robot_reason = RobotPhase.NOT_READY, "not connected"
        self.tally = Tally()
        self.worker: int | None = None
        self.successor: int | None = None  # takes over once no plan is awaited
        self.due = math.inf  # when the awaited plan gives way to the fallback
        self.hung_at = math.inf  # finite while the worker is busy
        self.asked_at: float | None = None  # None: the planner's next decision has no past
        self.source = "fallback"
        self.shielded = False  # in the present decision
        self.owes_answer = False  # the last frame waits for the plan
        self._watchdog = watchdog
        self._failures: deque[float] = deque(maxlen=watchdog.failures)
        self._last_failure = ""
        self.served_at = 0.0  # by a usable plan

    def note_failure(self, now: float, cause: str) -> None:
        self.worker, self.hung_at = None, math.inf
        self.tally.planner_failures += 1
        self._failures.append(now)
        self._last_failure = cause

    def forgive(self, now: float) -> None:
        self._failures.clear()
        self._last_failure = ""
        self.served_at = now

    def hindrances(self) -> list[str]:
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
