"""Real bridge processes, real clients and real sockets."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import time

import numpy as np
import pytest
import zmq
from scipy.spatial.transform import Rotation

from quadgame.cli.setup.bridge import default_key, source_from
from quadgame.drivers.mocap import network
from quadgame.drivers.mocap.emulators.object_stream import datagrams
from quadgame.drivers.mocap.playback import FileSettings
from quadgame.drivers.mocap.sources.zmq_source import ZmqSettings
from quadgame.errors import InputError
from quadgame.plugins import SOURCES
from tests.commands import run_here
from tests.mocap.harness import RunningBridge
from tests.running import PATIENCE_S, is_running, wait_for

BLUE = (0.5, -1.25, 1.0, *Rotation.from_euler("ZYX", [2.5, -0.3, 0.2]).as_quat().tolist())
CROWD = {"blue": BLUE} | {f"body{index}": (index, 1.0, 1.0) for index in range(20)}


@pytest.fixture
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("m")  # short, as it holds a Unix socket


@pytest.fixture
def recording(folder):
    rows = [
        f"{step / 100},{0 if step in (3, 4) else 'nan' if step == 7 else step + 1},0,0" for step in range(10)
    ]
    (folder / "take.csv").write_text("\n".join(["t,x,y,z", *rows]))
    return folder / "take.csv"


def sees(*names):
    return lambda message: set(message["bodies"]) == set(names)


@pytest.mark.parametrize("driver", ["vicon", "vicon_udp", "natnet", "qualisys", "vrpn", "ros2"])
def test_poses_cross_the_wire_and_come_back_after_a_restart(folder, driver):
    configured = SOURCES.load(driver)(driver=driver, origin=(9, 9, 9), axes=("y", "z", "x"), units="cm")
    settings = configured.mocked(folder)
    assert settings.driver == driver
    assert configured.mocked(folder) == settings
    assert configured.mocked(folder / "absent").synthetic
    with RunningBridge.for_daemon(settings, folder) as bridge:
        with contextlib.closing(settings.emulator(folder)) as emulator:
            first = bridge.feed(emulator, CROWD, sees(*CROWD))
            later = bridge.feed(emulator, {"blue": BLUE}, sees("blue"))
        wait_for(lambda: any(word in bridge.said for word in ("cannot reach", "nothing comes", "not answer")))
        with contextlib.closing(settings.emulator(folder)) as emulator:
            bridge.number = 0
            bridge.feed(emulator, {"red": BLUE}, sees("red"))
    pose = first["bodies"]["blue"]
    assert pose[:3] == pytest.approx(BLUE[:3], abs=1e-6)
    assert abs(np.dot(pose[3:], BLUE[3:])) == pytest.approx(1, abs=1e-6)
    assert first["synthetic"] is True
    assert later["frame"] > first["frame"]
    assert later["time"] > first["time"]
    assert "Traceback" not in bridge.said


def test_a_burst_of_old_frames_does_not_pass_the_real_vicon_client(folder):
    settings = SOURCES.load("vicon")(driver="vicon").mocked(folder)
    with (
        RunningBridge.for_daemon(settings, folder) as bridge,
        contextlib.closing(settings.emulator(folder)) as server,
    ):
        bridge.feed(server, {"blue": BLUE}, lambda message: message["frame"] > 20)
        time.sleep(0.6)
        for number in range(bridge.number + 1, bridge.number + 61):
            server.publish(number, number / 100, {"old": BLUE})
        bridge.number += 60
        assert sees("new")(
            bridge.feed(server, {"new": BLUE}, lambda message: "blue" not in message["bodies"])
        )


def test_a_silent_server_is_sat_out_and_a_frozen_or_dead_reader_is_replaced(folder):
    settings = SOURCES.load("vicon")(driver="vicon").mocked(folder)
    with (
        RunningBridge.for_daemon(settings, folder) as bridge,
        contextlib.closing(settings.emulator(folder)) as server,
    ):
        bridge.feed(server, {"blue": BLUE}, sees("blue"))
        reader = bridge.reader
        bridge.feed(server, {"red": BLUE}, sees("red"))
        silent_since = time.monotonic()
        wait_for(lambda: not is_running(reader))
        assert time.monotonic() - silent_since > 1  # a slow machine only makes this longer
        for name, fault in (("frozen", signal.SIGSTOP), ("dead", signal.SIGKILL)):
            bridge.feed(server, {name: BLUE}, sees(name))
            reader, spare = wait_for(lambda: len(readers := bridge.readers) == 2 and readers)
            os.kill(reader, fault)
            wait_for(lambda spare=spare: bridge.reader == spare)
            assert not is_running(reader)
        bridge.feed(server, {"blue": BLUE}, sees("blue"))
    assert "reconnecting" in bridge.said
    assert "reader froze" in bridge.said
    assert "ended with status -9" in bridge.said


def test_under_the_daemon_it_outlasts_signals_and_leaves_no_child(folder, recording):
    with RunningBridge.for_daemon(FileSettings(path="take.csv", loop=True), folder) as bridge:
        wait_for(bridge.receive)
        reader = bridge.reader
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGABRT):
            os.killpg(bridge.process.pid, number)
        signalled = time.perf_counter()
        wait_for(lambda: (message := bridge.receive()) and message["time"] > signalled + 0.2)
        assert bridge.reader == reader
        os.kill(reader, signal.SIGSTOP)  # so that it cannot end by itself
        bridge.process.stdin.close()
        assert bridge.process.wait(PATIENCE_S) == 0
        wait_for(lambda: not is_running(reader))


def test_a_dead_bridges_reader_goes_on_until_the_next_bridge_takes_its_port(folder):
    settings = SOURCES.load("vicon_udp")(driver="vicon_udp").mocked(folder)
    with (
        RunningBridge.for_daemon(settings, folder) as first,
        contextlib.closing(settings.emulator(folder)) as tracker,
    ):
        first.feed(tracker, {"blue": BLUE}, sees("blue"))
        orphan = first.reader
        first.process.kill()
        first.process.wait()
        began = first.number
        first.feed(tracker, {"blue": BLUE}, lambda message: message["frame"] > began + 20)
        command = [*settings.bridge_command(folder, folder), str(first.process.pid)]
        with RunningBridge(command, settings.endpoint(folder), folder) as second:
            wait_for(lambda: not is_running(orphan))
            second.feed(tracker, {"red": BLUE}, sees("red"))


@pytest.mark.parametrize(
    ("bind", "keyed"),
    [
        ("tcp://127.0.0.2:5556", False),
        ("tcp://[::1]:5556", False),
        ("ipc://poses", False),
        ("tcp://0.0.0.0:5556", True),
        ("tcp://*:5556", True),
        ("tcp://eth0:5556", True),
        ("tcp://127.lab.invalid:5556", True),
    ],
)
def test_a_bridge_that_the_network_can_reach_has_a_key_by_default(bind, keyed):
    assert (default_key(bind) is not None) == keyed  # nothing is opened


def test_vicon_udp_hears_only_its_peer():
    address = network.free_address(socket.SOCK_DGRAM)
    with contextlib.closing(source_from("vicon_udp", address, ["peer=127.0.0.2"]).captures()) as captures:
        next(captures), next(captures)  # it listens by now
        for number, host in enumerate(("127.0.0.2", "127.0.0.3")):
            with socket.socket(type=socket.SOCK_DGRAM) as sender:
                sender.bind((host, 0))
                sender.sendto(datagrams(number, {host: BLUE}, 1024)[0], network.split(address))
        assert [name for name, _ in next(filter(None, captures)).bodies] == ["127.0.0.2"]


def test_vicon_udp_on_a_network_address_needs_its_peer(folder):
    def prepared(listen, *settings):  # nothing is opened
        return source_from("vicon_udp", listen, list(settings)).prepared(folder)

    assert prepared("127.0.0.2").peer is None and prepared("0.0.0.0", "peer=127.0.0.2").peer == "127.0.0.2"
    for settings in ([], ["peer=''"]):
        with pytest.raises(InputError, match="set `peer`"):
            prepared("0.0.0.0", *settings)
    assert source_from("vicon_udp", "0.0.0.0", []).peer is None  # as in an old log, which must open


def test_a_recording_plays_with_every_gap_reported_and_no_unix_module(folder, recording):
    (folder / "sitecustomize.py").write_text(
        "import sys\nsys.modules.update(dict.fromkeys(['termios', 'resource', 'pty', 'numba', 'scipy']))"
    )
    environment = os.environ | {"PYTHONPATH": str(folder)}
    options = ["--set", "origin=[0, 0, -1]", "--set", "body=blue", "--set", "latency_ms=5"]
    with RunningBridge.alone(folder, "file", recording, *options, env=environment) as bridge:
        messages = bridge.play_out()
    assert bridge.process.returncode == 0
    assert [message["frame"] for message in messages] == list(range(1, 11))
    assert np.diff([message["time"] for message in messages]) == pytest.approx([0.01] * 9)
    assert [message["bodies"] for message in messages] == [
        {} if step in (3, 4, 7) else {"blue": [step + 1, 0, 1]} for step in range(10)
    ]
    assert all(message["synthetic"] and message["latency"] == 0.005 for message in messages)
    assert "take.csv: a plain table; bodies: blue; in m (assumed" in bridge.said.splitlines()[0]
    assert bridge.said.splitlines()[2:5] == [
        "blue: gap of 2 frames (0.020 s) from 0.030 s",
        "blue: gap of 1 frame (0.010 s) from 0.070 s",
        "blue: missing from 3 of 10 frames, gaps: 2",
    ]


def test_curve_admits_only_the_right_key_and_a_relay_transforms(folder, recording):
    endpoint = "tcp://" + network.free_address(socket.SOCK_STREAM)
    command = [sys.executable, "-m", "quadgame", "bridge", "file", recording, "--set", "loop=true"]
    command += ["--bind", endpoint, "--key", folder / "key"]
    with RunningBridge(command, endpoint, folder, stdout=subprocess.PIPE) as keyless:
        key = keyless.process.stdout.readline().decode().split("'")[1]
        keyless.process.stdout.close()
        subscribers = []
        for server_key in (zmq.curve_keypair()[0].decode(), key):
            settings = ZmqSettings(driver="zmq", connect=endpoint, server_key=server_key)
            assert settings.bridge_command(folder, folder) is None
            subscribers.append(zmq.Context.instance().socket(zmq.SUB))
            settings.secure(subscribers[-1])
            subscribers[-1].subscribe(b"")
            subscribers[-1].connect(settings.endpoint(folder))
        assert subscribers[1].poll(PATIENCE_S * 1000)
        moved = settings.model_copy(update={"origin": (0, -2, 0)})
        with RunningBridge.for_daemon(moved, folder, secure=moved.secure) as relay:
            message = wait_for(lambda: (message := relay.receive()) and message["bodies"] and message)
        assert not subscribers[0].poll(0)
        assert not keyless.receive()
        for subscriber in subscribers:
            subscriber.close(linger=0)
    assert (message["bodies"]["body"][1:], message["synthetic"]) == ([2, 0], True)
    assert (folder / "key").stat().st_mode & 0o077 == 0
    assert keyless.process.returncode == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["file", "absent.csv"], "absent.csv: no such file"),
        (["file", "take.csv", "--set", "unit=mm"], "did you mean 'units'"),
        (["file", "take.csv", "--set", "axes=[x, z, y]"], "mirror"),
        (["file", "take.csv", "--key", "take.csv"], "holds no CURVE key"),
        (["file", "take.csv", "--bind", "5556"], "cannot publish at 5556"),
        (["vicon", "127.0.0.1:99999"], "write a host name"),
    ],
)
def test_bad_input_is_named(monkeypatch, capsys, recording, arguments, cause):
    monkeypatch.chdir(recording.parent)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    assert cause in run_here(capsys, "bridge", *arguments, status=2)


@pytest.mark.parametrize(
    ("driver", "key"),
    [
        ("zmq", "connect"),
        ("vicon", "connect"),
        ("natnet", "connect"),
        ("vrpn", "connect"),
        ("vicon_udp", "listen"),
    ],
)
def test_the_commands_source_is_the_drivers_address(driver, key):
    assert getattr(source_from(driver, "tcp://127.0.0.1:9", []), key).endswith("127.0.0.1:9")


def test_settings_load_without_heavy_packages():
    code = (
        "import sys; from quadgame.plugins import SOURCES; list(map(SOURCES.load, SOURCES.built_in));"
        "assert not {'numpy', 'natnet', 'motioncapture', 'qtm_rt', 'cyclonedds'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
