"""Every command as a user types it: a usual input, and one ten times the size. Then the first compilation."""

import os
import subprocess
import sys
import time

import harness

QUICK = ("--workers", "1", "--blue", "scripted")


def seconds_of(*arguments, **environment):
    began = time.perf_counter()
    command = [sys.executable, "-m", "quadgame", *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True, env=os.environ | environment)
    return time.perf_counter() - began


def sized(size):
    """Commands whose work grows with `size`. Later ones read the log that the first writes."""
    log = f"{size}.qglog"
    return {
        "match quad --log, 30 s": ("match", "quad", "--games", 1, "--seconds", 30 * size, "--log", log),
        "match quad, 2 games": ("match", "quad", "--games", 2 * size),
        "match hockey, scripted, 2 games": ("match", "hockey", "--games", 2 * size, *QUICK),
        "train lspe, 1 iteration": ("train", "lspe", "quad", "--iterations", size, "--out", f"{size}.npz"),
        "replay": ("replay", log),
        "report": ("report", log, "--out", f"{size}.html"),
        "export to CSV": ("export", log, "--out", f"{size}.csv"),
        "export to MCAP": ("export", log, "--out", f"{size}.mcap"),
        "compare": ("compare", log),
    }


def main():
    with harness.scratch() as folder:
        os.chdir(folder)
        print("| command | usual, s | ten times the size, s |\n|---|---|---|")
        with harness.process("-m", "quadgame", "run", "quad", "--set", "mock=true"):
            while (
                not harness.Daemon(None, folder / "control.sock", None)
                .status()
                .get("guardian", "")
                .endswith("by")
            ):
                time.sleep(0.2)
            for command in (["--help"], ["status"], ["check", "quad"], ["check", "hockey"]):
                print(f"| `{' '.join(command)}` | {min(seconds_of(*command) for _ in range(3)):.2f} | |")
        small = {name: seconds_of(*command) for name, command in sized(1).items()}
        for name, command in sized(10).items():
            print(f"| {name} | {small[name]:.1f} | {seconds_of(*command):.1f} |")
        for game in ("quad", "hockey"):
            began = time.perf_counter()
            cold = (
                "env",
                f"XDG_CACHE_HOME={folder / game}",
                sys.executable,
                "-m",
                "quadgame",
                "run",
                game,
                "--mock",
            )
            with subprocess.Popen(
                cold, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
            ) as daemon:
                next(line for line in daemon.stderr if "realtime=" in line)
                print(f"| first `run {game} --mock`, to ready | {time.perf_counter() - began:.1f} | |")
                daemon.terminate()
                daemon.communicate()


if __name__ == "__main__":
    main()
