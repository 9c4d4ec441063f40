"""Rooms with several obstacles or none, and fast flight in them."""

import itertools
import math
import random

import numpy as np
import pytest

from quadgame.config.loading import Overrides, load_config
from quadgame.config.schema import Config
from quadgame.daemon.core.safe_limits import unsafe_settings
from quadgame.errors import InputError
from quadgame.games.quad.constants import pack
from quadgame.games.quad.cost import stage_cost
from quadgame.games.quad.dynamics import box_gap, in_box, nearest_legal
from quadgame.games.quad.paths import crosses
from quadgame.games.quad.profile import drone_profile
from quadgame.games.quad.reference import Reference
from quadgame.games.quad.routes import Router
from quadgame.games.quad.rules import QuadRules
from tests.campaign.session import configure
from tests.flight.flights import BOTH_LANDED, Flight

FAST = {"speed": (1.5, 1.5, 0.8), "acceleration": (2, 2, 1), "yaw_rate": 1.5}
ROOM = {"x_range": (-3, 3), "y_range": (-2, 2), "z_range": (0.3, 1.8), "blue": FAST, "red": FAST}
WALLS = [{"centre": (-1, 0.8), "size": (0.1, 2.4, 3)}, {"centre": (1, -0.8), "size": (0.1, 2.4, 3)}]


def crowded(seed):
    uniform = random.Random(seed).uniform
    boxes = [
        {"centre": (uniform(-3, 3), uniform(-2, 2)), "size": (0.1, 0.1, uniform(0.2, 2.5))} for _ in range(16)
    ]
    return QuadRules.model_validate(ROOM | {"obstacle": boxes})


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("[" + "{}," * 17 + "]", "obstacle: has 17 boxes, and the limit is 16"),
        ("[{}, {center: [1, 1]}]", r"obstacle.1.center: unknown key; did you mean 'centre'\?$"),
        ("{size: [1, 1, -1]}", r"obstacle.size.2: should be greater than 0"),
    ],
)
def test_a_mistake_in_the_obstacles_is_named_once(written, message):
    with pytest.raises(InputError, match=message) as error:
        load_config("quad", Overrides({}, [f"rules.obstacle={written}"]))
    assert "\n" not in str(error.value)


@pytest.mark.parametrize("obstacle", [None, [], {}, WALLS])
def test_each_form_comes_back_from_a_log(obstacle):
    config = configure("quad", "zmq", "zmq", {"obstacle": obstacle})
    assert Config.from_log(config.as_data()) == config


@pytest.mark.parametrize(("height", "cost"), [(0.5, 0.3), (3.0, 0.0)])
def test_only_a_box_that_can_be_flown_over_asks_for_a_climb(height, cost):
    rules = QuadRules.model_validate(
        {"obstacle": [{"size": (0.1, 0.8, height)}], "costs": {"angle_weight": 0}}
    )
    state = np.array([0.45, 0, 0.4, 0, 0, 0, 0, 1.45, 0, 0.4, 0, 0, 0, 0])
    assert stage_cost(state, pack(rules)) == pytest.approx(cost)


@pytest.mark.parametrize("seed", range(4))
def test_no_wish_takes_a_fast_reference_into_any_of_16_boxes(seed):
    rules, rng, far = crowded(seed), np.random.default_rng(seed), np.full((2, 3), 99.0)
    constants, reference, flown = pack(rules), Reference(rules, drone_profile(None)), 0.0
    places = rng.uniform(constants.low + 0.1, constants.high - 0.1, (200, 3))
    reference.place(*next(place for place in places if box_gap(*place[:2], constants) > 0.1), 0.0)
    for wish in np.repeat(rng.normal(scale=2, size=(40, 3)), 50, axis=0).tolist():
        reference.advance(tuple(wish), 0.0, 0.02, reference.array.copy(), far)
        flown += 0.02 * math.hypot(*reference.values[3:5])
        assert not in_box(*reference.values[:3], constants)
    assert flown > 5
    for place in places:  # and a state inside some box has a way out
        state = np.tile([*place, 0, 0, 0, 0], 2)
        assert not in_box(*nearest_legal(state, constants)[:3], constants)


def test_a_way_winds_round_tall_walls_and_a_closed_room_has_none():
    rules = QuadRules.model_validate(ROOM | {"obstacle": WALLS})
    places, goals = {"blue": (-2.5, 1.5, 0.4), "red": (-2.5, -1.5, 0.4)}, {"blue": (2.5, -1.5, 1.0)}
    (turn,) = Router(rules).turns(places, goals)
    legs = itertools.pairwise([places["blue"], *turn["blue"]])
    assert len(turn["blue"]) >= 4
    assert not any(crosses(*a[:2], *b[:2], np.array(box)) for a, b in legs for box in rules.keep_outs())
    closed = QuadRules.model_validate(ROOM | {"obstacle": [WALLS[0], WALLS[0] | {"centre": (-1, -1.5)}]})
    assert Router(closed).turns(places, goals) is None


@pytest.mark.parametrize("obstacle", [None, [*WALLS, {"centre": (0, 0), "size": (0.2, 0.2, 0.6)}]])
def test_fast_drones_reach_their_starts_play_and_land_on_default_thresholds(obstacle):
    starts = {"blue": (2.3, -1.4, 1.2, 0), "red": (2.3, 1.4, 0.5, 1)}
    flight = Flight(
        "zmq", "zmq", "drone", rules=ROOM | {"obstacle": obstacle, "flight": {"starts": starts}}
    ).play()
    assert flight.blue.position == pytest.approx(starts["blue"][:3], abs=0.1)
    flight.run(10)
    flight.order("stop")
    assert (flight.outcome(), flight.fault) == (BOTH_LANDED, "")


def test_a_drone_lands_from_the_middle_of_a_block_of_boxes():
    block = [{"centre": (x, y), "size": (0.2, 0.2, 0.5)} for x in (-0.7, 0, 0.7) for y in (-0.7, 0, 0.7)]
    flight = Flight(
        "zmq", "zmq", rules=ROOM | {"obstacle": block, "flight": {"starts": {"blue": (0, 0, 1, 0)}}}
    )
    flight.play().order("stop")
    assert flight.outcome() == BOTH_LANDED and max(map(abs, flight.blue.position[:2])) > 1.15


def test_check_names_each_limit_and_the_drivers_that_allow_it():
    found = unsafe_settings(configure("quad", "qdrone1", "zmq", ROOM))
    assert [text.partition(":")[0] for text in found] == [
        "rules.blue.speed",
        "rules.blue.acceleration",
        "rules.x_range",
    ]
    drivers = found[-1].rpartition(": ")[2].split(", ")
    assert "zmq" in drivers and "qdrone2" not in drivers and "grbl" not in drivers


def test_the_margin_follows_the_drone_unless_it_is_written():
    assert configure("quad", "mavlink", "zmq").rules.flight.margin == pytest.approx(0.29)
    written = configure("quad", "mavlink", "zmq", {"flight": {"margin": 0.04}})
    assert any("margin: must be at least 0.25" in text for text in unsafe_settings(written))
