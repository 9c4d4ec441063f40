"""Settings that would crash healthy drones."""

import random

import pytest

from quadgame.config.loading import Overrides, load_config
from quadgame.config.schema import Config
from quadgame.configs import shipped_configs
from quadgame.daemon.core.safe_limits import unsafe_settings
from quadgame.games.api import Phase
from tests.flight.bounds import DRIVERS, flight_at_the_bounds
from tests.flight.flights import BOTH_LANDED, Flight
from tests.running import quadgame

QDRONE_1 = "players.blue.robot.driver=qdrone1 players.red.robot.driver=qdrone1 "


@pytest.mark.parametrize(
    ("changes", "problem"),
    [
        ("rules.flight.separation=0.5", "separation: must be at least 0.67"),
        (QDRONE_1 + "rules.flight.separation=0.5", "separation: must be at least 0.55"),
        ("rules.obstacle.side_clearance=0.1", "side_clearance: must be at least 0.34"),
        ("rules.obstacle.top_clearance=0", "top_clearance: must be at least 0.1"),
        ("rules.flight.lag_s=0 rules.flight.margin=0", "margin: must be at least 0.04"),
        ("rules.z_range=[0.05,1]", "z_range: must be at least 0.15"),
        (QDRONE_1 + "rules.red.speed=[0.6,0.6,0.1]", "red.speed: must be at most 0.5"),
        ("rules.red.speed=[0.2,0.2,1] rules.red.acceleration=[0.2,0.2,2]", "[2]: must be at most 1.5"),
        ("rules.blue.yaw_rate=3", "yaw_rate: must be at most 1.74"),
        ("rules.x_range=[-2.1,1.5]", "x_range: must be at most 2"),
        (QDRONE_1 + "rules.z_range=[0.2,1.9]", "z_range: must be at most 1.8"),
        ("rules.flight.takeoff_height=0.25", "takeoff_height: must be at least 0.3"),
        ("watchdog.frozen_s=2", "frozen_s: must be at most 0.3"),
        ("watchdog.frozen_s=0.01", "frozen_s: must be at least 0.09"),
        ("players.red.robot.land_volts=13", "land_volts: must be over 14"),
    ],
)
def test_each_is_refused_with_its_bound_but_a_log_that_holds_it_opens(changes, problem):
    config = load_config("quad", Overrides({}, changes.split()))
    (found,) = unsafe_settings(config)
    assert problem in found
    assert Config.model_validate(config.as_data()) == config


@pytest.mark.parametrize("name", shipped_configs())
def test_the_shipped_configurations_pass(name):
    assert unsafe_settings(load_config(name)) == []


@pytest.mark.parametrize("command", [("check",), ("run", "--mock")])
def test_check_and_run_refuse(command, tmp_path):
    run = quadgame(*command, "quad", "--set", "rules.flight.separation=0.5", cwd=tmp_path)
    assert run.returncode == 2 and "rules.flight.separation: must be at least 0.67" in run.stderr


@pytest.mark.parametrize("aim", ["drone", "obstacle"])
def test_a_hostile_planner_does_no_harm_at_the_bounds(aim):
    obstacle = {"side_clearance": 0.34, "top_clearance": 0.1}
    flight = Flight(
        aim=aim, rules={"obstacle": obstacle, "flight": {"separation": 0.67, "margin": 0.02, "lag_s": 0.1}}
    )
    assert unsafe_settings(flight.config) == []
    flight.play(12).order("stop")
    assert flight.outcome() == BOTH_LANDED


@pytest.mark.parametrize("driver", DRIVERS)
def test_a_healthy_drone_is_not_faulted_at_its_greatest_limits_of_motion(driver):
    rig = flight_at_the_bounds(driver, random.Random(2))  # full-throttle reversals
    rig.start()
    rig.run(10)
    assert (rig.phase, rig.world.report()["offences"]) == (Phase.PLAYING, []), rig.core.supervisor.fault
