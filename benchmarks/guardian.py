"""Kills and freezes the daemon at random moments of mock flights. The emulator says how each ended."""

import argparse
import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import harness

from quadgame.daemon.config_file import load_config
from quadgame.daemon.log_format import LogReader
from quadgame.lab.replay import replay

LIFT_OFF_S = 7.5  # after arming
LATEST_S = 22.0


def trial(folder, number, moment):
    """Returns the guardian's log, and how long it took to send its first command."""
    folder.mkdir()
    with harness.daemon(folder, "flight", load_config("quad").as_data(), "--mock") as daemon:
        while daemon.status().get("state") != "starting":
            assert daemon.process.poll() is None
            time.sleep(0.1)
        time.sleep(moment)
        struck_at = time.monotonic()
        daemon.process.send_signal(number)
        while not (logs := list(folder.glob("*-guardian.qglog"))) and time.monotonic() < struck_at + 60:
            time.sleep(0.2)
        time.sleep(0.5)
    if not logs:
        return False, float("inf")
    reader = LogReader(logs[0])
    landing = [
        record.time
        for record in reader
        if any(getattr(one, "mode", "off") != "off" for one in record.outputs)
    ]
    truth = reader.summary["emulator"]
    safe = set(truth["flights"].values()) == {("landed",)} and not truth["offences"]
    if not safe:
        print(f"{number.name} {moment:.2f} s after arming: {truth}")
    return safe, landing[0] - struck_at


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--flights", type=int, default=20, help="for each signal")
    parser.add_argument("--at-once", type=int, default=3)
    arguments, rng, rows = parser.parse_args(), random.Random(0), []
    with harness.scratch() as root, ThreadPoolExecutor(arguments.at_once) as pool:
        for number in (signal.SIGKILL, signal.SIGSTOP):
            folders = [root / f"{number}-{flight}" for flight in range(arguments.flights)]
            jobs = [
                pool.submit(trial, folder, number, rng.uniform(LIFT_OFF_S, LATEST_S)) for folder in folders
            ]
            safe, delays = zip(*(job.result() for job in jobs), strict=True)
            same = sum(replay(folder / "flight.qglog").differing == 0 for folder in folders)
            rows.append(f"| {number.name} | {len(jobs)} | {sum(safe)} | {same} | {max(delays):.2f} |")
    print(
        "| signal | flights | both landed | identical replays | slowest take-over, s |\n|---|---|---|---|---|"
    )
    print("\n".join(rows))


if __name__ == "__main__":
    main()
