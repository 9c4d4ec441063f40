"""Learns a linear policy in the Gymnasium environment, and flies it as a plugin.

python examples/gym_policy.py weights.npy
quadgame run quad --mock --blue examples/gym_policy.py:Linear \\
    --set players.blue.planner.weights=$PWD/weights.npy
"""

import io
import math
import sys

import numpy as np

from quadgame.games.quad.layout import ACTIONS, OPPONENT, YAW, U
from quadgame.planners.resources import read_model


def choose(weights, state):
    """Pushes along the axis on which a weighted sum of a few hints pulls hardest."""
    way = state[OPPONENT : OPPONENT + U] - state[:U]
    their_nose = [math.cos(state[OPPONENT + YAW]), math.sin(state[OPPONENT + YAW]), 0]
    pull = weights[:3] @ [way, 5 * state[U:YAW], their_nose]
    turn = weights[3] * math.remainder(math.atan2(way[1], way[0]) - state[YAW], math.tau)
    return int(np.argmax(ACTIONS @ [*pull, turn]))


class Linear:
    def __init__(self, rules, rng, weights):
        self.weights = np.load(io.BytesIO(read_model(weights)))  # read_model puts it in the session log

    def plan(self, state, budget):
        return choose(self.weights, state)


def mean_reward(env, weights, seeds):
    rewards = []
    for seed in seeds:
        (state, _), over = env.reset(seed=seed), False
        while not over:
            state, reward, _, over, _ = env.step(choose(weights, state))
            rewards.append(reward)
    return np.mean(rewards)


def learn(generations=6):
    """The cross-entropy method."""
    import gymnasium  # the plugin does without

    env, rng = gymnasium.make("quadgame.lab.envs:Quad-v0", opponent="greedy"), np.random.default_rng(0)
    mean, spread = np.zeros(4), np.ones(4)
    for generation in range(generations):
        tried = rng.normal(mean, spread, (16, 4))
        rewards = np.array(
            [mean_reward(env, weights, (2 * generation, 2 * generation + 1)) for weights in tried]
        )
        best = tried[np.argsort(rewards)[-4:]]
        mean, spread = best.mean(axis=0), best.std(axis=0) + 0.1
        print(f"generation {generation}: mean reward {rewards.mean():.2f}")
    return mean


if __name__ == "__main__":
    np.save(sys.argv[1], learn())
