"""A full-size table under a slow camera, where the sensing delay is as long as the gantry's lag."""

import math

import pytest

from quadgame.config.loading import Overrides, load_config
from quadgame.games.api import Phase
from quadgame.lab.calibrate.fit import calibrate_log
from quadgame.lab.check.offline import check_parts
from tests.gantry.bench import Bench
from tests.hockey.lags import true_lags
from tests.lab_setup.test_calibrate import configured, logged

LARGE = (
    "rules={length: 2, width: 1, puck_radius: 0.032, mallet_radius: 0.048, noise: 0.002, frame_rate_hz: 60}",
    "rules.lag_s=0.104",
    "mocap.latency_ms=40",
)


@pytest.mark.parametrize("name", ["hockey", "hockey-grbl"])
def test_a_healthy_gantry_plays_on_and_calibrate_tells_the_two_delays_apart(folder, name):
    """GRBL lags more than is stated in fast moves, and these are long and fast."""
    config = configured(name, *LARGE)
    findings, truth = calibrate_log(logged(folder, config, 8)), true_lags(config, 20)
    lag_s = 0.113 if name == "hockey-grbl" else truth.overall  # the first is GRBL's own, on simavr
    assert findings.quality["blue_lag_s"] == pytest.approx(lag_s, abs=0.003), findings.as_yaml()
    assert truth.overall == pytest.approx(lag_s, abs=0.004)
    assert truth.slow == pytest.approx(0.104, abs=0.005)  # some slow moves wait behind fast ones
    assert ("lag grows with its speed" in " ".join(findings.notes)) == (name == "hockey-grbl")
    assert findings.quality["sensing_delay_s"] == pytest.approx(0.04, abs=0.001)
    assert not {"speed", "acceleration"} & findings.settings["rules"].keys()
    assert "times as far" not in " ".join(findings.notes)


def test_a_full_speed_sweep_follows_and_a_jam_is_still_seen():
    bench = Bench("hockey-grbl", *LARGE).play()
    assert bench.travel(5) > 5
    assert bench.phase is Phase.PLAYING
    bench.suffer("jam")
    assert bench.reaches(Phase.LANDING, 0.6)
    assert "not following" in bench.cause


def test_check_says_when_the_mallet_cannot_reach_the_rails_or_the_lag_leaves_the_camera_out():
    def warnings(*assignments):
        still = dict.fromkeys(("blue", "red"), "still")
        return " ".join(check_parts(load_config("hockey", Overrides(still, [*LARGE, *assignments]))))

    assert "on a rail or in a corner" in warnings() and "set reach_y to 0.442" in warnings()
    assert not warnings("rules.reach_y=0.442")
    assert "in a corner" in warnings("rules.reach_y=0.442", "rules.reach_x=[-0.8, -0.2]")
    assert "less than mocap.latency_ms" in warnings("rules.lag_s=0.01")


def test_a_door_stops_the_other_gantry_while_it_parks():
    bench = Bench("hockey-grbl", both=True).play()
    red = bench.world.table.mallets["red"]
    assert bench.run_until(lambda: math.dist(-red[:2], bench.config.rules.home) > 0.25, 3)
    bench.order("stop")
    bench.run(0.3)
    bench.suffer("door", for_s=0.05)
    bench.run(0.2)
    stood = red[:2].copy()
    bench.run(2)
    assert math.dist(stood, red[:2]) < 0.001 and math.dist(-stood, bench.config.rules.home) > 0.05
