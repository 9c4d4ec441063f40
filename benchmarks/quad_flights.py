"""The planners through the real core, shield, drivers and emulators, on a simulated clock.

python benchmarks/quad_flights.py [FLIGHTS] [CONFIGURATION...]
"""

import os
import sys

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np

from quadgame.cli.experiments import print_table
from quadgame.config.loading import Overrides, load_config
from quadgame.games.api import SIDES, Phase
from quadgame.games.quad.constants import pack
from quadgame.games.quad.dynamics import box_gap
from quadgame.games.quad.layout import OPPONENT, YAW, X, Y
from quadgame.games.quad.starts import draw_start
from quadgame.lab.intervals import mean, paired_difference, paired_ratio, share
from quadgame.sim.rig import Rig

SEED = 2027  # no planner was tuned on its starts
DUELS = [(blue, "star_minimax") for blue in ("star_minimax", "lspe", "rollout", "mppi")]
LINEUPS = {  # blue and red; the first is the baseline
    "quad": DUELS,
    "quad-chase": DUELS,
    "quad-pursuit": [("pursuit", "evader"), ("mppi", "evader"), ("pursuit", "mppi")],
}


def floor_start(rules, rng):
    """A random start from which both drones can take off."""
    while True:
        drones = draw_start("random", rules, rng).reshape(2, OPPONENT)
        if all(box_gap(drone[X], drone[Y], pack(rules)) > 0.15 for drone in drones):
            return dict(zip(SIDES, drones[:, [X, Y, YAW]].tolist(), strict=True))


def fly(name, planners, number):
    starts = floor_start(load_config(name).rules, np.random.default_rng([SEED, number]))
    changes = [f"emulator={{seed: {number}, starts: {starts}}}", "rules.flight.starts={}"]
    rig = Rig(load_config(name, Overrides(dict(zip(SIDES, planners, strict=True)), changes)), seed=number)
    rig.start()
    began, game_s = rig.now, rig.config.rules.game_s
    rig.run_until(lambda: rig.phase is not Phase.PLAYING, game_s)
    score, seconds = rig.core.arena.score()["blue"], rig.now - began
    if seconds < game_s - 0.5 and not score.get("won"):
        raise RuntimeError(f"{name}, {planners}: flight {number} broke off after {seconds:.1f} s")
    return score | rig.world.report() | {"seconds": seconds}


def column(flights, name):
    return np.array([flight.get(name, 0.0) for flight in flights])


def duel_figures(flights, baseline):
    costs, tails = (
        [column(each, name) for each in (flights, baseline)] for name in ("mean_cost", "tail_share")
    )
    return {
        "mean cost": f"{mean(costs[0]).value:.3f}",
        "paired difference": "" if flights is baseline else f"{paired_difference(*costs):+.3f}",
        "on the tail": f"{mean(tails[0]).as_share():.1%}",
        "ratio": "" if flights is baseline else f"{paired_ratio(*tails):.1f}",
    }


def pursuit_figures(flights, baseline):
    lengths = [column(each, "seconds") for each in (flights, baseline)]
    return {
        "captured": f"{share(int(column(flights, 'won').sum()), len(flights)):.0%}",
        "median length (s)": f"{np.median(lengths[0]):.1f}",
        "ratio": "" if flights is baseline else f"{paired_ratio(*lengths, np.median):.2f}",
    }


def main(count, names):
    for name in names:
        figures, rows, baseline = (
            pursuit_figures if load_config(name).rules.capture else duel_figures,
            [],
            None,
        )
        for planners in LINEUPS[name]:
            flights = [fly(name, planners, number) for number in range(count)]
            baseline = baseline or flights
            offences = sorted({offence for flight in flights for offence in flight["offences"]})
            rows.append(dict(zip(SIDES, planners, strict=True)) | figures(flights, baseline))
            rows[-1]["least separation (m)"] = f"{column(flights, 'least_separation').min():.2f}"
            rows[-1]["offences"] = ", ".join(offences) or "none"
            print(*rows[-1].values(), sep=" | ", file=sys.stderr)
        title = f"{name}: {count} flights in each row; 95% intervals in brackets"
        print_table(title, list(rows[0]), [list(row.values()) for row in rows])


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 8, sys.argv[2:] or LINEUPS)
