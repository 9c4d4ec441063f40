"""The daemon with a bridge of its own."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

from quadgame.daemon.control_client import Call, NoDaemonError
from quadgame.drivers.mocap.network import free_address
from tests.mocap.harness import children_of, is_running, wait_for


@contextlib.contextmanager
def quad_daemon(folder, *options):
    """Yields the process, and a function that waits for a status that it accepts."""

    def status(accept):
        assert process.poll() is None
        with contextlib.suppress(NoDaemonError):
            reply = Call(folder / "control", "status", 30).reply()
            return reply["ok"] and accept(reply) and reply

    command = [sys.executable, "-m", "quadgame", "run", "quad", "--blue", "hover", "--red", "hover", *options]
    command += ["--socket", folder / "control", "--log", folder / "log"]
    environment = os.environ | {"QUADGAME_RUNTIME_DIR": str(folder)}
    with subprocess.Popen(command, cwd=folder, env=environment) as process:
        try:
            yield process, lambda accept: wait_for(lambda: status(accept))
        finally:
            process.terminate()


def bridge_of(daemon):
    for child in children_of(daemon.pid):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            if "mocap.bridge" in Path(f"/proc/{child}/cmdline").read_text():
                return child
    return None


def test_mock_mode_arms_on_poses_from_the_real_vicon_client(tmp_path_factory):
    with quad_daemon(tmp_path_factory.mktemp("m"), "--mock", "--set", "mocap.driver=vicon") as (
        daemon,
        until,
    ):
        status = until(lambda status: status["state"] != "idle")
        bridge = bridge_of(daemon)
        (reader,) = children_of(bridge)
        assert "motioncapture" in Path(f"/proc/{reader}/maps").read_text()
    assert (status["bad_messages"], status["rejected_poses"]) == (0, 0)
    wait_for(lambda: not is_running(bridge) and not is_running(reader))


def test_a_recording_reaches_a_real_daemon_but_never_arms_it(tmp_path_factory):
    folder = tmp_path_factory.mktemp("m")
    rows = [f"{step * 10},-1400,0,0,0,0,0,1,1400,0,900,0,0,0,1" for step in range(20)]
    parts = [f"{side}_{part}" for side in ("blue", "red") for part in ("x", "y", "z", "qx", "qy", "qz", "qw")]
    (folder / "take.csv").write_text("\n".join([",".join(["t_ms", *parts]), *rows]))
    options = ["--arm", "--set", "mocap={driver: file, path: take.csv, units: mm, loop: true}"]
    for side in ("blue", "red"):
        options += ["--set", f"players.{side}.robot.listen={free_address(socket.SOCK_STREAM)}"]
    with quad_daemon(folder, *options) as (daemon, until):
        status = until(lambda status: "red is at z = 0.90 m" in str(status["refusals"]))
        assert "synthetic" in str(status["refusals"])
        os.kill(first := bridge_of(daemon), signal.SIGKILL)
        wait_for(lambda: bridge_of(daemon) not in (None, first))
        ticks = until(bool)["ticks"]
        assert until(lambda status: status["ticks"] > ticks + 20)["state"] == "idle"
    assert daemon.returncode == 0
