"""The estimator, the shield and the choice of a landing spot, without a drone."""

import math
import random

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from quadgame.drivers.emulation.airframe import quaternion
from quadgame.games.quad.dynamics import box_gap
from quadgame.games.quad.estimator import Track
from quadgame.games.quad.landing import Approach, free_floor
from quadgame.games.quad.profile import drone_profile
from quadgame.games.quad.reference import Reference
from quadgame.games.quad.rules import QuadRules
from quadgame.games.quad.shield import bounds_for

RULES = QuadRules()
DRONE = drone_profile(None)
BOUNDS = bounds_for(RULES, DRONE)
seeded = settings(derandomize=True, deadline=None, max_examples=30, database=None)
places = st.tuples(st.floats(-1.45, 1.45), st.floats(-1.45, 1.45), st.floats(0.22, 0.98))


def cruising(seconds):
    track, noise = Track(), random.Random(0)
    for step in range(round(100 * seconds) + 1):
        now = step / 100
        position = (noise.gauss(value, 0.0005) for value in (0.2 * now, 1.0, 0.5 - 0.1 * now))
        track.see(now, now, (*position, *quaternion(0.1, -0.2, 3 + now)))
    return track


def test_the_estimator_finds_velocity_and_attitude_and_unwraps_yaw():
    track = cruising(4)
    assert track.state == pytest.approx([0.8, 1.0, 0.1, 0.2, 0.0, -0.1, 7.0], abs=0.015)
    assert track.pose[3:] == pytest.approx((0.1, -0.2, 7.0))


@pytest.mark.parametrize(("speed", "height"), [(0.0, 0.0), (0.6, 0.15)])
def test_a_landing_waits_above_the_floor_while_the_drone_moves_sideways(speed, height):
    reference = Reference(QuadRules(), drone_profile(None))
    approach, far_away = Approach(reference, drone_profile(None)), np.full((2, 3), 9.0)
    reference.place(1.0, 1.0, 0.25, 0.0)
    approach.stay(0.0)
    approach.sink(over_obstacle=False)
    approach.descend()
    for step in range(180):
        approach.flare(step / 100, 0.0, speed)
        reference.advance(approach.velocity(0.0, level=False), 0.0, 0.01, reference.array.copy(), far_away)
    assert max(reference.values[2], 0.0) == pytest.approx(height, abs=0.01)


@pytest.mark.parametrize(("speed", "arrived"), [(0.0, True), (0.4, False)])
def test_a_drone_that_flies_past_its_landing_spot_has_not_arrived(speed, arrived):
    reference = Reference(RULES, DRONE)
    approach = Approach(reference, DRONE)
    reference.place(1.0, 1.0, 0.7, 0.0)
    approach.stay(0.0)
    reference.array[3] = speed
    assert approach.arrived() == arrived


def test_a_gap_is_bridged_for_a_quarter_of_a_second():
    track = cruising(1)
    track.see(1.1, 1.1, None)
    assert not track.blind and track.pose[0] == pytest.approx(0.22, abs=0.003)
    track.see(1.249, 1.249, None)
    assert track.blind and track.pose[0] == pytest.approx(0.25, abs=0.003)
    track.see(1.251, 1.251, None)
    assert track.pose is None


@seeded
@given(places, places, st.integers(0, 1000))
def test_no_wishes_take_two_references_past_a_limit(blue, red, seed):
    assume(math.dist(blue[:2], red[:2]) > 0.75)
    assume(all(box_gap(x, y, BOUNDS) > 0 or z > 0.72 for x, y, z in (blue, red)))
    rng, pair = np.random.default_rng(seed), (Reference(RULES, DRONE), Reference(RULES, DRONE))
    for reference, place in zip(pair, (blue, red), strict=True):
        reference.place(*place, 0.0)
        reference.sweep[:] = place
    for _ in range(3):
        chases, wishes = rng.random(2) < 0.5, rng.normal(size=(2, 3))
        for _ in range(100):
            for own, other, chase, wish in zip(pair, pair[::-1], chases, wishes, strict=True):
                before = own.array.copy()
                wanted = other.array[:3] - before[:3] if chase else wish
                own.advance(tuple(wanted.tolist()), 0.0, 0.05, before, other.sweep)
                x, y, z, u, v, w, _ = own.values
                assert max(abs(x), abs(y)) <= 1.4601 and 0.2149 <= z <= 0.9851
                assert box_gap(x, y, BOUNDS) > -1e-4 or z > 0.7149
                assert math.dist((x, y), other.values[:2]) > 0.7399
                assert max(abs(u), abs(v), 2 * abs(w)) <= 0.2001
                assert max(abs(own.array - before)[3:6] / RULES.blue.acceleration) <= 0.0501


def test_the_shield_leaves_a_safe_wish_alone_and_mends_a_broken_limit():
    reference, far = Reference(RULES, DRONE), np.full((2, 3), -1.0)
    reference.place(1.0, 1.0, 0.5, 0.0)
    assert not reference.advance((0.001, 0.0, 0.0), 0.0, 0.01, reference.array.copy(), far)
    reference.place(1.55, 1.0, 0.5, 0.0)
    for _ in range(500):
        reference.advance((1.0, 0.0, 0.0), 0.0, 0.01, reference.array.copy(), far)
    assert reference.values[0] < 1.461


@seeded
@given(places, places)
def test_a_landing_spot_is_free_floor(own, other):
    assume(math.dist(own[:2], other[:2]) > BOUNDS.separation)
    x, y = free_floor(np.array(own), np.array([other, other]), BOUNDS.separation, 0.03, BOUNDS)
    assert max(abs(x), abs(y)) < 1.46 and box_gap(x, y, BOUNDS) > 0
    assert math.dist((x, y), other[:2]) >= BOUNDS.separation
    assert math.dist((x, y), own[:2]) < (0.15 if box_gap(*own[:2], BOUNDS) > 0.04 else 1.0)
