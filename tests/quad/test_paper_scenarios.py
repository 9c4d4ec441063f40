import math

import numpy as np
import pytest

from examples import paper_scenarios as paper
from quadgame.games.quad.layout import OPPONENT, X, Y


def test_1_the_low_drone_goes_round_the_high_one_over_and_both_stop_at_the_wall():
    states = paper.obstacle_crossing()
    blue, red = states[:, :OPPONENT], states[:, OPPONENT:]
    assert (abs(blue[abs(blue[:, X]) < 0.4, Y]) >= 0.75).all()
    assert (red[:, Y] == 0.7).all()
    assert blue[-1, X] == red[-1, X] == 1.5


def test_2_either_turn_spoils_the_tail_and_range_dulls_sideways_moves():
    _, turning, _, sideways = paper.orientation()
    for costs in turning.values():
        assert [costs[0], costs[18], costs[36], costs[72]] == pytest.approx([-1, -0.5, 0, -1])
    assert np.ptp(sideways[1]) > 2 * np.ptp(sideways[2.5]) > 0


def test_3_range_repels_when_near_and_attracts_when_far():
    axis, costs = paper.range_map()
    ranges, outwards = axis[60:], costs[60, 60:]
    assert (np.diff(outwards[ranges < 0.89]) < 0).all()
    assert (outwards[(ranges > 0.91) & (ranges < 1.19)] == 0).all()
    assert (np.diff(outwards[ranges > 1.21]) > 0).all()


def test_4_height_is_free_level_with_red_or_above_the_obstacle():
    heights, profiles = paper.height_profile(red_z=0.5)
    assert heights[profiles["in the open"] < 1e-9][[0, -1]] == pytest.approx([0.45, 0.55])
    assert profiles["at the obstacle"] == pytest.approx(np.maximum(0.7 - heights, 0))


def test_5_weights_and_frequencies_converge_and_the_policy_improves():
    weights, frequencies, policy = paper.learning()
    assert weights.shape[1] == 10
    assert abs(weights[-1] - weights[-20]).max() < 0.1 * abs(weights[20] - weights[0]).max()
    assert frequencies[-1] == pytest.approx(frequencies[-20], abs=0.01)
    assert frequencies[-1].argmax() == 2  # red's bearing is 73 degrees
    for yaw in (0, -math.pi / 2, math.pi, 2.0):
        improved, initial = paper.turning_to_face(policy, yaw), paper.turning_to_face(None, yaw)
        assert improved[-1] < math.radians(10)
        assert improved.mean() < initial.mean()


def test_6_lspe_is_cheaper_and_steadier_than_the_search_from_an_adverse_start():
    results = paper.duel(games=6, workers=1)
    lspe, search = (
        np.array([paper.stage_costs(states[1:], paper.CONSTANTS) for states in played])
        for played in results.values()
    )
    assert lspe[:, 0].min() > 1 > 0.05 > lspe[:, -40:].mean()
    assert lspe.mean() < 0.8 * search.mean()
    assert lspe.mean(axis=1).std() < 0.5 * search.mean(axis=1).std()
