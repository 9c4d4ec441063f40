"""What floods at the control socket and the pose socket cost a 200 Hz game."""

import contextlib
import socket
import sys
import time

import harness
import numpy as np
from hockey_probe import in_play, probe

from quadgame.config.loading import load_config
from quadgame.daemon.operator.client import Call, NoDaemonError
from quadgame.drivers.mocap.message import encode

SECONDS = 8


def requests(path):
    while True:
        with contextlib.suppress(NoDaemonError):
            for call in [Call(path, "status", 5) for _ in range(20)]:
                call.reply()


def idle_clients(path):
    while True:
        with contextlib.ExitStack() as stack:
            for _ in range(500):
                stack.enter_context(socket.socket(socket.AF_UNIX)).connect(path)


def frame_flood(folder):
    """The newest frame wins, so only the daemon can say how long each that it took had to wait."""
    poses, address = harness.publisher()
    config = load_config("hockey").as_data() | {"mocap": {"driver": "zmq", "connect": address}}
    for side, player in config["players"].items():
        player |= {"planner": "scripted", "robot": {"driver": "zmq", "bind": f"ipc://{folder}/{side}"}}
    bodies = {"blue": (-0.4, 0, 0), "red": (0.4, 0, 0), "puck": (-0.2, 0.1, 0)}
    with harness.daemon(folder, "flooded", config) as daemon:
        while daemon.status().get("guardian") != "standing by":
            time.sleep(0.1)
        sent, end = 0, time.monotonic() + SECONDS
        while (now := time.monotonic()) < end:
            poses.send(encode(sent := sent + 1, now, bodies))
        status = daemon.status()
    print(f"{sent / SECONDS:.0f} frames a second, of which {status['ticks'] / SECONDS:.0f} were answered:")
    print(f"{status['missed_deadlines']} missed deadlines, latency {status['latency_ms']} ms\n")


def main():
    with harness.scratch() as folder:
        frame_flood(folder)
        with in_play({"quadgame": "scripted"}, folder) as (ours,):
            print("\n| flood | frames | unanswered within 4 ms | p99 ms |\n|---|---|---|---|")
            for flood in (None, requests, idle_clients):
                with contextlib.ExitStack() as stack:
                    if flood:
                        stack.enter_context(harness.process(__file__, flood.__name__, ours.daemon.socket))
                    (delays,) = probe([ours], SECONDS)
                p99 = 1000 * np.quantile(delays, 0.99, method="higher")
                name = flood.__name__.replace("_", " ") if flood else "none"
                print(f"| {name} | {len(delays)} | {np.sum(delays > 0.004)} | {p99:.2f} |")


if __name__ == "__main__":
    globals()[sys.argv[1]](sys.argv[2]) if sys.argv[1:] else main()
