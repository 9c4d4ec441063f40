"""The control socket, the commands that use it, and the keys."""

import json
import os
import select
import socket
import stat
import subprocess
import sys
import termios

import pytest

from quadgame.daemon import keys
from tests.daemon.flights import HOVERING
from tests.running import PATIENCE_S, quadgame, wait_for

WAITING = (*HOVERING, "--set", "mock=true", "--set", "watchdog.guardian=false")


def test_commands_sockets_and_a_bare_estop(run_daemon, folder):
    default, other = run_daemon(*WAITING), run_daemon(*WAITING, "--socket", folder / "other")
    for daemon in (default, other):
        assert daemon.until(lambda status: not status["refusals"])["state"] == "idle"  # it waits for `arm`
    for path in (default.socket, folder / "control.sock.live"):
        assert stat.S_IMODE(path.stat().st_mode) == 0o660

    second = quadgame("run", *WAITING)
    assert second.returncode == 2 and "a daemon already listens" in second.stderr
    refused = quadgame("pause")
    assert refused.returncode == 1 and "the daemon is idle" in refused.stderr
    assert "blue      hover" in quadgame("status").stdout

    assert len(json.loads(quadgame("estop", "--json").stdout)["sockets"]) == 2
    assert [daemon.call("status")["fault"] for daemon in (default, other)] == ["emergency stop"] * 2
    assert quadgame("reset").returncode == 0
    assert [daemon.call("status")["state"] for daemon in (default, other)] == ["idle", "fault"]
    default.finish()
    assert sorted(path.name for path in folder.glob("*.sock*")) == [f"{other.process.pid}.sock"]


@pytest.mark.parametrize("command", ["status", "estop", "reload"])
def test_control_commands_say_when_no_daemon_runs_and_import_nothing_heavy(folder, command):
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "quadgame", command], capture_output=True, text=True
    )
    assert result.returncode == 1 and "no daemon answers" in result.stderr
    assert not any(name in result.stderr for name in ("numpy", "numba", "pydantic", "zmq", "asyncio"))


def test_a_file_in_the_way_of_the_socket_is_left_alone(folder):
    (folder / "notes").write_text("mine")
    assert quadgame("run", *WAITING, "--socket", "notes").returncode == 2
    assert (folder / "notes").read_text() == "mine"


def test_mock_mode_opens_no_address_of_the_configuration(run_daemon):
    with socket.create_server(("127.0.0.1", 0)) as robot, socket.create_server(("127.0.0.1", 0)) as mocap:
        listen = ("--set", f"players.blue.robot.listen=127.0.0.1:{robot.getsockname()[1]}")
        addresses = (*listen, "--set", f"mocap.connect=tcp://127.0.0.1:{mocap.getsockname()[1]}")
        daemon = run_daemon(*WAITING, *addresses)
        daemon.until(lambda status: status["ticks"] > 10)
        assert select.select([robot, mocap], [], [], 0)[0] == []
        daemon.finish()

        taken = quadgame("run", *HOVERING, *addresses)
        assert taken.returncode == 2 and "cannot listen on 127.0.0.1" in taken.stderr


@pytest.mark.parametrize(
    ("typed", "command"),
    [
        (b" x", "estop"),
        (b"x\n", "estop"),
        (b"s" * 30, "stop"),
        (b"A", "arm"),
        (b"a", ""),
        (b"\x1b[A", ""),
        (b"quadgame export", ""),
    ],
)
def test_which_keys_count(monkeypatch, typed, command):
    with monkeypatch.context() as patch:
        patch.setattr(os, "read", lambda *_: typed)
        assert keys.read_command() == command


def test_single_keys_in_run_and_in_status_watch(run_daemon):
    def on_terminal():
        keyboard, terminal = os.openpty()
        return keyboard, {"stdin": terminal, "preexec_fn": lambda: os.login_tty(os.dup(terminal))}

    def press(keyboard, key):
        wait_for(lambda: not termios.tcgetattr(keyboard)[3] & termios.ICANON)
        os.write(keyboard, key)

    def until(state, keyboard):
        def drained_and_there(status):
            if select.select([keyboard], [], [], 0)[0]:
                os.read(keyboard, 1 << 16)
            return status["state"] == state

        daemon.until(drained_and_there)

    keyboard, options = on_terminal()
    daemon = run_daemon(*WAITING, "--arm", **options)
    until("starting", keyboard)
    press(keyboard, b" ")
    until("stopped", keyboard)

    watch_keyboard, options = on_terminal()
    with subprocess.Popen([sys.executable, "-m", "quadgame", "status", "--watch"], **options) as watch:
        press(watch_keyboard, b"x")
        until("fault", watch_keyboard)
        os.close(keyboard)  # the daemon's terminal hangs up
        assert daemon.process.wait(PATIENCE_S) == 1
        watch.kill()
