"""The guardian goes on from what the daemon believed."""

import math

import pytest

from quadgame.games.api import Mode
from quadgame.games.quad.layout import PLUS_YAW
from quadgame.planners.player import PlannerSpec
from quadgame.sim.rig import Rig
from tests.campaign.faults import FLIPS, first_of_all, turned
from tests.campaign.session import configure
from tests.flight.flights import BOTH_LANDED, Flight


class Spinner:
    def __init__(self, rules, rng): ...

    def plan(self, state, budget):
        return PLUS_YAW


def die(flight, seconds):
    flight.stall(seconds)
    flight.take_over("the daemon died")


@pytest.mark.parametrize("seconds", [0.05, 0.35])
def test_yaw_stays_unwrapped(seconds):
    flight = Flight().play()
    flight.load("blue", PlannerSpec(name=f"{__name__}:Spinner"))
    assert flight.run_until(lambda: flight.commands["blue"].pose[5] > 4, 120)
    before = flight.commands["blue"].pose[5]
    die(flight, seconds)
    flight.sent.clear()
    flight.run(0.1)
    assert flight.sent
    for _, command in flight.sent:
        assert command.pose[5] == pytest.approx(before, abs=0.5)
        assert command.target[3] == pytest.approx(before, abs=0.5)


@pytest.mark.parametrize("lie", ["flip", "jump", "swap", "freeze"])
def test_a_lie_that_is_under_way_is_not_believed(lie):
    flight = Flight(aim="drone").play(2)
    change = {
        "flip": lambda pose: turned(pose, FLIPS[2]),
        "jump": lambda pose: (pose[0] + 0.3, *pose[1:]),
        "swap": lambda pose: flight.world.poses()["red"],
        "freeze": first_of_all(),
    }[lie]
    flight.spoil(change, 0.25)
    flight.run(0.06)
    die(flight, 0.1)
    flight.run(0.07)
    assert flight.core.status()["rejected_poses"] >= 3
    assert math.dist(flight.commands["blue"].pose[:3], flight.blue.position) < 0.1
    assert flight.outcome() == BOTH_LANDED


def test_a_mallet_is_halted_though_the_guardian_sees_nothing():
    rig = Rig(configure("hockey", "zmq", None))
    rig.start()
    rig.tamper = lambda frame: []
    die(rig, 0.05)
    rig.run(0.02)
    assert rig.commands["blue"].mode is Mode.HALT
