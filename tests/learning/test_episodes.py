import argparse

import numpy as np
import pytest

from quadgame.config.loading import load_config
from quadgame.errors import InputError
from quadgame.games.api import SIDES
from quadgame.games.hockey.layout import OWN
from quadgame.lab.hockey.train.dynamics_fit import POST_NETWORKS, window_batch
from quadgame.lab.hockey.train.episodes import TEST, TRAINING, VALIDATION, cut, simulate
from quadgame.lab.hockey.train.step_datasets import StepDatasets
from quadgame.lab.hockey.train.training_run import TrainingRun
from quadgame.planners.hockey.models import Shape
from quadgame.planners.hockey.network import parameter_count
from quadgame.planners.hockey.windows import ORDER, ROW_SIZE, History, dynamics_ends, samples_of


def gliding(episodes, frames):
    """The puck moves 1 mm a frame, and is served again so often."""
    rows = np.zeros((episodes, frames, ROW_SIZE), np.float32)
    rows[..., 0], rows[..., 2] = 0.001 * np.arange(frames), 0.2
    rows[..., OWN], rows[..., ORDER] = -0.4, -0.3 + 0.0001 * np.arange(frames)
    return rows.reshape(-1, ROW_SIZE)


def cut_up(rows, gaps=(0,), times=None):
    begins = np.isin(np.arange(len(rows)), gaps)
    return cut(
        rows, begins, np.arange(len(rows)) if times is None else times, 0.005, np.random.default_rng(0)
    )


def test_episodes_end_at_serves_and_gaps():
    episodes = cut_up(gliding(3, 100), gaps=(0, 140))
    assert episodes.starts.tolist() == [0, 100, 140, 200]
    assert episodes.ends.tolist() == [100, 140, 200, 300]


def test_the_split_is_by_episode_and_keeps_both_ends_of_a_rally_together():
    episodes = cut_up(gliding(40, 100), times=np.tile(np.arange(2000), 2))
    assert np.bincount(episodes.parts).tolist() == [28, 6, 6]
    assert (episodes.parts[:20] == episodes.parts[20:]).all()
    for part in (TRAINING, VALIDATION, TEST):
        moments = episodes.moments(part, 9, 20)
        assert ((moments - 9) // 100 == (moments + 20) // 100).all()
        assert len(moments) == 71 * (episodes.parts == part).sum()
        assert (episodes.parts[moments // 100] == part).all()
    with pytest.raises(InputError, match="record more play"):
        episodes.moments(TEST, 99, 50)


def test_windows_are_views_and_the_reduction_drops_no_difference():
    episodes = cut_up(gliding(3, 200))
    assert np.shares_memory(episodes.windows(100), episodes.rows)
    shape = Shape(design="window", window=100, horizon=50, reduction=10, planned=2)
    inputs, labels = window_batch(episodes, shape, np.array([120]))
    assert (inputs.shape[1], labels.shape[1]) == dynamics_ends(shape) == (808, 20)
    assert labels[0, ::4] == pytest.approx([0.01, 0.02, 0.03, 0.04, 0.05], abs=1e-6)
    assert inputs[0, [0, 792, 796, 800, 804]] == pytest.approx([0.021, 0.12, 0.112, 0.112, 0.1145], abs=1e-6)


def test_the_posts_parameter_counts():
    counts = []
    for window, horizon, reduction, hidden in POST_NETWORKS:
        inputs, outputs = dynamics_ends(
            Shape(design="window", window=window, horizon=horizon, reduction=reduction)
        )
        counts.append(parameter_count([inputs, *hidden, outputs]))
    assert counts == [120_754, 42_804, 123_170, 242_566, 171_816]


def test_a_planner_builds_the_window_that_training_saw():
    rows, history = np.random.default_rng(0).random((9, ROW_SIZE), np.float32), History(5)
    for frame, row in enumerate(rows):
        history.add(row[:ORDER], tuple(rows[frame - 1, ORDER:]), 0.005 if frame else 0.0)
    assert history.samples.ravel()[:-4] == pytest.approx(samples_of(rows[-5:]).ravel()[:-4])


def test_lessons_come_from_the_play_and_not_from_the_rules(tmp_path):
    changes = {"wall_restitution": 0.6, "mallet_restitution": 0.5, "acceleration": 8.0}
    config = load_config("hockey")
    true = config.model_copy(update={"rules": config.rules.model_copy(update=changes)})
    course = TrainingRun(
        true, argparse.Namespace(seed=0, out=tmp_path / "a.npz", force=False, any_table=False)
    )
    episodes = simulate(course, course.setups(1, exact=True)[0], course.lineup([]), SIDES, 32_000, 0.5)
    datasets = StepDatasets(episodes, config.rules)
    cases = datasets.at(episodes.moments(TRAINING, *datasets.margins))
    for part, restitution in (("wall", 0.6), ("hit", 0.5)):
        speeds, changes = cases[part]
        assert np.median(changes[0] / speeds[0]) - 1 == pytest.approx(restitution, abs=0.05)
    (root_gap, velocity, limit, _), (accelerations,) = cases["drive"]
    hurrying = (root_gap > 0.3) & (velocity > 0.3) & (velocity < limit - 0.4)
    assert np.median(accelerations[hurrying]) == pytest.approx(8.0, abs=0.7)
