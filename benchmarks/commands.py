"""Commands as a user types them, on a usual input and on one ten times the size. Then a first start.

It gives CPU time with one worker, so other load changes little. Commands that play in real time count their
emulators too. 5% is of the default training. Needs the extras `camera`, `train` and `video`.
"""

import os
import resource
import subprocess
import sys
import time
from pathlib import Path

import cv2
import harness

from quadgame.drivers.camera.emulator.scene import Scene
from quadgame.games.hockey.rules import HockeyRules

QUADGAME = (sys.executable, "-m", "quadgame")


def children_seconds():
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def seconds_of(line):
    before = children_seconds()
    subprocess.run([*QUADGAME, *line.split()], check=True, stdout=subprocess.DEVNULL)
    return children_seconds() - before


def filmed_table(size):
    """Writes a video with `size` times a webcam's pixels. Returns it with the flags that calibrate it."""
    picture, clicks = Scene(HockeyRules(), ["blue"], 3).set_up()
    scale = size**0.5
    picture = cv2.resize(picture, None, fx=scale, fy=scale)
    video = cv2.VideoWriter(f"{size}.avi", cv2.VideoWriter.fourcc(*"MJPG"), 30, picture.shape[1::-1])
    video.write(picture)
    video.release()
    corners = " ".join(f"{x * scale},{y * scale}" for x, y in clicks.corners)
    bodies = " ".join(f"--{body}={x * scale},{y * scale}" for body, (x, y) in clicks.bodies.items())
    return f"{size}.avi --corners {corners} {bodies}"


def sized(size):
    """Commands whose work grows with `size`. Later ones read the log that the first writes."""
    log, new = f"{size}.qglog", f"--force --out {size}"
    trained = f"hockey-grbl --workers 1 {new}.npz"
    Path(f"{size}.yaml").write_text(f"{{config: quad, planners: [lspe], trials: 2, seconds: {3 * size}}}")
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
        "`calibrate-camera`, VGA": f"calibrate-camera lab-webcam-grbl {filmed_table(size)} {new}.camera",
        "`demo`, 3 s": f"demo --seconds {3 * size}",
        "`trials`, 2 of 3 s": f"trials {size}.yaml --mock",
        "`train dynamics`, 5%": f"train dynamics {trained} --samples {50_000 * size} --steps {300 * size}",
        "`train bc`, 5%": f"train bc {trained} --samples {16_000 * size} --steps {2000 * size}",
        "`train selfplay`, 4 rounds": f"train selfplay {trained} --iterations {4 * size}",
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
    for line in (
        "init quad",
        "check quad",
        "check hockey",
        "check quad --live --set mock=true",
        "install-service --root image",
    ):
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
