"""Pose in to both QDrone packets out, in flight, beside a bare blocking loop; then start-up and e-stop.

This process plays the mocap and the drones. Each 10 ms frame goes to the daemon, and 5 ms later to the peer.
"""

import argparse
import contextlib
import socket
import statistics
import subprocess
import sys
import time
from pathlib import Path

import harness
import msgpack
import zmq

from quadgame.config.loading import load_config
from quadgame.daemon.processes.host import raise_priority
from quadgame.drivers.mocap.message import encode
from quadgame.drivers.qdrone.driver import PACKETS

PACKET = PACKETS["qdrone2"]
SIDES = ("blue", "red")
ESTOP_FIELD = 2


def bare_loop(address, *ports):
    raise_priority()
    drones = [socket.create_server(("127.0.0.1", int(port))).accept()[0] for port in ports]
    for drone in drones:
        drone.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    poses = zmq.Context().socket(zmq.SUB)
    poses.subscribe(b"")
    poses.connect(address)
    while True:
        frame = msgpack.unpackb(poses.recv())
        for drone, side in zip(drones, SIDES, strict=True):
            drone.send(PACKET.pack(1, 1, 0, 0, 1, *frame["bodies"][side][:6], 0, 0, 0.4, 0, frame["time"]))


class Subject:
    """The sockets of whatever is being timed."""

    def __init__(self):
        self.poses, self.address = harness.publisher()
        self.ports = [harness.free_port() for _ in SIDES]
        self.drones = []

    def connect(self):
        while len(self.drones) < len(SIDES):
            with contextlib.suppress(ConnectionRefusedError):
                self.drones.append(
                    socket.create_connection(("127.0.0.1", self.ports[len(self.drones)]), 0.02)
                )
            time.sleep(0.05)

    def exchange(self, message):
        """The seconds until both drones have their packet, and the packets."""
        for drone in self.drones:  # keep-alive packets answer no frame
            drone.setblocking(False)
            with contextlib.suppress(BlockingIOError):
                drone.recv(1 << 16)
            drone.settimeout(0.02)
        began = time.perf_counter()
        self.poses.send(message)
        try:
            packets = [drone.recv(PACKET.size) for drone in reversed(self.drones)][::-1]
        except TimeoutError:
            packets = [b"", b""]
        return time.perf_counter() - began, packets


@contextlib.contextmanager
def session():
    """Starts a daemon and a bare loop, and connects to both."""
    ours, bare, config = Subject(), Subject(), load_config("quad")
    written = config.as_data() | {"mocap": {"driver": "zmq", "connect": ours.address}}
    for side, port in zip(SIDES, ours.ports, strict=True):
        written["players"][side]["robot"] |= {"listen": f"127.0.0.1:{port}", "peer": "127.0.0.1"}
    world = config.world_settings.world(config.rules, config.robots)
    with (
        harness.scratch() as folder,
        harness.daemon(folder, "quad", written, "--arm") as daemon,
        harness.process(Path(__file__), "--bare", bare.address, *bare.ports),
    ):
        ours.connect()
        bare.connect()
        yield world, daemon, ours, bare
        daemon.process.terminate()  # a kill would leave the guardian running
        daemon.process.wait()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5, help="each with new processes")
    parser.add_argument("--seconds", type=float, default=4.0, help="of play in each run")
    arguments = parser.parse_args()
    harness.print_processor()
    print(f"Real-time priority, for every subject and the probe: {'yes' if raise_priority() else 'no'}")
    runs, estops = [], []
    for _ in range(arguments.runs):
        with session() as (world, daemon, ours, bare):
            runs.append(fly(world, daemon, ours, bare, arguments.seconds))
            estops.append(time_estop(ours))
    harness.runs_table("pose in, QDrone packets out", runs)
    with harness.scratch() as folder:
        starts = [time_start(folder, f"start{number}") for number in range(3)]
    print("\n| command | median s | worst s |\n|---|---|---|")
    for name, seconds in (("`estop`, typed to packet", estops), ("`run quad --mock`, to ready", starts)):
        print(f"| {name} | {statistics.median(seconds):.3f} | {max(seconds):.3f} |")


def fly(world, daemon, ours, bare, play_s):
    """Returns the bare loop's delays and the daemon's, over this much play."""
    bare_delays, delays = [], []
    began, frame, playing = time.monotonic(), 0, False
    for device in world.devices.values():
        device.opened(0.0)
    while len(delays) < 100 * play_s:
        frame = max(frame + 1, int((time.monotonic() - began) * 100) + 1)
        world.advance(now := frame / 100)
        message = encode(frame, now, world.poses())
        harness.sleep_until(began + now)
        seconds, packets = ours.exchange(message)
        harness.sleep_until(began + now + 0.005)
        bare_seconds, _ = bare.exchange(message)
        for device, drone, packet in zip(world.devices.values(), ours.drones, packets, strict=True):
            device.receive(now, packet)
            drone.send(device.transmit(now))
        if playing:
            delays.append(seconds)
            bare_delays.append(bare_seconds)
        if frame % 100 == 0:
            status = daemon.status()
            assert not status["fault"] and now < 200, status
            playing = status["state"] == "playing"
    return bare_delays, delays


def time_estop(ours):
    drone = ours.drones[0]
    drone.settimeout(5)
    began = time.perf_counter()
    with harness.process("-m", "quadgame", "estop") as command:
        while not PACKET.unpack(drone.recv(PACKET.size))[ESTOP_FIELD]:
            pass
        seconds = time.perf_counter() - began
        command.wait()
    return seconds


def time_start(folder, name):
    """Until it tells systemd that it is ready."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(folder / name))
        command = [
            "env",
            f"NOTIFY_SOCKET={folder / name}",
            "chrt",
            "-o",
            "0",
            sys.executable,
            "-m",
            "quadgame",
        ]
        began = time.perf_counter()
        with subprocess.Popen(
            [*command, "run", "quad", "--mock"],
            cwd=folder,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        ) as child:
            while b"READY=1" not in systemd.recv(4096):
                pass
            seconds = time.perf_counter() - began
            child.terminate()
    return seconds


if __name__ == "__main__":
    bare_loop(*sys.argv[2:]) if sys.argv[1:2] == ["--bare"] else main()
