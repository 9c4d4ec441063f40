"""Commands as a user types them, on a usual input and on one ten times the size. Then a first start.

It gives CPU time with one worker, so other load changes little. Needs the extra `video`.
"""

import os
import resource
import subprocess
import sys
import time

import harness

QUADGAME = (sys.executable, "-m", "quadgame")


def children_seconds():
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def seconds_of(line):
    before = children_seconds()
    subprocess.run([*QUADGAME, *line.split()], check=True, stdout=subprocess.DEVNULL)
    return children_seconds() - before


def sized(size):
    """Commands whose work grows with `size`. Later ones read the log that the first writes."""
    log, new = f"{size}.qglog", f"--force --out {size}"
    return {
        "`match quad --log`, 30 s": f"match quad --games 1 --workers 1 --seconds {30 * size} --log {log}",
        "`match quad`, 2 games": f"match quad --workers 1 --games {2 * size}",
        "`train lspe`, 32 games": f"train lspe quad --workers 1 --iterations 1 --games {32 * size} {new}.npz",
        "`replay`": f"replay {log}",
        "`report`": f"report {log} {new}.html",
        "`export` to CSV": f"export {log} {new}.csv",
        "`export` to MCAP": f"export {log} {new}.mcap",
        "`export` to MP4, 1 s": f"export {log} --from 20 --to {20 + size} {new}.mp4",
        "`compare`": f"compare {log}",
        "`calibrate`": f"calibrate {log}",
    }


def first_start(game, cache):
    """The CPU time of all its processes, with an empty cache, until a game has begun and been stopped."""
    before = children_seconds()
    command = [*QUADGAME, "run", game, "--mock", "--duration", "0.1"]
    environment = os.environ | {"XDG_CACHE_HOME": str(cache)}
    subprocess.run(command, check=True, capture_output=True, stdin=subprocess.DEVNULL, env=environment)
    print(f"| the first `run {game} --mock` | {children_seconds() - before:.1f} | |")


def warm_commands(folder):
    with harness.process(*QUADGAME[1:], "run", "quad", "--set", "mock=true"):
        while not harness.Daemon(None, folder / "control.sock", None).status().get("ok"):
            time.sleep(0.2)
        for line in ("--help", "status", "estop", "reset"):
            print(f"| `{line}` | {seconds_of(line):.2f} | |")
    for line in ("init quad", "check quad", "check hockey"):
        print(f"| `{line}` | {seconds_of(line):.2f} | |")
    seconds_of("match quad --games 1 --workers 1 --seconds 1 --log warm.qglog")  # these compile
    seconds_of("train lspe quad --workers 1 --iterations 1 --games 32 --out warm.npz")
    seconds_of("report warm.qglog --out warm.html")
    for (name, usual), large in zip(sized(1).items(), sized(10).values(), strict=True):
        print(f"| {name} | {seconds_of(usual):.1f} | {seconds_of(large):.1f} |", flush=True)


if __name__ == "__main__":
    with harness.scratch() as scratch:
        os.chdir(scratch)
        print("| command | usual, s | ten times the size, s |\n|---|---|---|")
        warm_commands(scratch)
        for each in ("quad", "hockey"):
            first_start(each, scratch / each)
