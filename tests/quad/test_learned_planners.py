import io
import warnings

import numpy as np
import pytest
from numba.core import event

from quadgame.config.loading import Overrides, load_config
from quadgame.errors import InputError
from quadgame.games.quad.constants import pack
from quadgame.games.quad.dynamics import step, swapped
from quadgame.games.quad.game import GAME, paper_start
from quadgame.games.quad.layout import HOVER, PLUS_YAW
from quadgame.games.quad.rules import QuadRules
from quadgame.games.quad.starts import draw_gusts, draw_start
from quadgame.planners import model_file
from quadgame.planners.budget import Budget
from quadgame.planners.player import PlannerSpec, Player
from quadgame.planners.quad.evaluation import Evaluation
from quadgame.planners.quad.policy import expand
from quadgame.planners.quad.simulation import myopic_opponent
from quadgame.planners.quad.value_model import ValueModel
from quadgame.planners.resources import SHIPPED_MODELS

RULES = QuadRules(abstract=True)


def player_of(name, rules=RULES, side="blue", **options):
    return Player(GAME, rules, side, PlannerSpec(name=name, **options), seed=1)


def play(player, steps, cap=0, plant=RULES, wind=0.0, red=None):
    """Returns the player's actions."""
    constants, rng = pack(plant), np.random.default_rng(0)
    constants.wind[0] = wind
    state, actions = paper_start(plant), [None]
    for gusts in draw_gusts(plant, steps, rng):
        actions.append(player.decide(state.copy(), actions[-1], plant.step_s, Budget(cap)))
        reply = int(myopic_opponent(state[None], constants)[0]) if red is None else red
        state = step(state, actions[-1], reply, gusts, constants)
    return actions[1:]


def test_the_expansion_is_the_papers_and_the_value_is_linear_in_it():
    assert expand(np.array([[2.0, 3.0, 5.0]])).tolist() == [[1, 2, 3, 5, 4, 9, 25, 6, 10, 15]]
    policy, rng = ValueModel.load(None, None, RULES).policy(), np.random.default_rng(0)
    states = np.array([draw_start("random", RULES, rng) for _ in range(20)])
    assert policy.values(states) == pytest.approx(expand(policy.features(states)) @ policy.weights, abs=1e-3)


def test_lspe_finds_the_exact_values_of_a_small_chain():
    phi, following, costs = np.eye(3, dtype=np.float32), [1, 2, 0], np.array([1.0, 0.0, -2.0])
    evaluation = Evaluation(3)
    evaluation.add(phi, phi[following], costs, 0.5, traces=phi)
    updates = evaluation.updates(np.zeros(3), regularisation=1e-12)
    weights = [next(updates) for _ in range(60)][-1]
    assert weights == pytest.approx(np.linalg.solve(np.eye(3) - 0.5 * phi[following], costs))


def test_the_true_disturbance_probabilities_are_found_in_play():
    truth = (0.3, 0.1, 0.3, 0.1, 0.2)
    player = player_of("lspe")
    play(player, 2000, plant=QuadRules(disturbance_prior=truth))
    assert player.planner.disturbances.probabilities == pytest.approx(truth, abs=0.03)


@pytest.mark.parametrize("name", ["greedy", "hover", "lspe", "rollout", "star_minimax"])
def test_planners_need_no_budget_and_repeat_themselves(name):
    assert play(player_of(name), 20, cap=1) == play(player_of(name), 20, cap=1)
    both_in_the_box = np.array([0, 0, 0.1, 1, 1, 1, 100] * 2, dtype=float)
    for cap in (0, 1):
        assert player_of(name).decide(both_in_the_box, None, 0.0, Budget(cap)) in range(9)


@pytest.mark.parametrize("name", ["lspe", "rollout"])
def test_an_action_that_the_shield_refuses_is_not_asked_for_again_at_once(name):
    player, state = player_of(name), np.array([-1.4, 1.2, 0.4, 0, 0, 0, 0, 1.4, 1.2, 0.4, 0, 0, 0, np.pi])
    refused = player.decide(state.copy(), None, 0.25, Budget(0))
    assert refused < PLUS_YAW
    assert player.decide(state.copy(), HOVER, 0.25, Budget(0)) != refused
    player.reset()
    assert player.decide(state.copy(), None, 0.25, Budget(0)) == refused


