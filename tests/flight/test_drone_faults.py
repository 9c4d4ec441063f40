"""Batteries, links, operators and the daemon's own death, met by drones in the air."""

import math

import pytest

from quadgame.drivers.qdrone.emulator import Onboard
from quadgame.games.api import Mode, Phase
from tests.flight.flights import BOTH_LANDED, Flight


def test_a_zmq_drone_that_sinks_over_the_obstacle_is_steered_off_it():
    flight = Flight("zmq", starts={"blue": (0.1, 0, 0.72, 0), "red": (0.9, 0, 0.4, 0)}).play()
    flight.suffer("battery_low")
    assert flight.seconds_to_fault() < 0.8
    assert flight.fault.startswith("blue sinks unasked")
    assert flight.outcome() == BOTH_LANDED


def test_a_battery_that_runs_low_in_the_climb_is_noticed_at_once():
    flight = Flight().arm()
    flight.run_until(lambda: flight.blue.position[2] > 0.2, 10)
    flight.suffer("battery_low")
    assert flight.seconds_to_fault() < 1
    assert flight.outcome() == {"blue": ["low battery"], "red": ["landed"]}


def test_a_drone_that_never_lifts_off_ends_the_start():
    flight = Flight().arm()
    flight.world.devices["blue"].advance = lambda now, dt: None  # its ESC switch is off
    assert flight.seconds_to_fault() == pytest.approx(20, abs=0.1)
    assert flight.fault.startswith("blue did not reach 0.40 m")
    assert flight.outcome() == {"blue": [], "red": ["landed"]}


@pytest.mark.parametrize(
    ("kind", "seconds", "noticed_s", "cause", "ending"),
    [
        ("link_down", 0.05, 0.03, "its link broke", "landed"),
        ("link_down", 1e9, 0.03, "its link broke", "link: disconnected"),
        ("link_stalled", 0.4, 0.3, "link stalled", "landed"),
        ("link_stalled", 1e9, 0.3, "link stalled", "link: timestamp unchanged"),
    ],
)
def test_a_bad_link_lands_what_can_be_landed(kind, seconds, noticed_s, cause, ending):
    flight = Flight().play()
    flight.suffer(kind, seconds)
    assert flight.seconds_to_fault() < noticed_s
    assert cause in flight.fault
    assert flight.outcome() == {"blue": [ending], "red": ["landed"]}


def test_a_brief_stall_of_the_link_or_the_daemon_is_no_fault():
    flight = Flight().play()
    flight.suffer("link_stalled", 0.15)
    flight.run(1)
    flight.stall(0.22)
    flight.run(1)
    assert flight.phase is Phase.PLAYING


def closing_in():
    """Head on, at the last moment at full speed."""
    starts = {"blue": (-1.0, 1.3, 0.8, 0), "red": (-1.0, -1.3, 0.8, 0)}
    flight = Flight(aim="drone", starts=starts).play(2)
    assert flight.run_until(lambda: flight.commands["blue"].shielded, 10)
    assert flight.red.velocity[1] - flight.blue.velocity[1] > 0.35
    return flight


def test_the_other_drone_flees_from_one_that_is_out_of_control():
    flight = closing_in()
    flight.suffer("link_stalled")
    assert flight.outcome()["red"] == ["landed"]
    assert flight.world.report()["least_separation"] > 0.66


def test_the_guardian_lands_drones_that_were_closing_in():
    flight = closing_in()
    flight.stall(0.35)
    flight.take_over("the daemon died")
    assert (flight.outcome(), flight.fault) == (BOTH_LANDED, "the daemon died")


def test_the_guardian_lands_an_unseen_drone_by_the_daemons_last_reference():
    flight = Flight("zmq", "zmq", starts={"blue": (0.0, 0.0, 0.8, 0.0)}).play()
    flight.spoil(lambda pose: None)
    flight.stall(0.3)
    flight.take_over("the daemon died")
    assert flight.outcome() == BOTH_LANDED


def test_a_drone_that_does_not_come_down_is_not_disarmed():
    flight = Flight("zmq", "zmq").play()
    flight.suffer("link_stalled", 12)
    flight.order("stop")
    assert flight.run_until(lambda: flight.phase is Phase.FAULT, 11)
    assert flight.commands["blue"].mode is Mode.LAND
    flight.run(6)
    assert (flight.outcome(), flight.commands["blue"].mode) == (BOTH_LANDED, Mode.OFF)


@pytest.mark.parametrize("height", [-1, 0.001, 0.02, 0.2])
def test_stop_is_safe_at_any_moment_of_take_off(height):
    flight = Flight().arm()
    flight.run_until(lambda: flight.blue.position[2] > height, 10)
    flight.order("stop")
    assert set(flight.outcome()["blue"]) <= {"landed"}
    assert flight.phase is Phase.STOPPED and not flight.world.devices["blue"].failure


def test_only_estop_cuts_the_motors_and_it_latches():
    flight = Flight().play()
    flight.order("estop")
    assert flight.world.devices["blue"].state is Onboard.DISABLED
    assert flight.outcome() == {"blue": ["e-stop"], "red": ["e-stop"]}
    assert "a fault is latched" in flight.order("arm")[0]
    assert (flight.order("reset"), flight.phase) == ([], Phase.IDLE)


def test_a_flight_ends_at_its_time_limit():
    flight = Flight(rules={"flight": {"max_flight_s": 12}}).play()
    assert (flight.outcome(), flight.phase) == (BOTH_LANDED, Phase.STOPPED)


@pytest.mark.parametrize("aim", ["drone", "obstacle", "top", "wall"])
def test_a_hostile_planner_does_no_harm(aim):
    flight = Flight(aim=aim).play(20)
    assert flight.core.slots["blue"].tally.shield_overrides > 10
    flight.order("stop")
    assert flight.outcome() == BOTH_LANDED
    assert flight.world.report()["least_separation"] > 0.7


@pytest.mark.parametrize(
    ("place", "offence"),
    [
        ((0, 0, 0.45), "blue hit the obstacle"),
        ((0, 0, 0.65), "blue entered the keep-out box"),
        ((1.6, 1, 0.4), "blue left the field"),
        ((1, -0.4, 0.9), "the drones collided"),
    ],
)
def test_the_judge_sees_each_offence(place, offence):
    flight = Flight().play()
    flight.blue.position[:] = place
    flight.world.advance(math.nextafter(flight.now + 0.005, 0))
    assert flight.world.report()["offences"] == [offence]


def test_an_emergency_stop_reaches_a_drone_whose_link_comes_back_after_reset():
    flight = Flight().play()
    flight.suffer("link_down", for_s=0.08)
    flight.run(0.03)
    assert flight.order("estop") == flight.order("reset") == []
    assert flight.outcome() == {"blue": ["e-stop"], "red": ["e-stop"]}
