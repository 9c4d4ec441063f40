import math

import numpy as np
import pymunk
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from quadgame.games.hockey.game import check_action
from quadgame.games.hockey.rules import HockeyRules
from quadgame.games.hockey.table import Table

RULES = HockeyRules()
CONTACT = RULES.puck_radius + RULES.mallet_radius
seeded = settings(derandomize=True, deadline=None, max_examples=40)
angles = st.floats(-math.pi, math.pi)


def quiet_table(rules=RULES, sides=("blue", "red")):
    table = Table(rules, 0, sides)
    table.serving = False
    return table


def assert_legal(table, rules):
    x, y = np.abs(table.puck[:2])
    if x > rules.length / 2:
        assert y < rules.mouth / 2
        return
    assert y <= rules.width / 2 - rules.puck_radius + 1e-9
    assert math.hypot(rules.length / 2 - x, max(rules.mouth / 2 - y, 0)) >= rules.puck_radius - 1e-6
    for mallet in table.mallets.values():
        assert math.dist(mallet[:2], table.puck[:2]) >= CONTACT - 1e-5


@seeded
@given(st.floats(-0.99, 0.99), st.floats(0, 0.05))
def test_the_fastest_puck_never_tunnels_through_a_mallet(offset, phase):
    table = quiet_table(sides=["blue"])
    table.place("blue", (-0.2, 0), jump=True)
    table.put_puck(phase, offset * CONTACT, -10, 0)
    table.advance(0.027)
    assert table.record["touches"][0] == 1


@seeded
@given(angles, st.floats(0.5, 10), st.floats(-0.2, 0.2))
def test_still_mallets_and_walls_give_no_energy(angle, speed, y):
    rules = HockeyRules(wall_restitution=1, wall_tangential=1, mallet_restitution=1, drag=0)
    table = quiet_table(rules)
    table.put_puck(0, y, speed * math.cos(angle), speed * math.sin(angle))
    for _ in range(60):
        table.advance(0.02)
        assert_legal(table, rules)
        assert any(table.goals.values()) or math.hypot(*table.puck[2:]) == pytest.approx(speed)


@seeded
@given(st.floats(-0.478, -0.42), st.sampled_from([0.06, 0.09, 0.15, 0.2, 0.228]), st.floats(-0.03, 0.03))
def test_a_squeezed_puck_stays_on_the_table_and_out_of_the_mallet(x, y, miss):
    table = quiet_table()
    table.place("blue", (-0.3, y / 2), jump=True)
    table.put_puck(x, y)
    table.follow("blue", (-0.465, min(y + miss, 0.215)))
    for _ in range(120):
        table.advance(0.005)
        assert_legal(table, RULES)
        assert math.hypot(*table.puck[2:]) <= RULES.max_puck_speed + 1e-9


def in_pymunk(rules, puck, mallet, seconds):
    space, dt = pymunk.Space(), 2e-5
    space.damping = math.exp(-rules.drag)
    x, y, post = rules.length / 2, rules.width / 2, rules.mouth / 2
    walls = [((-x, side * y), (x, side * y)) for side in (-1, 1)]
    walls += [((end * x, side * post), (end * x, side * y)) for end in (-1, 1) for side in (-1, 1)]
    shapes = [pymunk.Segment(space.static_body, *wall, 0) for wall in walls]
    for shape in shapes:
        shape.elasticity = rules.wall_restitution
    bodies = pymunk.Body(1, math.inf), pymunk.Body(body_type=pymunk.Body.KINEMATIC)
    for body, state, radius, elasticity in zip(
        bodies,
        (puck, mallet),
        (rules.puck_radius, rules.mallet_radius),
        (1, rules.mallet_restitution),
        strict=True,
    ):
        body.position, body.velocity = state[:2], state[2:]
        shapes.append(pymunk.Circle(body, radius))
        shapes[-1].elasticity = elasticity
    space.add(*bodies, *shapes)
    for _ in range(round(seconds / dt)):
        space.step(dt)
    return [*bodies[0].position, *bodies[0].velocity]