def test_warm_up_compiles_all_that_play_needs():
    for name in ("lspe", "rollout", "star_minimax", "mppi"):
        player = player_of(name, QuadRules(), **{"learn": True} if name == "lspe" else {})
        executed = (0.0,) * 4 if name == "mppi" else PLUS_YAW
        player.warm_up()
        state = swapped(paper_start(RULES))
        with event.install_recorder("numba:compiler_lock") as recorder:  # loading from the cache takes it too
            for number in range(25):
                cap = 20 if number > 19 and player.planner.__class__.__name__ == "Lspe" else 1
                player.decide(state.copy(), executed, 0.26, Budget(cap))
        assert not recorder.buffer


@pytest.mark.parametrize("config", ["quad", "quad-chase"])
@pytest.mark.parametrize("side", ["blue", "red"])
@pytest.mark.parametrize("abstract", [False, True])
def test_a_shipped_model_fits_each_side(config, side, abstract):
    changes = ["rules.game_s=5", "rules.flight.margin=0.1", f"rules.abstract={abstract}"]
    rules = load_config(config, Overrides({}, changes)).rules
    with warnings.catch_warnings(action="error"):
        player_of("lspe", rules, side)


def test_other_rules_are_reported():
    with pytest.warns(UserWarning, match=r"blue.yaw_rate is 0.2, not 0.349"):
        player_of("lspe", QuadRules(blue={"yaw_rate": 0.2}), model="lspe-quad")


def test_learning_identifies_the_plant_repeats_exactly_and_saves_beside_the_start(folder):
    start = (SHIPPED_MODELS / "lspe-quad-abstract.npz").read_bytes()
    (folder / "start.npz").write_bytes(start)
    plant, flights = QuadRules(blue={"yaw_rate": RULES.blue.yaw_rate / 2}), []
    for _ in range(2):
        player = player_of("lspe", model="start.npz", learn=True)
        flights.append(play(player, 210, cap=1, plant=plant, wind=0.05))
    assert flights[0] == flights[1] != play(player_of("lspe"), 210, plant=plant, wind=0.05)
    player.save()
    player.save()
    (saved,) = folder.glob("lspe-learned-*.npz")
    assert (folder / "start.npz").read_bytes() == start
    learned = ValueModel.load(str(saved), None, RULES)
    assert (learned.weights != ValueModel.load(None, None, RULES).weights).any()
    assert learned.policy().constants.yaw_rate[0] == pytest.approx(plant.blue.yaw_rate, rel=0.1)
    assert learned.policy().constants.wind == pytest.approx([0.05, 0, 0], abs=0.01)
    with pytest.raises(InputError, match="starting model"):
        player_of("lspe", model="start.npz", learn=True, save_to="./start.npz")


def test_rollout_tells_a_reacting_opponent_from_a_scripted_one():
    shares = []
    for red in (None, PLUS_YAW):
        player = player_of("rollout")
        play(player, 200, red=red)
        shares.append(player.planner.diagnostics["reactive"])
    assert shares[0] > 0.8 > 0.3 > shares[1]


def test_a_model_cannot_name_code_to_run(folder):
    (folder / "mine.py").write_text("open('ran', 'w').close()\ndef two(states, rules): return states[:, :2]")
    ValueModel(RULES, "mine.py:two", np.zeros(6), 0.9).save(folder / "mine.npz")
    with pytest.raises(InputError, match="option `features`"):
        player_of("lspe", model="mine.npz")
    assert not (folder / "ran").exists()
    with pytest.raises(InputError, match="has 6 weights"):
        player_of("lspe", model="mine.npz", features="paper")
    assert play(player_of("rollout", model="mine.npz", features="mine.py:two"), 1, cap=1)[0] in range(9)


def test_bad_model_files_are_refused(folder, monkeypatch):
    good, pickled = (SHIPPED_MODELS / "lspe-quad.npz").read_bytes(), io.BytesIO()
    np.savez(pickled, header=np.array([{}]))
    flipped = [good[:at] + bytes([good[at] ^ 0xFF]) + good[at + 1 :] for at in (100, len(good) // 2)]
    for content in (b"", b"text", good[:-30], pickled.getvalue(), *flipped):
        (folder / "bad.npz").write_bytes(content)
        with pytest.raises(InputError, match="damaged"):
            model_file.load_model("bad.npz", "lspe")
    with pytest.raises(InputError, match="of the kind 'lspe'"):
        model_file.load_model("lspe-quad", "dynamics")
    monkeypatch.setattr(model_file, "FORMAT_VERSION", 2)
    with pytest.raises(InputError, match="has format 1"):
        model_file.load_model("lspe-quad", "lspe")
