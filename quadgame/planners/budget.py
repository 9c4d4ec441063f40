"""How much work an anytime planner may do for one decision."""

import time

DEFAULT_WORK_CAP = 32  # for a planner that has no `work_cap` of its own


class Budget:
    """Says yes exactly `cap` times: `match` grants the planner's cap, and replay what the log recorded."""

    def __init__(self, cap: int) -> None:
        self.cap = cap
        self.granted = 0

    def more(self) -> bool:
        if self.granted >= self.cap:
            return False
        self.granted += 1
        return True


class TimedBudget(Budget):
    """Also says no, for good, once another round as long as the longest so far would end after `until`."""

    def __init__(self, cap: int, until: float) -> None:
        super().__init__(cap)
        self._until = until
        self._asked_at = 0.0
        self._longest_round = 0.0

    def more(self) -> bool:
        now = time.monotonic()
        if self.granted:
            self._longest_round = max(self._longest_round, now - self._asked_at)
        self._asked_at = now
        if now + self._longest_round > self._until:
            self.cap = self.granted
        return super().more()
