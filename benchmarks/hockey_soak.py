"""Ten minutes at 200 Hz: frames that get no answer within 5 ms, and memory.

A bare ZeroMQ loop, a daemon with `mpc` and one whose planner hangs run side by side, a third of a frame
apart. So each also bears the others' load: the hanging planner spins, and is replaced again and again.
Memory is the summed PSS, without the emulator.
"""

import argparse
import sys

import harness
import numpy as np
from hockey_probe import FRAME_S, in_play, probe

ROUNDS = 20  # memory is read between them, while no frame is out

HANGER = """
class Hanger:
    def __init__(self, rules, rng):
        self.home, self.calls = rules.home, 0

    def plan(self, state, budget):
        self.calls += 1
        while self.calls > 100:
            pass
        return self.home
"""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600.0)
    seconds = parser.parse_args().seconds
    rounds, memory = [], []
    with harness.scratch() as folder:
        (folder / "hanger.py").write_text(HANGER)
        planners = {
            "bare blocking loop": None,
            "`mpc`": "mpc",
            "hanging planner": f"{folder}/hanger.py:Hanger",
        }
        with in_play(planners, folder) as subjects:
            for done in range(ROUNDS):
                print(f"{done * seconds / ROUNDS:.0f} of {seconds:.0f} s", end="\r", file=sys.stderr)
                rounds.append(probe(subjects, seconds / ROUNDS))
                memory.append([subject.memory_mb() for subject in subjects])
            statuses = [subject.daemon and subject.daemon.status() for subject in subjects]
    delays, memory = np.hstack(rounds), np.transpose(memory)
    print(
        "\n| subject | frames | unanswered within 5 ms | per 10,000 | p99, ms | fallbacks | workers replaced "
        "| peak MB, first half | second half |\n|---|---|---|---|---|---|---|---|---|"
    )
    for subject, own, megabytes, status in zip(subjects, delays, memory, statuses, strict=True):
        late, p99 = np.sum(own > FRAME_S), 1000 * np.quantile(own, 0.99, method="higher")
        planning = "| "
        if status:
            blue = status["players"]["blue"]
            planning = f"{blue['late_plans'] / blue['decisions']:.2%} | {blue['planner_failures']}"
        first, second = (half.max() for half in np.split(megabytes, 2))
        print(
            f"| {subject.name} | {len(own)} | {late} | {1e4 * late / len(own):.1f} | {p99:.2f} | {planning} "
            f"| {first:.0f} | {second:.0f} |"
        )


if __name__ == "__main__":
    main()
