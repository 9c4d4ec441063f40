"""Healthy drones under hostile planners, at the limits that `check` allows: python benchmarks/drone_limits.py

Each flight draws its limits of motion at or near the bounds of one make of drone, and plays for 40 s through
the real core and drivers on a simulated clock. No flight should end in a fault, or break a limit.
"""

import argparse
import random
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parent.parent))

from quadgame.games.api import Phase
from tests.flight.bounds import DRIVERS, flight_at_the_bounds


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("drivers", nargs="*", default=DRIVERS)
    parser.add_argument("--first-seed", type=int, default=3000, help="the bounds were set on lower seeds")
    parser.add_argument("--flights", type=int, default=16, help="for each driver")
    args = parser.parse_args()
    for driver in args.drivers:
        failed = 0
        for seed in range(args.first_seed, args.first_seed + args.flights):
            rig = flight_at_the_bounds(driver, random.Random(seed))
            rig.start()
            rig.run_until(lambda rig=rig: rig.phase is not Phase.PLAYING, 40)
            if problems := [*filter(None, [rig.core.supervisor.fault]), *rig.world.report()["offences"]]:
                failed += 1
                print(f"{driver}, seed {seed}, {rig.config.rules.blue}: {'; '.join(problems)}")
        print(f"{driver}: {failed} of {args.flights} flights failed", flush=True)


if __name__ == "__main__":
    main()
