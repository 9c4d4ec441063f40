import runpy
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from quadgame.errors import InputError
from quadgame.games.quad.game import GAME, paper_start
from quadgame.planners.budget import Budget
from quadgame.planners.player import PlannerSpec, Player

EXAMPLE = Path(__file__).parents[2] / "examples" / "gym_policy.py"


def make(name, **options):
    return gymnasium.make(f"quadgame.lab.envs:{name}", **options)


# The hockey action is in metres, as a planner's is; the checker would rather it were normalised.
@pytest.mark.filterwarnings("error", "ignore:.*symmetric and normalized")
@pytest.mark.parametrize(("name", "options"), [("Hockey-v0", {}), ("Quad-v0", {"opponent": "greedy"})])
def test_gymnasiums_checker(name, options):
    check_env(make(name, **options).unwrapped)


def test_an_open_goal_ends_rallies_with_a_penalty():
    env, endings = make("Hockey-v0", frames=4, changes=["rules.rally_s=3"]), set()
    for seed in range(8):
        (state, _), goal, served = env.reset(seed=seed), False, False
        while not (goal or served):
            state, reward, goal, served, _ = env.step(env.action_space.high)
            assert state in env.observation_space
        endings.add((reward, goal, served))
    assert (-1.0, True, False) in endings
    assert endings <= {(-1.0, True, False), (1.0, True, False), (0.0, False, True)}


def test_the_wrong_game_is_refused():
    with pytest.raises(InputError, match="plays quad"):
        make("Hockey-v0", config="quad")


def test_the_example_learns_and_its_result_is_a_plugin(tmp_path):
    example, env = runpy.run_path(EXAMPLE), make("Quad-v0", opponent="greedy")
    weights, seeds = example["learn"](generations=2), range(100, 104)
    assert example["mean_reward"](env, weights, seeds) > example["mean_reward"](env, np.zeros(4), seeds)
    np.save(tmp_path / "weights.npy", weights)
    spec, rules = PlannerSpec(name=f"{EXAMPLE}:Linear", weights="weights.npy"), env.unwrapped.rules
    action = Player(GAME, rules, "blue", spec, 0, tmp_path).decide(paper_start(rules), None, 0.0, Budget(0))
    assert action == example["choose"](weights, paper_start(rules))


def make_many(name, count, **options):
    return gymnasium.make_vec(f"quadgame.lab.envs:{name}", count, **options)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("Hockey-v0", {"changes": ["rules.rally_s=1"], "frames": 10}),
        ("Hockey-v0", {"changes": ["rules.rally_s=1"], "frames": 10, "opponent": "still"}),
        ("Quad-v0", {"changes": ["rules.game_s=4"]}),
        ("Quad-v0", {"changes": ["rules.game_s=2"], "config": "quad-pursuit", "continuous": True}),
    ],
)
@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_vector_environments_restart_their_games_and_follow_the_seed(name, options, mode):
    envs, runs = make_many(name, 4, autoreset_mode=mode, **options), []
    assert not isinstance(envs, gymnasium.vector.SyncVectorEnv)
    for _ in range(2):
        envs.action_space.seed(0)
        runs.append([envs.reset(seed=1)[0]])
        endings, ended = np.zeros(4), np.zeros(4, bool)
        for _ in range(45):
            states, rewards, terminated, truncated, infos = envs.step(envs.action_space.sample())
            assert states in envs.observation_space
            assert mode == "SameStep" or not (rewards[ended].any() or truncated[ended].any())
            ended = terminated | truncated
            if mode == "SameStep" and ended.any():
                assert (infos["final_obs"] != states).any(axis=1).tolist() == ended.tolist()
            endings += ended
            runs[-1].append(states)
        assert (endings >= 2).all()
    assert np.array_equal(*runs)
    assert len({*runs[0][0][:, 1]}) == 4
    with pytest.raises(InputError, match="each of the 4 games"):
        envs.step(np.full(envs.action_space.shape, np.nan))


def test_a_capture_ends_the_game_and_pays_for_the_time_left():
    env = make("Quad-v0", config="quad-pursuit", opponent="hover", continuous=True)
    pursuer = Player(GAME, env.unwrapped.rules, "blue", PlannerSpec(name="pursuit"), 0)
    state, _ = env.reset(seed=0)
    for steps in range(1, 200):  # noqa: B007
        state, reward, captured, _, _ = env.step(np.float32(pursuer.decide(state, None, 0.0, Budget(0))))
        if captured:
            break
    assert reward == pytest.approx(600 - steps, abs=3)


def test_the_reward_is_the_users_cost_at_the_agents_rate(folder):
    (folder / "mine.py").write_text("def cost(states, rules): return states[:, 2]")
    changes = ["rules.costs.function=mine.py:cost", "players.blue.planner.rate_hz=20", "rules.game_s=1"]
    env = make("Quad-v0", opponent="greedy", changes=changes)
    env.reset(seed=0)
    steps = [env.step(np.int64(4)) for _ in range(20)]
    assert [step[1] for step in steps] == pytest.approx([-step[0][2] / 5 for step in steps])
    assert [step[3] for step in steps] == [False] * 19 + [True]


@pytest.mark.parametrize("name", ["Hockey-v0", "Quad-v0"])
def test_render_draws_each_game(name):
    envs, env = make_many(name, 2, render_mode="rgb_array"), make(name, render_mode="rgb_array")
    envs.reset(seed=0)
    env.reset(seed=0)
    first, second = envs.render()
    assert (first.dtype, first.shape[2], first.shape) == (np.uint8, 3, env.render().shape)
    assert (first != second).any()
