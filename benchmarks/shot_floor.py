"""How few of the shot set a defender could concede, if it knew the truth and always made its best move.

It learns the true shot after `--frames` frames (the tracker needs two), and moves a lag later.
For each region that shots come from, it waits at the place that turns out best for these very shots.
"""

import argparse
import itertools
import math

import numpy as np

from quadgame.compiled import kernel
from quadgame.config.loading import load_config
from quadgame.games.hockey.physics import drive, glide, physics_of, strike, sweep, within_reach
from quadgame.games.hockey.records import Disc, boxed
from quadgame.lab.hockey.simulated_game import SHOTS_PER_BATCH, draw_shots
from quadgame.lab.match.runner import SeededGame

SHOTS = 2000
STEP_S = 0.002
DEPTHS, SIDEWAYS = (0.0, 0.015, 0.035), np.linspace(-0.025, 0.025, 11)  # of the waiting places, in m
MOVES = np.array(
    [(0.0, 0.0)]
    + [
        (size * math.cos(angle), size * math.sin(angle))
        for size in (0.1, 0.025)
        for angle in np.linspace(0, math.tau, 16, endpoint=False)
    ]
)


@kernel(cache=False)
def concedes(box, shot, x, y, reaction_s):
    physics = box[0]
    for move in MOVES:
        target_x, target_y = within_reach(physics, x + move[0], y + move[1])
        order = target_x, target_y, physics.speed_x, physics.speed_y
        puck, mallet, time = Disc(shot[0], shot[1], shot[2], shot[3]), Disc(x, y, 0.0, 0.0), 0.0
        while puck.x >= -physics.half_length:
            if time > 1.5 or (puck.x > 0 and puck.vx > 0):
                return False
            after = drive(physics, mallet, order, STEP_S) if time + STEP_S / 2 > reaction_s else mallet
            puck = glide(physics, strike(physics, puck, sweep(mallet, after, STEP_S), STEP_S)[0], STEP_S)
            mallet, time = after, time + STEP_S
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config", nargs="?", default="hockey-grbl")
    parser.add_argument("--frames", type=int, default=2)
    arguments = parser.parse_args()
    config = load_config(arguments.config)
    rules, box = config.rules, boxed(physics_of(config.rules))
    reaction_s = rules.lag_s + arguments.frames / rules.frame_rate_hz
    regions = {}
    for number in range(SHOTS // SHOTS_PER_BATCH):  # those of `match --shots`
        for shot in draw_shots(rules, SeededGame(config, 0, number).rng(1), SHOTS_PER_BATCH):
            (vx, vy), mirror = shot.velocity, math.copysign(1.0, shot.y)
            region = shot.x > rules.length / 4, int(8 * abs(shot.y) / rules.width)
            regions.setdefault(region, []).append((shot.x, mirror * shot.y, vx, mirror * vy))
    conceded = sum(
        min(
            sum(concedes(box, shot, rules.reach[0] + depth, y, reaction_s) for shot in shots)
            for depth, y in itertools.product(DEPTHS, SIDEWAYS)
        )
        for shots in regions.values()
    )
    print(f"Moving {1000 * reaction_s:.0f} ms after the shot, it concedes {conceded} of {SHOTS}.")


if __name__ == "__main__":
    main()
