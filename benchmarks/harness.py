"""What the latency benchmarks share: a pose publisher, the processes under test, and the table."""

import contextlib
import json
import os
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


def latency_table(title, seconds_by_name):
    """The first entry is the peer that the others are compared with."""
    print(f"\n| {title} | frames | median ms | p99 ms | max ms | median / peer |\n|---|---|---|---|---|---|")
    peer = np.median(next(iter(seconds_by_name.values())))
    for name, seconds in seconds_by_name.items():
        median, p99, worst = np.percentile(seconds, [50, 99, 100])
        figures = " | ".join(f"{1000 * value:.3f}" for value in (median, p99, worst))
        print(f"| {name} | {len(seconds)} | {figures} | {median / peer:.2f} |")
