"""Trains a pursuer with stable-baselines3's PPO in the vector environment, and flies it as a plugin.

pip install stable-baselines3
python examples/sb3_pursuer.py pursuer.pt
quadgame run quad-pursuit --mock --blue examples/sb3_pursuer.py:Pursuer \\
    --set players.blue.planner.model=$PWD/pursuer.pt
"""

import io
import sys

import gymnasium
import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.vec_env import VecEnv, VecNormalize

from quadgame.games.quad.layout import OPPONENT, YAW, U
from quadgame.planners.resources import read_model

INPUTS = gymnasium.spaces.Box(-np.inf, np.inf, (15,))
OUTPUTS = gymnasium.spaces.Box(-1, 1, (4,))  # in shares of the limits


def inputs(states):
    """Positions, velocities and the way to the opponent. A capture by range needs no heading."""
    way = states[..., OPPONENT : OPPONENT + U] - states[..., :U]
    return np.concatenate((states[..., :YAW], states[..., OPPONENT : OPPONENT + YAW], way), axis=-1) / 2


class Pursuer:
    def __init__(self, rules, rng, model):
        self.limits = np.array([*rules.blue.speed, rules.blue.yaw_rate])
        self.policy = ActorCriticPolicy(INPUTS, OUTPUTS, lambda _: 0.0)
        # read_model puts it in the session log. Weights alone are loaded, so that the file can run no code.
        self.policy.load_state_dict(torch.load(io.BytesIO(read_model(model)), weights_only=True))

    def plan(self, state, budget):
        return self.limits * self.policy.predict(inputs(state), deterministic=True)[0]


class Games(VecEnv):
    """Gymnasium's vector environment behind stable-baselines3's own interface."""

    def __init__(self, count):
        options = {"config": "quad-pursuit", "continuous": True, "autoreset_mode": "SameStep"}
        self.envs = gymnasium.make_vec("quadgame.lab.envs:Quad-v0", count, **options)
        super().__init__(count, INPUTS, OUTPUTS)

    def reset(self):
        return inputs(self.envs.reset(seed=0)[0])

    def step_async(self, actions):
        self.actions = actions * self.envs.single_action_space.high

    def step_wait(self):
        states, rewards, terminated, truncated, extra = self.envs.step(self.actions)
        infos = [{} for _ in states]
        for game in np.flatnonzero(truncated):
            infos[game] = {
                "TimeLimit.truncated": True,
                "terminal_observation": inputs(extra["final_obs"][game]),
            }
        return inputs(states), rewards, terminated | truncated, infos

    def get_attr(self, name, indices=None):
        return [getattr(self.envs, name)] * self.num_envs

    def unused(self, *_, **__):
        raise NotImplementedError

    set_attr = env_method = env_is_wrapped = close = unused


def learn(path, steps=1_000_000):
    torch.set_num_threads(1)
    games = VecNormalize(Games(512), norm_obs=False)
    ppo = PPO(
        "MlpPolicy", games, learning_rate=2e-3, n_steps=32, batch_size=2048, n_epochs=4, gamma=0.98, seed=0
    )
    torch.save(ppo.learn(steps).policy.state_dict(), path)


if __name__ == "__main__":
    learn(sys.argv[1], *map(int, sys.argv[2:]))
