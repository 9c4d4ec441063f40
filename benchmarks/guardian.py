"""Kills and freezes each kind of process at a random moment of a mock flight.

The emulator says how each flight ended, and every log is replayed. The exit status is 1 unless all pass.
"""

import argparse
import contextlib
import itertools
import math
import os
import random
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import harness

from quadgame.config.loading import load_config
from quadgame.daemon.log_format import LogReader
from quadgame.drivers.api import Command
from quadgame.drivers.mocap.message import Frame
from quadgame.errors import InputError
from quadgame.lab.replay import replay

MODULES = {  # what the command line of each kind of process holds
    "daemon": "quadgame\0run",
    "guardian": "guardian_main",
    "worker": "worker_main",
    "bridge": "bridge.supervisor",
    "reader": "bridge.reader",
    "viewer": "viewer.",
    "link": "links.process_main",  # only with --config lab-crazyflie, as is the next
    "link-spare": "links.process_main",
}
SIGNALS = {"killed": signal.SIGKILL, "frozen": signal.SIGSTOP}
LIFT_OFF_S, LATEST_S = 7.5, 16.0  # after arming
RECOVERY_S = 6.0  # of flight after the strike, before the daemon is told to land
START_S, ENDING_S = 180.0, 60.0  # at most


class Outcome(NamedTuple):
    landed: bool  # both drones, gently and with no offence
    replayed: bool  # every log holds commands, and gives the same ones again
    played_on: bool  # with no fault
    gap_s: float  # the longest time after the strike in which no pose frame was answered


def family(pid):
    """A process and its descendants, the older first."""
    found = [pid]
    for task in Path(f"/proc/{pid}/task").glob("*"):
        with contextlib.suppress(OSError):
            for child in (task / "children").read_text().split():
                found += family(int(child))
    return found


def command_line(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/cmdline").read_text()
    return ""


def wait_until(condition, seconds):
    give_up_at = time.monotonic() + seconds
    while not (met := condition()) and time.monotonic() < give_up_at:
        time.sleep(0.2)
    return met


def fly(folder, config, kind, number, moment):
    """Returns the time of the strike, once every process has ended. None if there was no flight to strike."""
    with harness.daemon(folder, "flight", config, "--mock", *["--view"] * (kind == "viewer")) as daemon:
        if not wait_until(lambda: daemon.status().get("state") == "starting", START_S):
            raise SystemExit(f"a daemon did not arm: {daemon.status()}")
        time.sleep(moment)
        status = daemon.status()
        if status.get("state") not in ("starting", "playing") or status["guardian"] != "standing by":
            print(
                f"{folder.name}: not struck; fault: {status.get('fault')}; guardian: {status.get('guardian')}"
            )
            daemon.process.terminate()
            daemon.process.wait()
            return None
        processes = {pid: command_line(pid) for pid in family(daemon.process.pid)}
        struck_at = time.monotonic()
        matches = [pid for pid, line in processes.items() if MODULES[kind] in line]
        os.kill(matches[kind == "link"], number)  # the link's spare is the parent of its carrier
        if kind != "daemon":
            time.sleep(RECOVERY_S)
            daemon.process.terminate()

        def left():
            return [pid for pid, line in processes.items() if line and command_line(pid) == line]

        if not wait_until(lambda: not left(), ENDING_S):
            for pid in left():
                print(f"{kind} {number.name}: had to end {processes[pid]!r:.100}")
                os.kill(pid, signal.SIGKILL)
    return struck_at


def judge(folder, kind, struck_at):
    """The last log has the emulator's report: the guardian's, if the daemon was struck."""
    if struck_at is None:  # as on an overloaded machine. It shows nothing, so it is no pass
        return Outcome(False, False, False, math.inf)
    logs = [folder / "flight.qglog", *folder.glob("*-guardian.qglog")]
    answered, replayed = [], len(logs) == 1 + (kind == "daemon")
    try:
        for log in logs:
            reader = LogReader(log)
            times = [
                record.time
                for record in reader
                if type(record.event) is Frame
                and any(type(one) is Command and one.mode != "off" for one in record.outputs)
            ]
            answered += times
            replayed &= bool(times) and replay(log).differing == 0
    except InputError as error:
        print(f"{folder.name}: {error}")
        return Outcome(False, False, False, math.inf)
    summary = reader.summary or {}
    truth = summary.get("emulator") or {}
    landed = truth.get("flights") == {"blue": ("landed",), "red": ("landed",)} and not truth["offences"]
    if not (landed and replayed):
        print(f"{folder.name}: fault: {summary.get('fault')}; emulator: {truth}")
    after = [struck_at, *(at for at in answered if at > struck_at)]
    gap_s = max((later - earlier for earlier, later in itertools.pairwise(after)), default=math.inf)
    return Outcome(landed, replayed, bool(summary) and not summary["fault"], gap_s)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--flights", type=int, default=10, help="for each kind of process and each signal")
    parser.add_argument("--at-once", type=int, default=4, help="flights side by side")
    parser.add_argument("--kinds", nargs="+", choices=MODULES, default=list(MODULES)[:-2])
    parser.add_argument("--mocap", choices=("vicon", "vicon_udp", "natnet"), default="vicon")
    parser.add_argument("--config", default="quad", help="a configuration with two drones")
    arguments, rng = parser.parse_args(), random.Random(0)
    config = load_config(arguments.config).as_data() | {"mocap": {"driver": arguments.mocap}}
    os.environ["BROWSER"] = "true"  # the viewer opens no window
    cases = list(itertools.product(arguments.kinds, SIGNALS))
    with harness.scratch() as root:
        with ThreadPoolExecutor(arguments.at_once) as pool:
            flights = {case: {} for case in cases}
            for flight, (kind, how) in itertools.product(range(arguments.flights), cases):
                (folder := root / f"{kind}-{how}-{flight}").mkdir()
                moment = rng.uniform(LIFT_OFF_S, LATEST_S)
                flights[kind, how][folder] = pool.submit(fly, folder, config, kind, SIGNALS[how], moment)
        # Replays come last, so that they take no processor time from a flight.
        outcomes = {
            (kind, how): [judge(folder, kind, job.result()) for folder, job in jobs.items()]
            for (kind, how), jobs in flights.items()
        }
    print("| process | flights | both landed | logs replay | no fault | longest gap in poses, s |")
    print("|---|---|---|---|---|---|")
    for (kind, how), results in outcomes.items():
        *counts, gaps = zip(*results, strict=True)
        figures = " | ".join(str(sum(count)) for count in counts)
        print(f"| {kind} {how} | {len(results)} | {figures} | {max(gaps):.2f} |")
    return 0 if all(one.landed and one.replayed for results in outcomes.values() for one in results) else 1


if __name__ == "__main__":
    sys.exit(main())
