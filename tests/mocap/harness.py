"""A real bridge process with a subscriber on it."""

import subprocess
import sys
import time

import msgpack
import zmq

from tests.running import PATIENCE_S, children_of


class RunningBridge:
    def __init__(self, command, endpoint, folder, secure=lambda socket: None, **options):
        self._errors = folder / f"stderr-{time.monotonic_ns()}"
        self.socket = zmq.Context.instance().socket(zmq.SUB)
        self.socket.rcvhwm, self.socket.reconnect_ivl = 0, 10
        secure(self.socket)
        self.socket.subscribe(b"")
        self.socket.connect(endpoint)
        with self._errors.open("w") as errors:
            self.process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stderr=errors, start_new_session=True, **options
            )
        self.number = 0

    @classmethod
    def for_daemon(cls, settings, folder, **options):
        return cls(settings.bridge_command(folder, folder), settings.endpoint(folder), folder, **options)

    @classmethod
    def alone(cls, folder, *arguments, **options):
        endpoint = f"ipc://{folder}/alone"
        command = [sys.executable, "-m", "quadgame", "bridge", *map(str, arguments), "--bind", endpoint]
        return cls(command, endpoint, folder, **options)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.stdin.close()
        self.process.terminate()
        self.process.wait(PATIENCE_S)
        self.socket.close(linger=0)

    @property
    def said(self):
        return self._errors.read_text()

    @property
    def readers(self):
        """The ids of the active reader and then the spare."""
        return children_of(self.process.pid)

    @property
    def reader(self):
        return next(iter(self.readers), None)

    def receive(self, timeout_s=0.01):
        return msgpack.unpackb(self.socket.recv()) if self.socket.poll(timeout_s * 1000) else None

    def feed(self, emulator, bodies, until):
        """Publish at about 100 Hz, and return the first message that `until` accepts."""
        deadline = time.monotonic() + PATIENCE_S
        while time.monotonic() < deadline:
            self.number += 1
            noise = self.number % 2 * 1e-9  # to VRPN, a pose that is repeated is not seen
            poses = {name: (pose[0] + noise, *pose[1:]) for name, pose in bodies.items()}
            emulator.publish(self.number, self.number / 100, poses)
            time.sleep(0.01)
            while message := self.receive(0):
                if until(message):
                    return message
        raise TimeoutError(self.said)

    def play_out(self):
        """Every message, until the process ends."""
        messages = []
        while self.process.poll() is None or self.socket.poll(200):
            if message := self.receive():
                messages.append(message)
        return messages
