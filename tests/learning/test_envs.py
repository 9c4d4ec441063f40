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
