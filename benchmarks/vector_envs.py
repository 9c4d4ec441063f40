"""Steps a second of the Gymnasium environments on one core, in CPU time, with random actions and resets."""

import os
import time

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import gymnasium
import numpy as np

from quadgame.cli.experiments import print_table

CASES = [
    ("Quad-v0", 4096, 250, {}),
    ("Quad-v0", 4096, 250, {"opponent": "hover"}),
    ("Quad-v0", 4096, 250, {"config": "quad-pursuit", "continuous": True}),
    ("Hockey-v0", 512, 2000, {}),
    ("Hockey-v0", 512, 1000, {"config": "hockey-grbl"}),
]


def speed(name, count, steps, options):
    envs = gymnasium.make_vec(f"quadgame.lab.envs:{name}", count, **options)
    envs.action_space.seed(0)
    actions = [envs.action_space.sample() for _ in range(64)]
    envs.reset(seed=0)
    envs.step(actions[0])  # compiles it
    began = time.process_time()
    for index in np.random.default_rng(0).integers(len(actions), size=steps):
        envs.step(actions[index])
    return count * steps / (time.process_time() - began)


if __name__ == "__main__":
    rows = [
        [name, str(count), str(how or ""), f"{speed(name, count, steps, how):,.0f}"]
        for name, count, steps, how in CASES
    ]
    print_table("Vector environments", ["id", "games", "options", "steps a second"], rows)
