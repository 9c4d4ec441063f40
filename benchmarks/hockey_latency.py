"""Pose in to command out with `scripted` or another planner, timed from outside with logging on,
beside a bare ZeroMQ loop.

Then the speed of `quadgame replay` on the last run's log.
"""

import argparse
import json
import subprocess
import sys
import time

import harness
import numpy as np
from hockey_probe import FRAME_S, in_play, probe

from quadgame.child_process import drop_priority
from quadgame.lab.replay import replay


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5, help="each with new processes")
    parser.add_argument("--seconds", type=float, default=5.0, help="of play in each run")
    parser.add_argument("--planner", default="scripted")
    arguments = parser.parse_args()
    harness.print_processor()
    with harness.scratch() as folder:
        runs = []
        for _ in range(arguments.runs):
            with in_play({"bare blocking loop": None, "quadgame": arguments.planner}, folder) as subjects:
                delays = probe(subjects, arguments.seconds)
                blue = subjects[1].daemon.status()["players"]["blue"]
            runs.append([own[np.isfinite(own)] for own in delays])
            bare_skipped, skipped = np.isinf(delays).sum(axis=1)
            print(
                f"Frames skipped for a newer one: bare loop {bare_skipped}, quadgame {skipped}. "
                f"Fallbacks: {blue['late_plans']} of {blue['decisions']} decisions"
            )
        harness.runs_table(f"pose in, command out, with `{arguments.planner}`", runs)
        drop_priority()
        time_replay(subjects[1].daemon.log)


def time_replay(log):
    began = time.perf_counter()
    result = json.loads(subprocess.check_output([sys.executable, "-m", "quadgame", "replay", log, "--json"]))
    times = {"the command, start-up included": time.perf_counter() - began}
    replay(log)  # loads the kernels
    began = time.perf_counter()
    replay(log)
    times["in a warm process"] = time.perf_counter() - began
    print("\n| replay | ticks | differing | seconds | times real time |\n|---|---|---|---|---|")
    for name, spent in times.items():
        speed = result["ticks"] * FRAME_S / spent
        print(f"| {name} | {result['ticks']} | {result['differing']} | {spent:.2f} | {speed:.0f} |")


if __name__ == "__main__":
    main()
