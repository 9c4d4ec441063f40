"""An hour at 200 Hz with a reload every minute, beside a bare loop: lost frames, memory, descriptors."""

import argparse
import contextlib
import json
import os
import sys
from pathlib import Path

import harness
import numpy as np
from hockey_probe import FRAME_S, in_play, probe

PLANNERS = ("scripted", "still")


def processor_time():
    """The whole machine's idle and total time so far."""
    ticks = np.array(Path("/proc/stat").read_text().split()[1:9], float)
    return np.array([ticks[3] + ticks[4], ticks.sum()])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=60, help="at least 3")
    parser.add_argument("--busy", type=int, default=0, metavar="N", help="ordinary processes that spin")
    arguments, rounds, footprints, swaps = parser.parse_args(), [], [], 0
    with (
        harness.scratch() as folder,
        in_play({"bare blocking loop": None, "quadgame": PLANNERS[0]}, folder) as subjects,
        contextlib.ExitStack() as stack,
    ):
        for _ in range(arguments.busy):
            stack.enter_context(harness.process("-c", "while True: pass"))
        ours, before = subjects[1], processor_time()
        path = ours.daemon.log.with_suffix(".yaml")
        config = json.loads(path.read_text())
        for minute in range(1, arguments.minutes + 1):
            print(f"minute {minute} of {arguments.minutes}", end="\r", file=sys.stderr)
            config["players"]["blue"]["planner"] = PLANNERS[minute % 2]
            path.write_text(json.dumps(config))
            reload = ours.daemon.send("reload")
            rounds.append(probe(subjects, 60))
            if not ours.playing():
                break
            swaps += reload.reply()["ok"]
            footprints.append((ours.memory_mb(), len(os.listdir(f"/proc/{ours.process.pid}/fd"))))  # noqa: PTH208
        blue = ours.daemon.status()["players"]["blue"]
        idle, total = processor_time() - before
    print(f"\nThe cores were busy {1 - idle / total:.1%} of the time.")
    print("\n| subject | frames | unanswered within 5 ms | per 10,000 |\n|---|---|---|---|")
    for subject, delays in zip(subjects, np.hstack(rounds), strict=True):
        late = np.sum(delays > FRAME_S)
        print(f"| {subject.name} | {len(delays)} | {late} | {1e4 * late / len(delays):.2f} |")
    print(f"\n{swaps} swaps; {blue['late_plans'] / blue['decisions']:.2%} of the decisions were fallbacks")
    for name, part in zip(("first", "second", "last"), np.array_split(footprints, 3), strict=True):
        megabytes, descriptors = part.max(axis=0)
        print(f"{name} third: at most {megabytes:.0f} MB and {descriptors:.0f} descriptors")


if __name__ == "__main__":
    main()
