"""Pose in to command out with `scripted` or another planner, timed from outside with logging on,
beside a bare ZeroMQ loop.

Then the speed of `quadgame replay` on that session's log.
"""

import argparse
import json
import subprocess
import sys
import time

import harness
import numpy as np
from hockey_probe import FRAME_S, in_play, probe

from quadgame.daemon.processes.host import drop_priority
from quadgame.lab.replay import replay


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=40.0)
    parser.add_argument("--planner", default="scripted")
    arguments = parser.parse_args()
    with harness.scratch() as folder:
        with in_play({"bare blocking loop": None, "quadgame": arguments.planner}, folder) as subjects:
            delays = {
                subject.name: own
                for subject, own in zip(subjects, probe(subjects, arguments.seconds), strict=True)
            }
            blue = subjects[1].daemon.status()["players"]["blue"]
        harness.latency_table(
            "pose in, mallet command out", {name: own[np.isfinite(own)] for name, own in delays.items()}
        )
        print(
            "\nFrames skipped for a newer one:",
            ", ".join(f"{name} {np.isinf(own).sum()}" for name, own in delays.items()),
        )
        print(f"Fallbacks: {blue['late_plans']} of {blue['decisions']} decisions")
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
