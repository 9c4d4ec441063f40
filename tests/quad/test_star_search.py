import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from quadgame.games.quad.constants import pack
from quadgame.games.quad.dynamics import nearest_legal
from quadgame.games.quad.game import paper_start
from quadgame.games.quad.rules import QuadRules
from quadgame.planners.budget import Budget
from quadgame.planners.quad.star_minimax import StarMinimax
from quadgame.planners.quad.star_search import StarSearch
from tests.quad.expectiminimax import action_values

RULES = QuadRules(red={"yaw_rate": 0.2, "speed": (0.3, 0.2, 0.1)})
CONSTANTS = pack(RULES)
GUSTS, CHANCES = np.array(RULES.disturbances), np.array(RULES.disturbance_prior)


def awkward_state(rng):
    """Near the places where the dynamics or the cost jump: the box, its band, z_safe, the walls."""
    edges = [[0, 0.4, 0.5, -0.4, -0.5, 1.5], [0, 0.75, 0.85, -0.75, -0.85, -1.5], [0.2, 0.4, 0.7, 0.7, 1.0]]
    drones = [
        [
            *(rng.choice(edge) + rng.normal() * rng.choice([0.003, 0.05]) for edge in edges),
            *rng.uniform(-0.25, 0.25, 3) * rng.choice([0, 0.1, 1, 1], 3),
            rng.uniform(-10, 10),
        ]
        for _ in range(2)
    ]
    return nearest_legal(np.ravel(drones), CONSTANTS)


def assert_exact(state, depth, gusts, chances):
    exact = action_values(state, depth, gusts, chances, CONSTANTS)
    for star2 in (False, True):
        search = StarSearch(CONSTANTS, star2)
        search.set_root(state, gusts, chances)
        while not search.advance(depth, 100):
            pass
        assert search.value == pytest.approx(exact.min(), abs=1e-7)
        assert exact[search.action] == pytest.approx(exact.min(), abs=1e-7)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.integers(0, 2**32), st.integers(1, 3))
def test_pruning_keeps_the_value_for_any_probabilities(seed, depth):
    rng = np.random.default_rng(seed)
    weights = rng.random(5) * (rng.random(5) < 0.8) + np.eye(5)[rng.integers(5)]
    assert_exact(awkward_state(rng), depth, GUSTS * rng.choice([1, 4]), weights / weights.sum())


@settings(derandomize=True, deadline=None, max_examples=12)
@given(st.integers(0, 2**32))
def test_pruning_keeps_the_value_at_depth_4(seed):
    assert_exact(awkward_state(np.random.default_rng(seed)), 4, GUSTS, CHANCES)


def test_pruning_keeps_the_value_over_three_stages():
    rng = np.random.default_rng(0)
    for _ in range(8):
        assert_exact(awkward_state(rng), 5, np.array([-0.2, 0.2]), np.array([0.4, 0.6]))


def test_star2_visits_under_a_tenth_of_the_leaves():
    rng, search, leaves = np.random.default_rng(0), StarSearch(CONSTANTS), []
    for _ in range(50):
        search.set_root(awkward_state(rng), GUSTS, CHANCES)
        assert search.advance(2, 41**2)
        assert search.advance(4, 41**4)
        leaves.append(search.leaves)
    assert max(leaves) < 41**4 / 10


def test_the_depth_reached_grows_with_the_budget():
    planner, depths = StarMinimax(RULES, None, depth="auto"), []
    for cap in (0, 300):
        budget = Budget(cap)
        assert planner.plan(paper_start(RULES), budget) in range(9)
        assert budget.granted == cap
        depths.append(planner.diagnostics["depth"])
    assert 2 <= depths[0] < depths[1]
