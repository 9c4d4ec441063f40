"""What each mocap bridge adds to a pose's delay, and whether it keeps up with a crowd at 1 kHz.

The delay runs from just before an emulated server builds a frame until a subscriber holds the pose message.
The peer is the same poses published straight to the subscriber. A recording's delay is how late it plays.
"""

import contextlib
import subprocess
import tempfile
import time
from pathlib import Path

import msgpack
import numpy as np
import zmq

from quadgame.plugins import SOURCES

ROWS = ["direct", "vicon", "vicon_udp", "natnet", "qualisys", "vrpn", "ros2", "file", "zmq"]
SECONDS = 3.0
WARM_UP_FRAMES = 100
ATTITUDE = (0.1, -0.1, 0.7, 0.7)


def crowd(count):
    return {f"body{index}": (1.0 + index, 1.0, 1.0, *ATTITUDE) for index in range(count)}


def recording(folder, rate_hz, count):
    headings = [f"{name}_{part}" for name in crowd(count) for part in ("x", "y", "z", "qx", "qy", "qz", "qw")]
    poses = ",".join(str(value) for pose in crowd(count).values() for value in pose)
    rows = [f"{number / rate_hz},{poses}" for number in range(int(SECONDS * rate_hz))]
    (folder / "take.csv").write_text("\n".join([",".join(["time_s", *headings]), *rows]))
    return SOURCES.load("file")(path="take.csv", units="m")


@contextlib.contextmanager
def subscribed(settings, folder):
    command = settings.bridge_command(folder, folder)
    with zmq.Context() as context, context.socket(zmq.SUB) as socket, contextlib.ExitStack() as stack:
        socket.subscribe(b"")
        socket.connect(settings.endpoint(folder))
        if command:
            stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL))
        yield socket


def arrivals(socket, until):
    """(time, message) of all that comes before `until`."""
    while zmq.select([socket], [], [], max(0, until - time.perf_counter() + 0.0009))[
        0
    ]:  # it rounds down to ms
        data = socket.recv()
        yield time.perf_counter(), data


def streamed(socket, emulator, rate_hz, count):
    """The bodies' x says which frame it is, as one client gives no frame numbers."""
    bodies, sent, received = crowd(count), [], []
    due, first = time.perf_counter(), None
    while first is None or len(sent) < first + SECONDS * rate_hz:
        bodies = dict.fromkeys(bodies, (1.0 + len(sent), 1.0, 1.0, *ATTITUDE))
        sent.append(time.perf_counter())
        emulator.publish(len(sent), len(sent) / rate_hz, bodies)
        due += 1 / rate_hz
        received += arrivals(socket, due)
        if first is None and len(received) > WARM_UP_FRAMES:
            first, due = len(sent), time.perf_counter()
        if first is None and len(sent) > 30 * rate_hz:
            raise SystemExit("a bridge published nothing in 30 s")
    received += arrivals(socket, due + 0.5)
    numbered = [
        (round(msgpack.unpackb(data)["bodies"].popitem()[1][0]) - 1, arrival) for arrival, data in received
    ]
    return [arrival - sent[number] for number, arrival in numbered if number >= first]


def played(socket):
    socket.poll(30_000)
    received = list(arrivals(socket, time.perf_counter() + SECONDS + 0.3))
    return [arrival - msgpack.unpackb(data)["time"] for arrival, data in received]


def delays_ms(row, rate_hz, count):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if row == "file":
            with subscribed(recording(folder, rate_hz, count), folder) as socket:
                return 1000 * np.array(played(socket))
        if row == "zmq":  # an origin puts a bridge in between
            settings = SOURCES.load(row)(driver=row, connect=f"ipc://{folder}/source", origin=(0, 0, 0.07))
        else:
            driver = "zmq" if row == "direct" else row
            settings = SOURCES.load(driver)(driver=driver).mocked(folder)
            if settings.driver != driver:
                raise SystemExit(
                    "install the clients first: pip install motioncapture natnet qtm-rt cyclonedds"
                )
        with (
            contextlib.closing(settings.emulator(folder)) as emulator,
            subscribed(settings, folder) as socket,
        ):
            return 1000 * np.array(streamed(socket, emulator, rate_hz, count))


def main():
    print("| source | 3 bodies, 200 Hz: median ms | added ms | p99 ms ", end="")
    print("| 50 bodies, 1 kHz: delivered | median ms, first fifth | last fifth |")
    print("|---" * 7 + "|")
    for row in ROWS:
        light, heavy = delays_ms(row, 200, 3), delays_ms(row, 1000, 50)
        if row == "direct":
            direct = np.median(light)
        first, *_, last = map(np.median, np.array_split(heavy, 5))
        print(
            f"| {row} | {np.median(light):.2f} | {np.median(light) - direct:.2f} "
            f"| {np.percentile(light, 99):.2f} "
            f"| {len(heavy) / (1000 * SECONDS):.1%} | {first:.2f} | {last:.2f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
