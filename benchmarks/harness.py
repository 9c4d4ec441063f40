"""What the benchmarks share: a pose publisher, the processes under test, and the tables."""

import contextlib
import json
import os
import platform
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import zmq

from quadgame.daemon.operator.client import Call, NoDaemonError


@contextlib.contextmanager
def scratch():
    """A folder for sockets and logs, which also keeps a bare `estop` from other daemons."""
    with tempfile.TemporaryDirectory(prefix="qgb-") as name:
        os.environ["QUADGAME_RUNTIME_DIR"] = name
        yield Path(name)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def publisher():
    """A PUB socket on loopback TCP, and its address."""
    pub = zmq.Context.instance().socket(zmq.PUB)
    pub.setsockopt(zmq.LINGER, 0)
    return pub, f"tcp://127.0.0.1:{pub.bind_to_random_port('tcp://127.0.0.1')}"


@contextlib.contextmanager
def process(*arguments):
    """Python with these arguments, at normal priority, killed afterwards."""
    with subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0)),
    ) as child:
        try:
            yield child
        finally:
            child.kill()


class Daemon:
    def __init__(self, child, socket_path, log):
        self.process, self.socket, self.log = child, socket_path, log

    def send(self, command):
        """Without waiting: `.reply()` does."""
        return Call(self.socket, command, 60)

    def status(self):
        """Empty until it answers."""
        with contextlib.suppress(NoDaemonError):
            return self.send("status").reply()
        return {}


@contextlib.contextmanager
def daemon(folder, name, config, *arguments):
    """`quadgame run` on a configuration given as a dict, with logging on."""
    path, log, control = (folder / f"{name}.{suffix}" for suffix in ("yaml", "qglog", "sock"))
    path.write_text(json.dumps(config))
    with process("-m", "quadgame", "run", path, "--log", log, "--socket", control, *arguments) as child:
        yield Daemon(child, control, log)


def sleep_until(moment):
    time.sleep(max(0.0, moment - time.monotonic()))


def print_processor():
    """Names the processor and its vector instructions, which change some figures threefold."""
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    facts = {name.strip(): value.strip() for name, _, value in (line.partition(":") for line in lines)}
    flags = facts.get("flags", facts.get("Features", "")).split()
    names = {"avx2": "AVX2", "avx512f": "AVX-512", "asimd": "NEON"}
    vectors = ", ".join(name for flag, name in names.items() if flag in flags) or "neither AVX2 nor AVX-512"
    print(f"Processor: {facts.get('model name', platform.machine())}, {os.cpu_count()} cores, with {vectors}")


def cpu_ms(works, turns=15, turn_s=0.01):
    """The median CPU time of each function in a dict. They take turns, so that all meet the same machine."""
    seconds = {name: [] for name in works}
    for name, work in [*works.items()] * turns:
        work()  # warms the caches
        began, calls = time.process_time(), 0
        while (spent := time.process_time() - began) < turn_s:
            work()
            calls += 1
        seconds[name].append(spent / calls)
    return {name: 1000 * np.median(times) for name, times in seconds.items()}


def runs_table(title, runs):
    """Each run is a pair: the bare loop's delays and quadgame's, in seconds."""
    rows = np.array([np.ravel([np.percentile(delays, [50, 99]) for delays in run]) * 1000 for run in runs])
    rows = np.column_stack([rows, rows[:, 2] / rows[:, 0]])
    print(f"\n| {title} | bare loop: median ms | p99 | quadgame: median ms | p99 | median / bare loop's |")
    print("|---" * 6 + "|")
    for name, row in [*enumerate(rows, 1), (f"median of {len(runs)} runs", np.median(rows, axis=0))]:
        print(f"| {name} | {' | '.join(f'{value:.3f}' for value in row[:-1])} | {row[-1]:.2f} |")
