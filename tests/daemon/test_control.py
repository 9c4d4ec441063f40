"""The control socket, the commands that use it, and the keys."""

import json
import os
import random
import select
import shlex
import signal
import socket
import stat
import subprocess
import sys
import termios
from concurrent.futures import ThreadPoolExecutor

import pytest

from quadgame.daemon.operator import client as control_client
from quadgame.daemon.operator import keys
from quadgame.daemon.operator.client import Call, is_listening
from quadgame.daemon.operator.server import ControlSocket
from quadgame.errors import InputError
from tests.commands import run_here
from tests.daemon.flights import HOVERING
from tests.running import PATIENCE_S, quadgame, wait_for

CTRL_X = b"\x18"
WAITING = (*HOVERING, "--set", "mock=true", "--set", "watchdog.guardian=false")


def test_commands_sockets_and_a_bare_estop(run_daemon, folder):
    default = run_daemon(*WAITING, preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN))  # nohup
    other = run_daemon(*WAITING, "--socket", folder / "other")
    for daemon in (default, other):
        assert daemon.until(lambda status: not status["refusals"])["state"] == "idle"  # it waits for `arm`
    for path in (default.socket, folder / "control.sock.live"):
        assert stat.S_IMODE(path.stat().st_mode) == 0o660

    second = quadgame("run", *WAITING)
    assert second.returncode == 2 and "a daemon already listens" in second.stderr
    refused = quadgame("pause")
    assert refused.returncode == 1 and "the daemon is idle" in refused.stderr
    assert "blue      hover" in quadgame("status").stdout

    default.process.send_signal(signal.SIGHUP)
    for path in (default.socket, other.socket, *folder.glob("[0-9]*.sock")):
        path.unlink()
    wait_for(lambda: len(list(filter(is_listening, folder.glob("*.sock")))) == 3)
    unsure = quadgame("arm")
    assert unsure.returncode == 1 and f"quadgame arm --socket {other.socket}" in unsure.stderr
    assert [daemon.call("status")["state"] for daemon in (default, other)] == ["idle"] * 2
    assert len(json.loads(quadgame("stop", "--json").stdout)["sockets"]) == 2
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


def one_by_one(text):
    return [bytes([key]) for key in text]


def commands_of(reads, every_s):
    typed, given = keys.KeyCommands(), []
    for number, read in enumerate(reads):
        given += [typed.due(every_s * number), typed.command(every_s * number, read)]
    given += [typed.due(every_s * len(reads) + 0.5) for _ in range(2)]
    assert typed.command(every_s * len(reads) + 0.5, CTRL_X) == "estop"
    return list(filter(None, given))


@pytest.mark.parametrize(
    ("reads", "commands"),
    [
        ([CTRL_X], ["estop"]),
        ([b"mashed " + CTRL_X + b" keys"], ["estop"]),
        ([b"s", CTRL_X], ["stop", "estop"]),
        ([b"x"], ["stop"]),
        (one_by_one(b"zxxxXx"), ["stop"] * 4 + ["estop"]),  # held down, or hammered
        ([b"s" * 30], ["stop"]),
        ([b"A"], ["arm"]),
        ([b"A", b"A"], ["arm"]),
        (one_by_one(b"ls\nR"), ["stop", "resume"]),
        ([b"A", b"s"], ["stop"]),
        ([b"a"], []),
        ([b"\x1b[A"], []),
        ([b"quadgame export xxxxx"], []),
        (one_by_one(b"exit\n"), ["stop"]),
        (one_by_one(b"xxd"), ["stop"] * 2),
        (one_by_one(b"Run"), []),
        (one_by_one(b"ARM"), []),
        (one_by_one(b"tmux -A -R"), ["stop"] * 3),
    ],
)
def test_which_keys_count(reads, commands):
    assert commands_of(reads, 0.4) == commands


def test_typed_text_never_cuts_the_motors_or_starts_a_game():
    words = [
        "xterm",
        "xxd -r",
        "x",
        "X",
        "xx",
        "exit",
        "Also",
        "RUN",
        "AR",
        "sA",
        "ls -R",
        "x11 XR",
        "10.0.xxx",
    ]
    rng = random.Random(0)
    for _ in range(500):
        text = "".join(word + rng.choice(" \n") for word in rng.choices(words, k=4))
        assert set(commands_of(one_by_one(text.encode()), rng.uniform(0.02, 0.45))) <= {"stop"}, text
    assert set(commands_of([b"x"] * 9, 30.0)) == {"stop"}  # one for each game


def on_terminal():
    keyboard, terminal = os.openpty()
    return keyboard, {"stdin": terminal, "preexec_fn": lambda: os.login_tty(os.dup(terminal))}


