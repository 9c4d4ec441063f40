"""What protects a person who reaches onto the table, with each kind of robot."""

import math

import pytest

from quadgame.games.api import Phase
from tests.gantry.bench import Bench

pytestmark = pytest.mark.parametrize("name", ["hockey", "hockey-grbl", "hockey-evo"])


def keep_puck_in_play(bench):
    """Sliding along the centre line, where nobody reaches it."""
    bench.world.table.put_puck(0, 0, 0, 3)


def real_game(name):
    bench = Bench(name, real=True)
    bench.run(1.5)
    keep_puck_in_play(bench)
    return bench.play()


@pytest.mark.parametrize(("fault", "cause"), [("hide_puck", "hidden"), ("stall_puck", "stalled")])
def test_a_real_gantry_stops_for_an_unattended_puck_until_resume(name, fault, cause):
    bench = real_game(name)
    bench.suffer(fault, for_s=3)
    assert not bench.reaches(Phase.HOLDING, 0.9)
    assert bench.reaches(Phase.HOLDING, 0.6)
    assert cause in bench.cause
    assert cause in bench.order("resume")[0]
    bench.run(0.3)
    assert bench.travel(1.6) < 0.001
    keep_puck_in_play(bench)
    assert bench.travel(0.5) < 0.001
    assert not bench.order("resume")
    assert 0.1 < bench.top_speed(0.9) < 2.05 * bench.config.rules.safety.slow_speed
    assert bench.top_speed(1) > 0.6


def test_a_real_gantry_that_is_held_back_stops_until_resume(name):
    bench = real_game(name)
    bench.suffer("jam", for_s=0.6)
    assert bench.reaches(Phase.HOLDING, 0.6)
    assert "not following" in bench.cause
    bench.run(0.6)
    assert bench.travel(1) < 0.001


def test_an_emulated_mallet_that_does_not_follow_is_a_fault(name):
    bench = Bench(name).play()
    bench.suffer("jam", for_s=1)
    assert bench.reaches(Phase.FAULT)
    assert "not following" in bench.cause
    assert bench.travel(2) < 0.001


def test_a_mallet_that_the_mocap_loses_is_a_fault(name):
    bench = Bench(name).play()
    bench.suffer("hide_mallet")
    assert bench.reaches(Phase.FAULT)
    assert "not tracked" in bench.cause
    assert bench.travel(1) < 0.001


def test_the_speed_cap_holds_on_the_machine(name):
    bench = Bench(name, "rules.safety.speed_cap=0.4").play()
    places = [bench.mallet]
    for _ in range(20):
        bench.run(0.1)
        places.append(bench.mallet)
    assert 0.03 < max(map(math.dist, places, places[1:])) < 0.1 * 0.4 * math.sqrt(2) * 1.1


@pytest.mark.parametrize("moment", ["starting", "parking"])
def test_pause_stops_a_gantry_that_starts_or_parks(name, moment):
    bench = Bench(name)
    if moment == "parking":
        bench.play().run_until(lambda: math.dist(bench.mallet, bench.config.rules.home) > 0.2, 3)
        bench.order("stop")
        bench.run(0.3)
    else:
        bench.run(1.5)
        keep_puck_in_play(bench)
        assert not bench.refusal(0.1)
    assert not bench.order("pause")
    bench.run(0.3)
    assert bench.travel(2) < 0.001
    assert bench.phase is Phase.STOPPED
    assert moment == "starting" or math.dist(bench.mallet, bench.config.rules.home) > 0.03
