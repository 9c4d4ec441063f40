"""The planners through the real core, shield, QDrone driver and emulator, on a simulated clock.

python benchmarks/quad_flights.py [FLIGHTS]
"""

import os
import sys

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np

from quadgame.cli.experiments import print_table
from quadgame.config.loading import Overrides, load_config
from quadgame.games.quad.layout import OPPONENT, YAW, X, Y
from quadgame.games.quad.starts import draw_start
from quadgame.lab.intervals import mean, paired_difference
from quadgame.sim.rig import Rig

PLANNERS = ("star_minimax", "lspe", "rollout")


def floor_start(rules, rng):
    """A random start from which both drones can take off."""
    while True:
        drones = draw_start("random", rules, rng).reshape(2, OPPONENT)
        if all(abs(drone[X]) > 0.55 or abs(drone[Y]) > 0.9 for drone in drones):
            return dict(zip(("blue", "red"), drones[:, [X, Y, YAW]].tolist(), strict=True))


def fly(name, planner, number):
    starts = floor_start(load_config(name).rules, np.random.default_rng(number))
    config = load_config(
        name, Overrides({"blue": planner}, [f"emulator={{seed: {number}, starts: {starts}}}"])
    )
    rig = Rig(config, seed=number)
    rig.start()
    rig.run(config.rules.game_s)
    return rig.core.arena.score()["blue"] | rig.world.report()


def main(count):
    rows = []
    for name in ("quad", "quad-chase"):
        flights = {planner: [fly(name, planner, number) for number in range(count)] for planner in PLANNERS}
        baseline = [flight["mean_cost"] for flight in flights[PLANNERS[0]]]
        for planner, flown in flights.items():
            costs = [flight["mean_cost"] for flight in flown]
            rows.append(
                [
                    name,
                    planner,
                    f"{mean(costs).value:.3f}",
                    "" if planner == PLANNERS[0] else f"{paired_difference(costs, baseline):+.3f}",
                    f"{np.mean([flight['tail_share'] for flight in flown]):.1%}",
                    f"{min(flight['least_separation'] for flight in flown):.3f}",
                    ", ".join(sorted({offence for flight in flown for offence in flight["offences"]}))
                    or "none",
                ]
            )
    header = ["game", "blue", "mean cost", "difference", "on the tail", "least separation (m)", "offences"]
    print_table(f"{count} flights of 60 s each against star_minimax; 95% intervals in brackets", header, rows)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 8)