@pytest.mark.parametrize(
    "puck",
    [(0, 0, 2, 3), (0.2, 0.15, 3, 0.1), (0.3, 0.08, 2, 0), (-0.1, 0.02, -1, 0), (-0.1, -0.1, -1.5, 0.7)],
    ids=["side walls", "end wall", "post", "mallet", "glancing"],
)
def test_agrees_with_pymunk(puck):
    rules = HockeyRules(wall_tangential=1)  # pymunk's friction follows another law
    table = quiet_table(rules, ["blue"])
    table.place("blue", (-0.35, 0), jump=True)
    table.place("blue", (-0.15, 0))
    table.put_puck(*puck)
    table.advance(0.25)
    expected = in_pymunk(rules, puck, (-0.35, 0, 0.8, 0), 0.25)
    assert math.dist(expected[2:], puck[2:]) > 0.3
    assert table.puck[:2] == pytest.approx(expected[:2], abs=0.002)
    assert table.puck[2:] == pytest.approx(expected[2:], abs=0.02)


def test_a_wall_keeps_the_rules_shares_of_speed():
    table = quiet_table(HockeyRules(drag=0))
    table.put_puck(0, 0.2, 1, 2)
    table.advance(0.05)
    assert table.puck[2:] == pytest.approx([0.85, -1.6])


def test_a_mallet_obeys_after_the_lag_and_within_its_limits():
    table = quiet_table(HockeyRules(lag_s=0.064))
    table.follow("red", (0.15, 0.14))
    path = []
    for _ in range(500):
        table.advance(0.001)
        path.append(table.mallets["red"].copy())
    path = np.array(path)
    assert np.flatnonzero(path[:, 2])[0] == 64
    assert np.abs(path[:, 2]).max() == pytest.approx(RULES.speed[0])
    assert np.abs(np.diff(path[:, 2:], axis=0)).max() == pytest.approx(0.012)
    assert path[:, 0].min() > 0.15 - 1e-5
    assert path[-1] == pytest.approx([0.15, 0.14, 0, 0])


def test_serves_alternate_after_a_goal_a_stall_and_a_long_rally():
    table = Table(HockeyRules(drag=0, wall_restitution=1), 0, [])
    assert table.puck[2] < 0
    for puck, wait, heading in [((0.45, 0, 5, 0), 0.51, 1), ((0, 0, 0, 0), 1.5, -1), ((0, 0, 0, 1), 10, 1)]:
        table.put_puck(*puck)
        serves = table.record["serves"]
        table.advance(wait - 0.02)
        assert table.record["serves"] == serves
        assert ("puck" in table.poses()) == (puck[0] == 0)
        table.advance(0.04)
        assert table.record["serves"] == serves + 1
        assert np.sign(table.puck[2]) == heading
    assert table.goals == {"blue": 1, "red": 0}


def test_reach_and_goal_follow_the_size_and_the_cap_binds():
    assert RULES.reach == pytest.approx((-0.455, -0.144, 0.1475))
    big = HockeyRules(length=2, width=1, speed=(5, 1))
    assert big.mouth == pytest.approx(0.36)
    low, high, speed, _ = big.envelope("red")
    assert (*low, *high, *speed) == pytest.approx((0.288, -0.295, 0.955, 0.295, 1.5, 1))


@pytest.mark.parametrize(
    "change",
    [
        {"goal_width": 180},
        {"reach_x": (-0.2, -0.4)},
        {"reach_x": (-0.4, 0.1)},
        {"reach_y": 0.24},
        {"noise": 0.5},
    ],
)
def test_impossible_rules_are_refused_by_name(change):
    with pytest.raises(ValidationError, match=next(iter(change))):
        HockeyRules(**change)


@pytest.mark.parametrize(
    "action",
    [None, 3, "xy", (1,), (1, 2, 3), (math.nan, 0), (0, 0, math.inf, 1), (True, 0), np.eye(2), (10**400, 0)],
)
def test_bad_actions_are_refused(action):
    with pytest.raises(ValueError, match="finite numbers"):
        check_action(action)


def test_actions_become_plain_floats():
    for action in (np.array([1, 2], np.float32), [1, 2], (np.float64(1), np.int16(2))):
        assert [(type(value), value) for value in check_action(action)] == [(float, 1), (float, 2)]
