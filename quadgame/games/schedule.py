"""Steps of a fixed length, begun by ticks that come at another rate."""

import math

_SLACK_S = 0.004  # a tick this early still begins a step, so that jitter does not cost a whole frame


def next_step_at(now: float, due_at: float, period_s: float) -> float | None:
    """When the step after this one is due, if the one that was due at `due_at` begins now. Otherwise None."""
    overdue = now + _SLACK_S - due_at
    return None if overdue < 0 else due_at + (math.floor(overdue / period_s) + 1) * period_s
