"""Plays mocap and robot for several subjects at once, and times each one's answers from outside.

Every subject gets 200 frames a second of its own emulated table, over TCP on loopback. They take turns within
the frame, so all meet the same machine at the same time. Run as a script, this file is the bare peer.
"""

import contextlib
import gc
import math
import select
import sys
import time
from pathlib import Path

import harness
import msgpack
import numpy as np
import zmq

from quadgame.config.loading import load_config
from quadgame.daemon.processes.host import raise_priority
from quadgame.drivers.mocap.message import encode

FRAME_S = 0.005


class Subject:
    """A process that answers pose frames: the daemon with `planner` against a person, or the bare loop."""

    def __init__(self, name, planner, folder, stack):
        self.name, self.daemon = name, None
        self._publisher, poses = harness.publisher()
        commands = f"tcp://127.0.0.1:{(port := harness.free_port())}"
        if planner:
            blue = {"body": "blue", "planner": planner, "robot": {"driver": "zmq", "bind": commands}}
            written = {
                "game": "hockey",
                "mocap": {"driver": "zmq", "connect": poses},
                "players": {"blue": blue, "red": {"body": "red"}},
                # Play on, although the puck stalls on what passes for a real table, the planner fails,
                # or the probe pauses to read memory.
                "rules": {
                    "safety": {
                        "unattended_s": 1000,
                        "still_s": 1000,
                        "mallet_hidden_s": 10,
                        "following_s": 10,
                    }
                },
                "watchdog": {"failures": 100_000, "starve_s": 100_000},
            }
            self.daemon = stack.enter_context(harness.daemon(folder, port, written, "--arm"))
        self.process = (
            self.daemon.process
            if planner
            else stack.enter_context(harness.process(__file__, poses, commands))
        )
        self.subscriber = zmq.Context.instance().socket(zmq.SUB)
        self.subscriber.subscribe(b"")
        self.subscriber.connect(commands)
        config = load_config("hockey")
        self._world = config.world_settings.world(config.rules, {"blue": config.robots["blue"], "red": None})
        self._frame, self._began, self._sent = 0, time.perf_counter(), {}
        self._state = None

    def begin(self, frames):
        """An unanswered frame keeps its infinite delay."""
        self.delays, self._first = np.full(frames, math.inf), self._frame + 1
        self._sent.clear()

    def send(self):
        self._frame += 1
        now = time.perf_counter() - self._began
        self._world.advance(now)
        message = encode(self._frame, now, self._world.poses())
        self._sent[self._frame] = time.perf_counter()
        self._publisher.send(message)

    def collect(self, arrived):
        while self.subscriber.get(zmq.EVENTS):
            data = self.subscriber.recv()
            message = msgpack.unpackb(data)
            frame, self._state = message["frame"], message["state"]
            if (sent := self._sent.pop(frame, None)) is not None:
                self.delays[frame - self._first] = (arrived or time.perf_counter()) - sent
            self._world.devices["blue"].receive(0.0, data)
            arrived = None  # the wake-up's time holds for the first message only

    def playing(self):
        if self.process.poll() is not None:
            sys.exit(f"{self.name} ended with status {self.process.returncode}")
        return self._state == "playing"

    def memory_mb(self):
        """The summed PSS of the process and all below it."""
        kilobytes, pending = 0, [self.process.pid]
        while pending:
            process = Path("/proc", str(pending.pop()))
            with contextlib.suppress(OSError, IndexError):  # a worker may end meanwhile
                kilobytes += int((process / "smaps_rollup").read_text().split("Pss:")[1].split()[0])
                for children in process.glob("task/*/children"):
                    pending += children.read_text().split()
        return kilobytes / 1000


def probe(subjects, seconds):
    """Returns each subject's delays in seconds, one per frame."""
    frames, slot = round(seconds / FRAME_S), FRAME_S / len(subjects)
    by_descriptor = {subject.subscriber.fileno(): subject for subject in subjects}

    def listen(until):
        while (left := until - time.perf_counter()) > 0:
            ready, arrived = select.select(by_descriptor, [], [], left)[0], time.perf_counter()
            for descriptor in ready:
                by_descriptor[descriptor].collect(arrived)

    for subject in subjects:
        subject.begin(frames)
        subject.collect(None)  # ZeroMQ's descriptor fires only once all has been read
    due = time.perf_counter()
    for subject in subjects * frames:
        subject.send()
        due = max(due + slot, time.perf_counter() + slot / 2)  # no burst after a stall of our own
        listen(due)
    listen(due + FRAME_S)
    return [subject.delays for subject in subjects]


@contextlib.contextmanager
def in_play(planners, folder):
    """Yields a subject for each name in `planners`, once all play. None is the bare loop."""
    print(f"Real-time priority, for every subject and the probe: {'yes' if raise_priority() else 'no'}")
    with contextlib.ExitStack() as stack:
        subjects = [Subject(name, planner, folder, stack) for name, planner in planners.items()]
        gc.freeze()
        give_up_at = time.monotonic() + 300
        while not all(subject.playing() for subject in subjects):
            probe(subjects, 0.5)
            if time.monotonic() > give_up_at:
                sys.exit("a daemon never began to play")
        probe(subjects, 1.5)  # past the slow first moves
        yield subjects
        if stopped := [subject.daemon.status()["cause"] for subject in subjects if not subject.playing()]:
            sys.exit(f"no result, since play stopped during the run: {'; '.join(stopped)}")
        for subject in subjects:
            subject.process.terminate()
        while any(subject.process.poll() is None for subject in subjects):
            probe(subjects, 0.2)  # parking needs frames


def bare_loop(poses, commands):
    raise_priority()
    subscriber, publisher = zmq.Context.instance().socket(zmq.SUB), zmq.Context.instance().socket(zmq.PUB)
    subscriber.subscribe(b"")
    subscriber.connect(poses)
    publisher.bind(commands)
    while True:
        message = msgpack.unpackb(subscriber.recv())
        target = -0.42, message["bodies"]["blue"][1]
        answer = {"frame": message["frame"], "state": "playing", "mode": "halt", "target": target}
        publisher.send(msgpack.packb(answer))


if __name__ == "__main__":
    bare_loop(*sys.argv[1:])
