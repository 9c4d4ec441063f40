"""Compiled kernels give the same results, whatever the cache holds and whatever was compiled before."""

import os
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np

from quadgame.compile_cache import cache_in
from quadgame.compiled import kernel

PLANS = """
import numpy as np
from quadgame.games.hockey.game import incoming_puck
from quadgame.games.hockey.rules import HockeyRules
from quadgame.planners.budget import Budget
from quadgame.planners.hockey.scripted import Scripted

rules, rng = HockeyRules(), np.random.default_rng(0)
planner = Scripted(rules, rng)
state = incoming_puck(rules)
for _ in range(2000):
    planner.reset()
    print(planner.plan(state + rng.normal(0, 0.2, state.shape), Budget(None)))
"""


def test_a_first_start_plans_as_later_ones_do_so_that_its_log_replays(folder):
    environment = os.environ | {"XDG_CACHE_HOME": str(folder / "cache")}
    first, later = (subprocess.check_output([sys.executable, "-c", PLANS], env=environment) for _ in range(2))
    assert len(set(first.splitlines())) > 500
    assert not set(first.splitlines()) ^ set(later.splitlines())


def test_a_kernel_does_not_take_fastmath_from_its_first_caller():
    @kernel(cache=False)
    def total(values):
        result = 0.0
        for index in range(len(values)):
            result += values[index]
        return result

    @kernel(cache=False, fastmath=True)
    def caller(values):
        return total(values)

    values = np.random.default_rng(0).normal(size=10_000)
    caller(values)
    assert total(values) == values.cumsum()[-1]


def test_a_damaged_or_unwritable_compile_cache_costs_only_time(folder, capsys):
    def double(x):
        return 2 * x

    def loads_from_cache(home="cache"):
        cache_in(folder / home / "digest", compiled := numba.njit(double))
        assert compiled(21) == 42
        return bool(compiled.stats.cache_hits)

    def flip_a_bit(data):
        return data[: (middle := len(data) // 2)] + bytes([data[middle] ^ 1]) + data[middle + 1 :]

    assert [loads_from_cache(), loads_from_cache()] == [False, True]
    for pattern, damage in (
        ("*.nbi", lambda data: data[:50]),
        ("*.nbc", lambda _: b""),
        ("*.nbc", flip_a_bit),
    ):
        (path,) = folder.rglob(pattern)
        path.write_bytes(damage(path.read_bytes()))
        assert [loads_from_cache(), loads_from_cache()] == [False, True]
    assert not capsys.readouterr().err
    Path("file").touch()
    assert [loads_from_cache("file"), loads_from_cache("file")] == [False, False]
    assert capsys.readouterr().err.count("set XDG_CACHE_HOME") == 1
