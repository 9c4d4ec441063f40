"""What a camera or a mocap can make of the puck, through the real core on a table that it takes for real."""

import math
import random

import numpy as np
import pytest

from quadgame.games.api import Phase
from tests.gantry.bench import Bench


def table(*assignments, real=True):
    bench = Bench("hockey", *assignments, real=real)
    bench.run(1)
    bench.start()
    assert bench.phase is Phase.PLAYING, bench.cause
    bench.world.table.serving = False
    return bench


def show_puck(bench, change):
    """From now on the puck's pose is `change(poses, seconds since)`."""
    began = bench.now

    def tamper(frame):
        poses = {**frame.poses, "puck": change(frame.poses, frame.time - began)}
        return [frame._replace(poses={role: pose for role, pose in poses.items() if pose})]

    bench.tamper = tamper


def shoot_past(bench):
    """The puck slides into blue's goal from behind its mallet."""
    bench.run_until(lambda: bench.mallet[0] > -0.2, 3)
    bench.world.table.put_puck(-0.36, 0.0, -1.5, 0.0)


def score(bench):
    return [figures["goals"] for figures in bench.core.arena.score().values()]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda poses, t: (-0.25 + 0.05 * math.sin(3 * t), 0.1 * math.cos(2 * t), 0.15), "above the table"),
        (lambda poses, t: (-0.3, 0.05, -0.8), "below the table"),
        (lambda poses, t: poses["blue"], "where a mallet is"),
    ],
)
def test_what_is_no_puck_on_the_table_holds_the_game_and_refuses_arming(change, cause):
    bench = table()
    show_puck(bench, change)
    assert bench.reaches(Phase.HOLDING, 1.05)
    assert cause in bench.cause
    assert cause in bench.order("resume")[0]
    bench.order("stop")
    assert cause in bench.refusal(1)


def test_the_table_may_stand_at_any_height():
    bench = Bench("hockey", real=True)
    heights = {"blue": 0.95, "red": 0.85, "puck": 0.8}
    bench.tamper = lambda frame: [
        frame._replace(poses={role: (x, y, heights[role]) for role, (x, y, _) in frame.poses.items()})
    ]
    bench.start()
    bench.world.table.put_puck(0, 0, 0, 3)
    assert not bench.reaches(Phase.HOLDING, 1.5)
    heights["puck"] = 0.95
    assert bench.reaches(Phase.HOLDING, 1.05)


@pytest.mark.parametrize(("rate_hz", "noise"), [(200, 0.0015), (60, 0.003), (30, 0.006)])
def test_a_stall_is_seen_through_noise_that_nobody_stated(rate_hz, noise):
    bench = table(f"emulator.rate_hz={rate_hz}", f"emulator.plant.noise={noise}")
    bench.world.table.put_puck(0, 0)
    assert bench.reaches(Phase.HOLDING, 1.2)
    assert "stalled" in bench.cause
    stream = bench.core.arena._monitor["tracker"]["stream"]
    assert stream["period"] == pytest.approx(1 / rate_hz, rel=0.01)
    assert stream["noise"] == pytest.approx(noise, rel=0.3)


@pytest.mark.parametrize(("rate_hz", "noise"), [(30, 0.0005), (60, 0.003)])
def test_the_puck_is_tracked_at_a_rate_and_noise_that_nobody_stated(rate_hz, noise):
    bench, errors = table(f"emulator.rate_hz={rate_hz}", f"emulator.plant.noise={noise}"), []
    puck = bench.world.table.puck

    def watch(now, event, outputs):
        if hasattr(event, "poses"):
            errors.append(math.dist(bench.core.arena.state("blue")[:2], puck[:2]))

    bench.world.table.put_puck(0, 0, 0, 3)
    bench.run(0.2)
    bench.observers.append(watch)
    assert not bench.reaches(Phase.HOLDING, 2)
    assert np.quantile(errors, 0.9) < 2.5 * noise


def test_a_puck_that_lies_still_within_reach_holds_the_game_until_resume():
    bench = table("players.blue.planner.name=still")
    bench.world.table.put_puck(-0.2, 0.1)
    for _ in range(2):
        assert not bench.reaches(Phase.HOLDING, 2.9)
        assert bench.reaches(Phase.HOLDING, 0.2)
        assert "lain still" in bench.cause
        bench.run(0.5)
        assert not bench.order("resume")


def test_a_blob_in_the_goal_is_no_goal():
    bench = table("emulator.rate_hz=60", real=False)
    bench.world.table.put_puck(0, 0, 0, 3)
    show_puck(bench, lambda poses, t: poses["puck"] if t % 1 < 0.6 else (0.51, 0.0, 0.0))
    bench.run(3)
    assert (score(bench), bench.phase) == ([0, 0], Phase.PLAYING)


@pytest.mark.parametrize(("height", "goals"), [(0.1, 0), (0.0, 1), (-0.1, 1)])
def test_a_puck_that_flies_over_the_goal_does_not_score(height, goals):
    bench = table(real=False)
    show_puck(bench, lambda poses, t: (min(2 * t, 0.6), 0.03, height * (t > 0.2)))
    hidden = bench.tamper
    bench.tamper = lambda frame: [
        made._replace(poses={role: made.poses[role] for role in ("blue", "puck")}) for made in hidden(frame)
    ]
    bench.run(0.8)
    assert score(bench) == [goals, 0]


def test_a_goal_counts_though_the_source_repeats_the_last_pose():
    bench, seen = table("emulator.rate_hz=60", real=False), []
    bench.world.table.put_puck(0, 0)
    show_puck(bench, lambda poses, t: seen.append(poses.get("puck") or seen[-1]) or seen[-1])
    bench.run(1.1)
    shoot_past(bench)
    bench.run(0.5)
    assert score(bench) == [0, 1] == list(bench.world.table.goals.values())


@pytest.mark.parametrize(("hidden_s", "goals"), [(0.15, 0), (9, 1)])
def test_a_puck_that_slides_across_the_goal_and_vanishes_there_was_knocked_in(hidden_s, goals):
    bench = table("emulator.rate_hz=60", real=False)
    bench.world.table.put_puck(0, 0)

    def slide(poses, t):
        return None if 0.8 < t < 0.8 + hidden_s else (0.475, min(0.3 * t - 0.22, 0.22), 0.0)

    show_puck(bench, slide)
    bench.run(1.6)
    assert score(bench) == [goals, 0]


def test_two_pucks_hold_the_game_until_one_is_gone():
    bench, chance = table(real=False), random.Random(1)
    bench.world.table.put_puck(0, 0, 0, 1)
    show_puck(
        bench, lambda poses, t: poses["puck"] if chance.random() < 0.5 else (0.2, chance.gauss(0.2, 5e-4), 0)
    )
    assert bench.reaches(Phase.HOLDING, 3)
    assert "second puck" in bench.cause
    show_puck(bench, lambda poses, t: poses["puck"])
    bench.run(1)
    assert not bench.order("resume")
