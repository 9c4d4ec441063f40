"""Floods and rubbish at the daemon's doors. benchmarks/floods.py measures what they cost."""

import contextlib
import json
import random
import socket

import msgpack
import pytest
import zmq
from hypothesis import given, settings
from hypothesis import strategies as st

from quadgame.drivers.mocap.message import MAX_MESSAGE_BYTES, decode, encode
from tests.daemon.flights import HOVERING
from tests.running import PATIENCE_S, UNGUARDED, wait_for

STANDING = {"blue": (-1, 1, 0, 0, 0, 0, 1), "red": (1, -1, 0, 0, 0, 0, 1)}


@pytest.fixture
def lab(run_daemon, folder):
    """A daemon for real hardware, and the mocap's end of its pose socket."""
    with zmq.Context() as context, context.socket(zmq.PUB) as poses:
        poses.setsockopt(zmq.LINGER, 0)
        address = f"tcp://127.0.0.1:{poses.bind_to_random_port('tcp://127.0.0.1')}"
        robots = [
            f"--set=players.{side}.robot={{driver: zmq, bind: 'ipc://{folder}/{side}'}}" for side in STANDING
        ]
        yield run_daemon(*HOVERING, f"--set=mocap.connect={address}", *robots, *UNGUARDED), poses


def test_rubbish_and_floods_of_poses_leave_the_daemon_listening(lab):
    daemon, poses = lab
    numbers, rng = iter(range(1, 10**9)), random.Random(1)

    def hears(message, counter):
        before = daemon.until(lambda status: True)[counter]
        return wait_for(lambda: poses.send(message()) or daemon.call("status")[counter] > before)

    def frame():
        number = next(numbers)
        return encode(number, number / 100, STANDING, synthetic=True)

    hears(lambda: rng.randbytes(50), "bad_messages")
    hears(lambda: b"\xdd\xff\xff\xff\xff", "bad_messages")  # an array of four billion
    poses.send(b"\0" * (MAX_MESSAGE_BYTES + 1))
    hears(frame, "ticks")
    for _ in range(20_000):
        poses.send(frame())
    hears(frame, "ticks")
    refused = daemon.call("arm")
    assert not refused["ok"] and any("synthetic" in reason for reason in refused["messages"])
    assert daemon.finish()["fault"] is None


def test_unknown_keys_of_any_kind_are_ignored():
    message = {
        "frame": 1,
        "time": 0.5,
        "markers": {1: [0, 0, 0]},
        "bodies": {7: [1, 2, 3], "puck": [1, 2, 3]},
    }
    assert decode(msgpack.packb(message), {"puck": "puck"}).poses == {"puck": (1.0, 2.0, 3.0)}


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(st.integers(0, 150), st.binary(min_size=1, max_size=9))
def test_a_garbled_pose_message_is_decoded_or_refused(at, rubbish):
    message = encode(1, 0.5, STANDING, latency=0.01)
    with contextlib.suppress(ValueError):
        frame = decode(message[:at] + rubbish + message[at + len(rubbish) :], {"blue": "blue"})
        assert isinstance(frame.time, float) and all(len(pose) in (3, 7) for pose in frame.poses.values())


def test_idle_and_rude_clients_cannot_lock_estop_out(lab):
    daemon, _ = lab
    daemon.until(lambda status: True)
    with contextlib.ExitStack() as stack:

        def client():
            connection = stack.enter_context(socket.socket(socket.AF_UNIX))
            connection.connect(str(daemon.socket))
            connection.settimeout(PATIENCE_S)
            return connection

        for request in (b"\xff\xfe\n", b"[" * 1024, b"[]\n", b'{"command": {}}\n', b'{"command": "fly"}\n'):
            rude = client()
            rude.sendall(request)
            assert json.loads(rude.recv(1 << 16))["ok"] is False
        for _ in range(300):
            client()
        assert daemon.call("estop")["state"] == "fault"
