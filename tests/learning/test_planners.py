import dataclasses
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from quadgame.config.loading import load_config
from quadgame.errors import InputError
from quadgame.games.hockey.game import GAME, incoming_puck
from quadgame.games.hockey.layout import BLUE, RED
from quadgame.games.hockey.records import Disc
from quadgame.games.hockey.rules import HockeyRules
from quadgame.games.hockey.simulation import Simulation
from quadgame.games.hockey.table import put_puck
from quadgame.planners.budget import Budget
from quadgame.planners.hockey.blog_baseline import eight_directions, post_reward, random_actions
from quadgame.planners.hockey.foresight import new_foresight
from quadgame.planners.hockey.models import Shape, load_learned
from quadgame.planners.hockey.mpc import Mpc
from quadgame.planners.hockey.network import network_of
from quadgame.planners.hockey.observation import shares_for, target_for
from quadgame.planners.hockey.policy import senses_network
from quadgame.planners.hockey.windows import ACTION, WindowModel
from quadgame.planners.player import PlannerSpec, Player
from quadgame.planners.resources import SHIPPED_MODELS, Resources

RULES = HockeyRules()
LEARNED = ("learned_mpc", "bc", "selfplay")
FORMAT_1 = Path(__file__).parent / "format1" / "bc-hockey-grbl.npz"


def player(name, rules=RULES, **options):
    made = Player(GAME, rules, "blue", PlannerSpec(name=name, **options), 1)
    made.warm_up()
    return made


def play(simulation, blue, seconds):
    actions = []
    for frame in range(round(seconds / simulation.dt)):
        executed = simulation.executed(BLUE) if frame else None
        actions.append(blue.decide(simulation.state(BLUE), executed, simulation.dt, Budget(blue.work_cap)))
        simulation.act(BLUE, *actions[-1])
        simulation.step()
    return actions


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("table", ["hockey", "hockey-grbl", "hockey-full"])
@pytest.mark.parametrize("name", LEARNED)
def test_shipped_models_fit_their_table_stop_a_shot_and_return_a_serve(name, table):
    rules = load_config(table).rules
    blue, simulation = player(name, rules), Simulation(rules, 0)
    assert list(blue.resources.models) == [f"{'dynamics' if name == 'learned_mpc' else name}-hockey"]
    play(simulation, blue, 1.2 * rules.length)
    assert simulation.table["touches"][BLUE] > 0
    blue.reset()
    simulation = Simulation(rules, 0)
    put_puck(
        simulation.table, *rules.length * np.array([0.3, 0.1, -2.0, -0.09])
    )  # a still mallet lets this in
    play(simulation, blue, 0.7)
    assert simulation.table["touches"][BLUE] > 0
    assert simulation.table["goals"][RED] == 0


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("selfplay", {}),
        ("learned_mpc", {}),
        ("learned_mpc", {"sampler": "random", "reward": "post"}),
        ("learned_mpc", {"sampler": "eight"}),
        ("scripted_rusher", {}),
    ],
)
def test_equal_calls_give_equal_actions(name, options):
    first, second = (play(Simulation(RULES, 3), player(name, **options), 0.4) for _ in range(2))
    assert first == second
    assert len(set(first)) > 3
    assert player(name, **options).decide(incoming_puck(RULES), None, 0.0, Budget(0))


@pytest.mark.parametrize("name", ["bc", "selfplay"])
@pytest.mark.parametrize(("rate", "frames"), [(50, 1), (100, 2), (200, 4), (360, 7)])
def test_a_network_holds_its_target_as_long_as_in_training(name, rate, frames):
    rules = HockeyRules(frame_rate_hz=rate)
    actions = play(Simulation(rules, 3), player(name, rules), 0.4)
    changes = [frame for frame in range(1, len(actions)) if actions[frame] != actions[frame - 1]]
    assert np.gcd.reduce(changes) == frames


def test_learned_paths_follow_the_physics():
    learned = player("learned_mpc").planner
    learned.plan(incoming_puck(RULES), Budget(1))
    guessed = learned.paths[1:28].copy()
    Mpc.roll_out(learned)
    true = learned.paths[1:28]
    assert true["touched"].any(axis=0).mean() > 0.2
    assert np.abs(guessed["mallet"] - true["mallet"])[:, :2].mean() < 0.004
    assert np.abs(guessed["puck"] - true["puck"])[:, :2].mean() < 0.01


@pytest.mark.parametrize("name", LEARNED)
def test_a_table_outside_a_models_range_is_refused(name):
    for length in (0.9, 2.4):
        player(name, HockeyRules(length=length, width=length / 2, lag_s=0.12, frame_rate_hz=60))
    with pytest.raises(InputError, match=r"length is 3, outside 0.89 to 2.4.*`quadgame train \w+ CONFIG"):
        player(name, HockeyRules(length=3, width=1.5))


