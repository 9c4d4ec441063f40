"""Users' planners, good and bad. The daemon loads them from this file."""

import ctypes
import os
import re
import signal
import time
from pathlib import Path


class Turner:
    def __init__(self, rules, rng, action=6):
        self.action = action

    def plan(self, state, budget):
        return self.action


class Searcher:
    """Its answer depends on its seed, its past, and how long it was allowed to think."""

    work_cap = 10**9

    def __init__(self, rules, rng):
        self.rng, self.seen, self.diagnostics = rng, 0, {}

    def observe(self, state, executed, dt):
        self.seen += executed

    def reset(self):
        self.seen = 0

    def plan(self, state, budget):
        rounds = 0
        while budget.more():
            time.sleep(0.004)
            rounds += 1
        self.diagnostics = {"rounds": rounds, "state": state}
        return 6 + (rounds + self.seen + self.rng.integers(3)) % 3


def _flood():
    while True:
        print("x" * 1000)


FAULTS = {
    "sleep": lambda: time.sleep(1000),
    "spin": lambda: re.match("(a+)+b", "a" * 99),  # in C, holding the GIL
    "raise": lambda: 1 / 0,
    "segfault": lambda: ctypes.string_at(0),
    "exit": lambda: os.kill(os.getpid(), signal.SIGKILL),
    "nan": lambda: float("nan"),
    "flood": _flood,
}


class Saboteur:
    """Commits the fault that is named in the file `fault`, once; or at every decision, if in `always`."""

    def __init__(self, rules, rng):
        self.once, self.always = Path("fault").absolute(), Path("always").absolute()
        self.warm = False

    def reset(self):
        self.warm = True

    def plan(self, state, budget):
        if self.warm and self.once.exists():
            name = self.once.read_text()
            self.once.unlink()
            return FAULTS[name]()
        return FAULTS[self.always.read_text()]() if self.warm and self.always.exists() else 8
