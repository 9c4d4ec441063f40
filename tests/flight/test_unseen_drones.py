"""Drones whose poses are lost or false at the worst place: over the obstacle, or as they lift off."""

import math

import pytest

from quadgame.games.api import Phase
from tests.campaign.faults import moved, turned
from tests.flight.flights import BOTH_LANDED, Flight

OVER_THE_OBSTACLE = {"blue": (0.0, 0.1, 0.73, 1.0)}


@pytest.mark.parametrize(
    ("drone", "ending"),
    [("qdrone2", "tracking lost"), ("qdrone1", "tracking lost"), ("crazyflie", "onboard landing")],
)
def test_an_unseen_drone_is_led_off_the_obstacle_before_it_is_given_up(drone, ending):
    flight = Flight(drone, None, starts=OVER_THE_OBSTACLE, wind=(0.03, -0.03, 0.0)).play()
    flight.spoil(lambda pose: None)
    assert flight.outcome()["blue"] == [ending]
    assert flight.world.report()["out_of_control"] == []


def test_a_qdrone_that_is_seen_again_while_it_is_led_off_lands_under_control():
    flight = Flight(red=None, starts=OVER_THE_OBSTACLE).play()
    flight.spoil(lambda pose: None, 1.0)
    assert flight.outcome()["blue"] == ["landed"]


def test_a_qdrone_that_is_lost_in_a_fast_climbing_turn_stops_climbing():
    limits = {"speed": (1.0, 1.0, 0.8), "acceleration": (1.0, 1.0, 1.0), "yaw_rate": 1.5}
    flight = Flight(red=None, rules={"blue": limits, "z_range": (0.3, 2.2), "obstacle": None}).play()
    choose = flight.core.arena.choose
    flight.core.arena.choose = lambda side, action: choose(side, (0.0, 0.0, 0.8, 1.5))
    flight.run(1.0)
    assert flight.blue.velocity[2] > 0.4 and flight.blue.yaw_rate > 0.5
    flight.spoil(lambda pose: None)
    assert flight.run_until(lambda: flight.world.devices["blue"].failure, 5)
    assert -0.4 < flight.blue.velocity[2] < 0.1


def test_a_flip_is_not_believed_once_the_game_has_ended_with_the_drone_in_the_air():
    flight = Flight("zmq", None).play()
    flight.suffer("link_stalled")
    flight.spoil(lambda pose: turned(pose, (0, 0, 1, 0)))
    assert flight.run_until(lambda: flight.phase is Phase.FAULT, 15)
    flight.run(2.0)
    assert flight.commands["blue"].pose is None


def test_a_glitch_hardly_moves_a_drone_and_does_not_lower_it_onto_the_obstacle():
    flight = Flight(red=None, starts=OVER_THE_OBSTACLE).play(1.0)
    began, place = flight.now, list(flight.blue.position)
    flight.spoil(lambda pose: moved(pose, (0.06, 0.0, 0.02), 1 + (flight.now - began) / 0.02), 0.14)
    flight.run(0.3)
    assert math.dist(flight.blue.position, place) < 0.03
    flight.order("stop")
    assert flight.outcome()["blue"] == ["landed"]


def test_a_glitch_at_lift_off_is_not_taken_for_miswiring():
    flight = Flight().arm()
    flight.run_until(lambda: flight.blue.position[2] > 0.1, 10)
    began = flight.now
    flight.spoil(lambda pose: moved(pose, (0.4, 0.0, 0.0), flight.now - began), 0.1)
    assert flight.outcome() == BOTH_LANDED
    assert "blue does not follow" in flight.fault


@pytest.mark.parametrize("drone", ["qdrone2", "qdrone1"])
def test_a_rounded_pose_that_freezes_on_the_floor_does_not_send_the_drone_up(drone):
    flight, frozen = Flight(drone, None, noise=0.00003), []
    flight.spoil(lambda pose: frozen[0] if frozen else tuple(round(value, 3) for value in pose))
    flight.arm().run(1.0)
    frozen.append(tuple(round(value, 3) for value in flight.world.poses()["blue"]))
    assert not flight.run_until(lambda: flight.blue.position[2] > 0.7, 14)
    assert flight.blue.grounded and "stays exactly the same" in flight.fault
