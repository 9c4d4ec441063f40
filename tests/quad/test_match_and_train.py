import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from quadgame.config.loading import Overrides, load_config
from quadgame.lab import intervals
from tests.commands import replayed, run_here
from tests.experiments.recorded import recorded
from tests.running import quadgame

OPPONENTS = Path(__file__).parents[2] / "examples" / "quad_opponents.py"


@pytest.fixture
def command(folder, capsys):
    def run(line, *further, status=0):
        return run_here(capsys, *line.split(), *further, "--json", "--workers", 1, status=status)

    return run


def test_a_seed_fixes_the_result_for_any_number_of_workers(command):
    line = "match quad --red greedy --games 4 --seconds 10 --seed 3"
    alone = command(line)
    assert json.loads(quadgame(*line.split(), "--json", "--workers", 2).stdout) == alone
    assert command(line, "--seed", "4")["blue"] != alone["blue"]
    assert alone["red"].keys() >= {"mean_cost", "std_cost", "tail_share"}


def test_compared_planners_meet_the_same_games(command, folder):
    result = command("match quad --blue greedy --red greedy --games 5 --compare greedy hover --plot a.png")
    same, worse = result["compared"]
    assert same["cost_difference"] == {"value": 0, "low": 0, "high": 0}
    assert worse["cost_difference"]["low"] > 0
    assert (folder / "a.png").read_bytes().startswith(b"\x89PNG")


def test_wind_and_plant_change_the_game(command):
    line = "match quad --blue greedy --red greedy --games 1 --seconds 10"
    changes = ("", "--wind 0.1 0", "--plant blue.yaw_rate=0.1")
    assert len({command(f"{line} {change}")["blue"]["mean_cost"] for change in changes}) == 3


@pytest.mark.parametrize("opponent", ["Circler", "Fleer", "Wanderer"])
def test_rollout_is_no_worse_than_lspe_against_strangers(command, opponent):
    line = "match quad --games 5 --seconds 20 --compare rollout"
    result = command(line, "--red", f"{OPPONENTS}:{opponent}")
    assert result["compared"][0]["cost_difference"]["value"] < 0.01


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("match quad --compare lpse", "did you mean 'lspe'"),
        ("match quad --plant blue.yaw=1", "yaw_rate"),
        ("match quad --plot taken.png", "--force"),
        ("match quad --seconds 1e12", "steps at most"),
        ("match quad --blue broken.py:Broken", "plan() must return an int"),
        ("train lspe quad --out taken.png", "--force"),
        ("train lspe quad --out a.npz --features standrad", "did you mean 'standard'"),
        ("train lspe quad --out a.npz --features broken.py:flat", "one row"),
        ("train lspe quad --out a.npz --discount 1", "between 0 and 1"),
        ("train lspe quad --out a.npz --from taken.png", "taken.png"),
    ],
)
def test_bad_input_is_explained(command, folder, line, complaint):
    (folder / "taken.png").write_text("mine")
    (folder / "broken.py").write_text(
        "class Broken:\n def __init__(self, *_): pass\n def plan(self, *_): return 'up'\n"
        "def flat(states, rules): return states[:, 0]"
    )
    assert complaint in command(line, status=2)
    assert (folder / "taken.png").read_text() == "mine"


def test_training_beats_its_start_and_keeps_the_best_policy(command, folder):
    line = "train lspe quad --games 128"
    first = command(f"{line} --iterations 10 --out a.npz")
    assert first["best_cost"] < 0.8 * first["first_cost"]
    assert (folder / "a-convergence.png").exists()
    spoilt = command(f"{line} --iterations 1 --out b.npz --model a.npz --regularisation 1000")
    assert (spoilt["best_iteration"], spoilt["best_cost"]) == (0, first["best_cost"])


def test_training_plays_the_opponent_that_is_named(command, folder):
    line = "train lspe quad --games 2 --iterations 1 --features paper"
    (folder / "spy.py").write_text(
        "class Spy:\n def __init__(self, *_): pass\n def plan(self, *_): open('met', 'w').close(); return 8"
    )
    command(f"{line} --out a.npz --red spy.py:Spy")
    assert (folder / "met").exists()


def test_intervals_agree_with_scipy():
    samples = np.random.default_rng(0).normal(1, 0.2, size=(2, 30))
    assert intervals.paired_difference(*samples)[1:] == pytest.approx(
        stats.ttest_rel(*samples).confidence_interval()
    )
    assert intervals.share(3, 20)[1:] == pytest.approx(stats.binomtest(3, 20).proportion_ci(method="wilson"))
    assert intervals.paired_ratio(2 * samples[0], samples[0]) == pytest.approx((2, 2, 2))
    assert intervals.paired_ratio(samples[0], -samples[0]).value is None


def test_a_learning_flight_replays_exactly_and_its_log_trains_a_model(command, folder):
    changes = ["players.blue.planner={name: lspe, learn: true}", "mock=true"]
    with recorded(load_config("quad", Overrides({"red": "greedy"}, changes)), folder / "flight.qglog") as rig:
        rig.run(20)
    result = replayed("flight.qglog")
    assert (result["differing"], result["complete"]) == (0, True)
    assert not list(folder.glob("*.npz"))
    trained = command(
        "train lspe quad --from flight.qglog --model lspe-quad --out a.npz --games 16 --iterations 1"
    )
    assert 70 <= trained["logged_steps"] <= 80
    assert all(0.3 < gain < 1.3 for gain in trained["gains"])


def test_a_log_of_velocities_is_refused_for_training(command, folder):
    config = load_config("quad", Overrides({"blue": "pursuit", "red": "hover"}))
    with recorded(config, folder / "a.qglog") as rig:
        rig.run(1)
    assert "one of the nine actions" in command("train lspe quad --from a.qglog --out a.npz", status=2)
