import math

import pytest

from quadgame.games.quad.rules import QuadRules
from tests.flight.flights import Flight

SWAP = {"blue": (1, -1, 0.3, -2.5), "red": (-1, 1, 0.5, 3.0)}


@pytest.mark.parametrize("ceiling", [1.0, 0.6], ids=["over", "round"])
def test_the_drones_swap_places_before_play(ceiling):
    flight = Flight(rules={"z_range": (0.2, ceiling), "flight": {"starts": SWAP}}).play()
    for side, (*place, yaw) in SWAP.items():
        airframe = flight.world.airframes[side]
        assert math.dist(airframe.position, place) < 0.05
        assert abs(math.remainder(airframe.yaw - yaw, math.tau)) < 0.05
    assert flight.world.report()["offences"] == []


@pytest.mark.parametrize(
    ("starts", "reason"),
    [
        ({"blue": (2, 0, 0.4, 0)}, "outside the field"),
        ({"red": (0.3, 0, 0.6, 0)}, "too near the obstacle"),
        ({"blue": (1, 1, 0.3, 0), "red": (1, 0.3, 0.9, 0)}, "too near each other"),
    ],
)
def test_impossible_starts_are_refused(starts, reason):
    with pytest.raises(ValueError, match=reason):
        QuadRules(flight={"starts": starts})


@pytest.mark.parametrize(
    "rules",
    [
        {"flight": {"starts": {"blue": (1, -0.8, 0.4, 0)}}},  # red stays there
        {"obstacle": {"size": (0.1, 3, 1)}, "flight": {"starts": SWAP}},  # a wall
    ],
)
def test_arming_is_refused_where_no_way_leads_to_the_starts(rules):
    flight = Flight(rules=rules)
    flight.run(3.2)
    assert "no way to rules.flight.starts" in flight.order("arm")[0]


def test_a_start_that_is_not_reached_in_time_lands():
    flight = Flight(red=None, starts={"blue": (-1, 0.3, 0.4, 0)}).arm()
    for step in range(200):  # someone carries red onto blue's start
        flight.red.position[:2] = 1 - step / 100, -1 + step * 0.005
        flight.run(0.02)
    flight.seconds_to_fault(90)
    assert flight.fault == "the drones did not reach rules.flight.starts in time"
    assert flight.outcome() == {"blue": ["landed"]}
