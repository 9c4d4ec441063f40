import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from quadgame.errors import InputError
from quadgame.games.quad.constants import pack
from quadgame.games.quad.cost import on_tail, stage_cost
from quadgame.games.quad.dynamics import nearest_legal, step, swapped
from quadgame.games.quad.layout import HOVER, MINUS_W, PLUS_U, PLUS_YAW, YAW, U, V, W, X, Y, Z
from quadgame.games.quad.rules import QuadRules
from quadgame.games.quad.starts import draw_gusts, draw_start

RULES = QuadRules()
CONSTANTS = pack(RULES)
CALM = np.zeros((2, 4))
FAR_AWAY = (1.4, 1.4, 0.4, 0, 0, 0, 0)


def state_of(*numbers):
    return np.array(numbers, dtype=float)


def is_legal(state):
    return all(
        max(abs(x), abs(y)) <= 1.5
        and 0.2 <= z <= 1
        and max(abs(u), abs(v), 2 * abs(w)) <= 0.2
        and not (abs(x) < 0.4 - 1e-12 and abs(y) < 0.75 and z < 0.7)
        for x, y, z, u, v, w, _ in state.reshape(2, 7)
    )


def test_a_step_follows_algorithm_1_with_each_players_own_limits():
    constants = pack(QuadRules(red={"yaw_rate": 0.1}))
    gusts = np.array([[0.2, -0.15, 0, 0.15], [0, 0, 0, 0]])
    after = step(state_of(-1, 1, 0.4, 0.1, 0, 0, 0, *FAR_AWAY), PLUS_U, PLUS_YAW, gusts, constants)
    assert after[[X, Y, U, V, YAW]] == pytest.approx([-0.96, 0.998125, 0.16, -0.0075, 0.15 * math.pi / 36])
    assert swapped(after)[YAW] == pytest.approx(0.025)


def test_only_the_component_that_enters_the_box_is_stopped():
    sliding = step(state_of(-0.41, 0, 0.4, 0.2, 0.2, 0, 0, *FAR_AWAY), HOVER, HOVER, CALM, CONSTANTS)
    assert sliding[[X, Y, U, V]] == pytest.approx([-0.41, 0.05, 0, 0.2])
    sinking = step(state_of(0, 0, 0.71, 0.2, 0, -0.1, 0, *FAR_AWAY), MINUS_W, HOVER, CALM, CONSTANTS)
    assert sinking[[X, Z, U, W]] == pytest.approx([0.05, 0.71, 0.2, 0])


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(0, 2**32))
def test_no_play_leaves_the_field_or_enters_the_box(seed):
    rng = np.random.default_rng(seed)
    state, actions = draw_start("random", RULES, rng), rng.integers(9, size=(40, 2)).repeat(8, axis=0)
    assert math.dist(state[:Z], swapped(state)[:Z]) > 0.9
    for (own, other), gusts in zip(actions, draw_gusts(RULES, len(actions), rng), strict=True):
        assert is_legal(state)
        assert (nearest_legal(state, CONSTANTS) == state).all()
        state = step(state, own, other, gusts, CONSTANTS)


def test_a_measured_state_is_moved_to_the_nearest_legal_one():
    measured = state_of(0.39, 0, 0.4, 0.3, 0, 0, 9, 0.1, 0.1, 0.69, 0, 0, -0.2, 0)
    assert nearest_legal(measured, CONSTANTS) == pytest.approx(
        [0.4, 0, 0.4, 0.2, 0, 0, 9, 0.1, 0.1, 0.7, 0, 0, -0.1, 0]
    )


@pytest.mark.parametrize(
    ("own_yaw", "other_yaw", "cost", "tail"),
    [
        (0, 0, -1, True),
        (4 * math.tau, -math.tau, -1, True),
        (0, math.pi, 0, False),
        (math.pi, math.pi, 1, False),
    ],
)
def test_the_orientation_cost_is_zero_sum(own_yaw, other_yaw, cost, tail):
    state = state_of(0, 1.2, 0.4, 0, 0, 0, own_yaw, 1, 1.2, 0.4, 0, 0, 0, other_yaw)
    assert stage_cost(state, CONSTANTS) == pytest.approx(cost)
    assert stage_cost(swapped(state), CONSTANTS) == pytest.approx(-cost)
    assert on_tail(state) == tail


@pytest.mark.parametrize("kind", ["paper", "random"])
def test_a_field_too_small_for_the_start_is_refused(kind):
    with pytest.raises(InputError, match="field"):
        draw_start(kind, QuadRules(x_range=(1, 1.3), y_range=(1, 1.3)), np.random.default_rng(0))