def press(keyboard, key):
    wait_for(lambda: not termios.tcgetattr(keyboard)[3] & termios.ICANON)
    os.write(keyboard, key)


def test_the_keys_outlast_ctrl_z_and_a_suspended_script(folder):
    def status():
        if select.select([keyboard], [], [], 0)[0]:
            os.read(keyboard, 1 << 16)
        return is_listening(folder / "control.sock") and Call(folder / "control.sock", "status", 99).reply()

    (folder / "fly.sh").write_text(shlex.join([sys.executable, "-m", "quadgame", "run", *WAITING]) + "\ntrue")
    keyboard, options = on_terminal()
    with subprocess.Popen(["bash", "--norc", "-i"], env=os.environ | {"HISTFILE": ""}, **options) as shell:
        try:
            os.write(keyboard, b"sh fly.sh\n")
            wait_for(status)
            script = os.tcgetpgrp(keyboard)
            assert termios.tcgetattr(keyboard)[6][termios.VSUSP] == b"\0"  # Ctrl-Z is off

            os.kill(script, signal.SIGTSTP)
            wait_for(lambda: os.tcgetpgrp(keyboard) == shell.pid)
            os.write(keyboard, b"fg\n")
            wait_for(lambda: status() and os.tcgetpgrp(keyboard) == script)
            wait_for(lambda: press(keyboard, CTRL_X) or status()["fault"] == "emergency stop")
        finally:
            os.close(keyboard)
    wait_for(lambda: not is_listening(folder / "control.sock"))


def test_a_folder_that_others_control_is_not_trusted(folder, monkeypatch, capsys):
    me, stranger = os.getuid(), os.getuid() + 1
    users = folder / "tmp"
    users.mkdir()
    users.chmod(0o1777)
    monkeypatch.delenv("QUADGAME_RUNTIME_DIR")
    monkeypatch.setattr(control_client, "_USERS_FOLDERS", users)
    monkeypatch.setattr(control_client, "_SERVICE_FOLDER", folder / "no-service")
    (own := control_client.own_folder()).mkdir()
    with socket.socket(socket.AF_UNIX) as impostor:
        impostor.bind(str(own / "control.sock"))
        impostor.listen()
        assert control_client.all_sockets(other_users=True) == [own / "control.sock"]
        if me == 0:
            os.chown(own, stranger, -1)
        else:  # only root can give a folder away
            own.chmod(0o777)
        for command in ("status", "arm", "stop", "estop"):
            assert "cannot be trusted" in run_here(capsys, command, status=1)
        with pytest.raises(InputError, match="cannot be trusted"):
            ControlSocket(own / "other.sock")
        assert select.select([impostor], [], [], 0)[0] == []


@pytest.mark.parametrize(
    ("states", "status"), [(("idle", "playing"), 0), (("playing", "starting"), 1), (("idle", "idle"), 1)]
)
def test_pause_reaches_all_and_fails_if_a_robot_moves_on(folder, capsys, states, status):
    def answer(server, state):
        with server, server.accept()[0] as connection:
            heard.append(json.loads(connection.recv(99))["command"])
            connection.sendall(
                json.dumps({"ok": state == "playing", "messages": [], "state": state}).encode()
            )

    heard = []
    with ThreadPoolExecutor() as pool:
        for name, state in zip(("control.sock", "7.sock"), states, strict=True):
            server = socket.create_server(str(folder / name), family=socket.AF_UNIX)
            server.settimeout(PATIENCE_S)
            pool.submit(answer, server, state)
        run_here(capsys, "pause", "--json", status=status)
    assert heard == ["pause", "pause"]


def test_single_keys_in_run_and_in_status_watch(run_daemon):
    def until(state, keyboard):
        def drained_and_there(status):
            if select.select([keyboard], [], [], 0)[0]:
                os.read(keyboard, 1 << 16)
            return status["state"] == state

        daemon.until(drained_and_there)

    keyboard, options = on_terminal()
    daemon = run_daemon(*WAITING, **options)
    daemon.until(lambda status: not status["refusals"])
    press(keyboard, b"A")
    until("starting", keyboard)
    press(keyboard, b" ")
    until("stopped", keyboard)

    watch_keyboard, options = on_terminal()
    with subprocess.Popen([sys.executable, "-m", "quadgame", "status", "--watch"], **options) as watch:
        daemon.until(lambda status: not status["refusals"])
        press(watch_keyboard, b"A")
        until("starting", watch_keyboard)
        press(watch_keyboard, CTRL_X)
        until("fault", watch_keyboard)
        os.close(keyboard)  # the daemon's terminal hangs up
        assert daemon.process.wait(PATIENCE_S) == 1
        watch.kill()
