"""The daemon with a bridge of its own."""

import os
import signal
import socket
from pathlib import Path

from quadgame.drivers.mocap.network import free_address
from tests.daemon.flights import HOVERING
from tests.running import LENIENT, UNGUARDED, children_of, is_running, wait_for


def test_mock_mode_arms_on_poses_from_the_real_vicon_client(run_daemon):
    daemon = run_daemon(*HOVERING, *LENIENT, *UNGUARDED, "--mock", "--set", "mocap.driver=vicon")
    status = daemon.until(lambda status: status["state"] != "idle")
    (bridge,) = daemon.children("mocap.bridge")
    reader, _spare = wait_for(lambda: len(readers := children_of(bridge)) == 2 and readers)
    assert "motioncapture" in Path(f"/proc/{reader}/maps").read_text()
    daemon.finish()
    assert (status["bad_messages"], status["rejected_poses"]) == (0, 0)
    wait_for(lambda: not is_running(bridge) and not is_running(reader))


def test_a_recording_reaches_a_real_daemon_but_never_arms_it(folder, run_daemon):
    rows = [f"{step * 10},-1400,0,0,0,0,0,1,1400,0,900,0,0,0,1" for step in range(20)]
    parts = [f"{side}_{part}" for side in ("blue", "red") for part in ("x", "y", "z", "qx", "qy", "qz", "qw")]
    (folder / "take.csv").write_text("\n".join([",".join(["t_ms", *parts]), *rows]))
    options = ["--arm", "--set", "mocap={driver: file, path: take.csv, units: mm, loop: true}"]
    for side in ("blue", "red"):
        options += ["--set", f"players.{side}.robot.listen={free_address(socket.SOCK_STREAM)}"]
    daemon = run_daemon(*HOVERING, *LENIENT, *UNGUARDED, *options)
    status = daemon.until(lambda status: "red is at z = 0.90 m" in str(status["refusals"]))
    assert "synthetic" in str(status["refusals"])
    (first,) = daemon.children("mocap.bridge")
    orphan = children_of(first)[0]
    os.kill(first, signal.SIGKILL)
    wait_for(lambda: set(daemon.children("mocap.bridge")) - {first} and not is_running(orphan))
    ticks = daemon.until(bool)["ticks"]
    assert daemon.until(lambda status: status["ticks"] > ticks + 20)["state"] == "idle"
    daemon.finish()
    assert daemon.process.returncode == 0