def test_a_model_stored_by_the_first_release_plays_as_it_did():
    rules, model = HockeyRules(lag_s=0.064), str(FORMAT_1)
    action = player("bc", rules, model=model).decide(incoming_puck(rules), None, 0.0, Budget(0))
    learned, features = load_learned(model, "bc", rules), np.random.default_rng(0).random((48, 9), np.float32)
    stored = learned.network("policy", 40, 2)(features[:40])
    assert senses_network(learned)(features) == pytest.approx(stored, abs=1e-5)
    with pytest.warns(UserWarning, match=r"trained for other rules .*length is 0\.895"):
        player("bc", load_config("hockey-evo").rules, model=model)
    logged = Resources({"bc-hockey-grbl": FORMAT_1.read_bytes()}, from_log=True)
    replayed = Player(GAME, rules, "blue", PlannerSpec(name="bc"), 1, resources=logged)
    assert replayed.decide(incoming_puck(rules), None, 0.0, Budget(0)) == action


@pytest.mark.parametrize(
    "change",
    [
        {"arrays": {}},
        {"arrays": {"policy.sizes": np.array([48, 2]), "policy.parameters": np.zeros(97, "f4")}},
        {"arrays": {"policy.sizes": np.array([39, 2]), "policy.parameters": np.zeros(80, "f4")}},
        {"arrays": {"policy.sizes": np.array([48.0, 2.0]), "policy.parameters": np.zeros(98, "f4")}},
        {"details": {}},
        {"details": {"shape": {"design": "senses"}, "range": {"length": [1]}}},
        {"details": {"shape": {"design": "window", "window": 0}}},
    ],
)
def test_a_damaged_model_is_refused(change, tmp_path):
    dataclasses.replace(load_learned(None, "bc", RULES).model, **change).save(tmp_path / "bad.npz")
    with pytest.raises(InputError, match=r"damaged.*quadgame train bc"):
        player("bc", model=str(tmp_path / "bad.npz"))


def test_a_model_of_another_kind_is_refused():
    with pytest.raises(InputError, match="kind 'dynamics'"):
        player("selfplay", model="dynamics-hockey")


def test_shipped_models_are_small():
    sizes = [path.stat().st_size for path in SHIPPED_MODELS.glob("*-hockey*.npz")]
    assert len(sizes) == 3
    assert sum(sizes) < 5e6


def test_planners_import_no_training_framework():
    code = "import sys; from quadgame.planners.hockey import learned_mpc, policy; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"jax", "optax", "gymnasium"} & set(modules.split())


@pytest.mark.parametrize("planned", [0, 2])
def test_sharing_the_history_changes_no_prediction(planned):
    rng, sizes = np.random.default_rng(0), [(7, 24 + 4 * planned), (8, 7)]
    network = network_of([(rng.normal(size=size), rng.normal(size=size[0])) for size in sizes])
    samples, actions = rng.random((3, 8), np.float32), rng.random((4, 300), np.float32)
    windows = np.tile(samples, (300, 1, 1))
    windows[:, -1, ACTION] = actions.T
    (first, first_bias), (second, second_bias) = network.layers()
    inputs = np.hstack([windows.reshape(300, -1), *[actions.T] * planned])
    expected = np.maximum(inputs @ first.T + first_bias, 0) @ second.T + second_bias
    model = WindowModel(network, Shape(design="window", window=3, horizon=4, reduction=2, planned=planned))
    assert pytest.approx(expected, abs=1e-4) == model.predict(samples, actions).reshape(8, -1).T


@pytest.mark.parametrize("puck_y", [0.1, -0.1])
def test_an_order_and_a_networks_outputs_convert_both_ways(puck_y):
    foresight = new_foresight(RULES)
    foresight["puck"][1], foresight["mallet"][:2], foresight["offset"] = puck_y, (-0.3, 0.01), (0.004, -0.002)
    x, y = target_for(foresight, 0.6, -0.3)
    assert (y - 0.012) * puck_y < 0
    assert shares_for(foresight, Disc(x, y, 9.0, 9.0)) == pytest.approx((0.6, -0.3))


def test_the_posts_samplers():
    assert len({tuple(way) for way in eight_directions(RULES)[:2].T}) == 9
    actions = random_actions(RULES, 4096, np.random.default_rng(0))
    assert actions.max(axis=1) == pytest.approx([0.311, 0.295, 1.437, 1.475], abs=0.005)
    assert actions.min(axis=1) == pytest.approx([-0.311, -0.295, 0, 0], abs=0.005)


@pytest.mark.parametrize(
    ("puck", "mallet_speed", "touched", "reward"),
    [
        ((0.49, 0, 1, 0), 0, 0, 1.0),
        ((-0.49, 0, 1, 0), 0, 0, -1.0),
        ((0.2, 0, 0, 0), 0, 0, 2 * -0.025),
        ((-0.1, 0, 1, 0), 0, 0, 2 * 0.05 * 0.8),
        ((-0.4, 0, 1, 0), 0, 0, 2 * (0.05 * 0.9 - 0.1)),
        ((0.2, 0, 1, 0), 1.475, 1, 2 * 0.1),
        ((0.2, 0, 1, 0), 0, 1, 0.0),
    ],
)
def test_the_posts_reward_over_two_states(puck, mallet_speed, touched, reward):
    pucks, mallets = (np.array([disc, disc], "f4")[..., None] for disc in (puck, (-0.3, 0, mallet_speed, 0)))
    assert post_reward(RULES, pucks, mallets, np.full((2, 1), touched, "f4")) == pytest.approx(
        [reward], abs=1e-6
    )
