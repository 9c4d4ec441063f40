"""The daemon's own death is no crash."""

import os
import shutil
import signal
from pathlib import Path

import pytest

from quadgame.daemon.log_format import LogReader
from quadgame.daemon.operator.client import is_listening
from quadgame.drivers.api import Command
from tests.commands import replayed
from tests.daemon.flights import HOVERING
from tests.running import LENIENT, is_running, wait_for


def outcome(folder, children):
    """The guardian's log, read to its end, and the commands in it."""
    wait_for(lambda: not any(map(is_running, children)))
    (path,) = folder.glob("*-guardian.qglog")
    reader = LogReader(path)
    return reader, [output for record in reader for output in record.outputs if isinstance(output, Command)]


def test_a_replaced_guardian_lands_the_drones_of_a_killed_daemon(run_daemon, folder):
    """The daemon's temporary folder and control socket are deleted too, as a cleaner of /tmp would."""
    (folder / "tmp").mkdir()
    environment = os.environ | {"TMPDIR": str(folder / "tmp")}
    daemon = run_daemon(*HOVERING, "--mock", "--log", "flight.qglog", *LENIENT, env=environment)
    daemon.until_state("starting")
    shutil.rmtree(next((folder / "tmp").glob("qg-*")))
    (first,) = daemon.children("guardian_main")
    os.kill(first, signal.SIGKILL)
    wait_for(lambda: "the guardian was ended by Killed" in daemon.stderr)
    ticks = daemon.until(lambda status: (status["guardian"], status["state"]) == ("standing by", "playing"))[
        "ticks"
    ]
    children = daemon.children()
    shutil.rmtree(next((folder / "tmp").glob("qg-*")))
    daemon.process.kill()
    daemon.process.wait()
    daemon.socket.unlink()
    wait_for(lambda: is_listening(daemon.socket))
    assert daemon.call("status")["guardian"] == "in control"

    reader, _ = outcome(folder, children)
    assert reader.summary["fault"] == "the daemon died"
    assert reader.summary["emulator"]["flights"] == {"blue": ("landed",), "red": ("landed",)}
    cut, rescue = (replayed(log) for log in ("flight.qglog", reader.path))
    assert (cut["differing"], cut["complete"], rescue["differing"], rescue["complete"]) == (0, False, 0, True)
    assert cut["ticks"] > ticks / 2


def test_a_thread_that_outlasts_the_daemon_does_not_hold_up_the_landing(run_daemon, folder):
    """A killed process lasts until the disk has finished its log's sync. Here only the main thread ends."""
    (folder / "sitecustomize.py").write_text(
        "import ctypes, signal\nsignal.signal(signal.SIGUSR1, lambda *_: ctypes.CDLL(None).pthread_exit(0))"
    )
    environment = os.environ | {"PYTHONPATH": str(folder)}
    daemon = run_daemon(*HOVERING, "--mock", "--log", "flight.qglog", *LENIENT, env=environment)
    daemon.until_state("starting")
    guardian = daemon.children("guardian_main")
    daemon.process.send_signal(signal.SIGUSR1)
    reader, _ = outcome(folder, guardian)
    assert reader.summary["fault"] == "the daemon died"


def test_a_frozen_daemon_is_killed_and_estop_reaches_the_guardian(run_daemon, folder):
    daemon = run_daemon(
        *HOVERING, "--mock", "--log", "flight.qglog", *LENIENT, "--set", "watchdog.frozen_s=2"
    )
    daemon.until_state("playing")
    children = daemon.children()
    daemon.process.send_signal(signal.SIGSTOP)
    reply = daemon.call("estop")  # it waits in the socket's queue until the guardian takes over
    assert (reply["ok"], reply["guardian"], reply["state"]) == (True, "in control", "fault")
    assert daemon.process.wait() == -signal.SIGKILL
    reader, commands = outcome(folder, children)
    assert (reader.summary["fault"], commands[-1].mode) == ("the daemon froze, and was killed", "estop")


@pytest.mark.parametrize("config", ["hockey", "hockey-grbl"])
def test_a_table_robot_is_stopped(run_daemon, folder, config):
    planners = ("--blue", "still", "--red", "still", "--set", "deadline_ms=1000")
    daemon = run_daemon(config, "--mock", "--log", "game.qglog", *planners, *LENIENT)
    daemon.until_state("playing")
    children = daemon.children()
    daemon.process.kill()
    reader, commands = outcome(folder, children)
    assert reader.summary["fault"] == "the daemon died"
    assert {command.mode for command in commands} == {"halt", "off"}


def test_a_frozen_guardian_is_replaced_and_nothing_outlives_a_daemon_killed_while_disarmed(
    run_daemon, folder
):
    daemon = run_daemon(*HOVERING, "--set", "mock=true", "--log", "idle.qglog")
    daemon.until(lambda status: status["guardian"] == "standing by")
    (frozen,) = daemon.children("guardian_main")
    os.kill(frozen, signal.SIGSTOP)
    wait_for(lambda: "the guardian froze" in daemon.stderr)
    assert not is_running(frozen)
    daemon.until(lambda status: status["guardian"] == "standing by")
    children = daemon.children()
    daemon.process.kill()
    wait_for(lambda: not any(map(is_running, children)))
    assert not list(folder.glob("*-guardian.qglog"))
    assert run_daemon(*HOVERING, "--set", "mock=true").until(lambda status: True)["state"] == "idle"


def test_drones_land_through_the_link_process_of_a_killed_daemon(run_daemon, folder):
    robot = "{driver: 'tests.daemon.blocking_robot:BlockingRobot', bind: 'tcp://127.0.0.1:*'}"
    robots = [f"--set=players.{side}.robot={robot}" for side in ("blue", "red")]
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    daemon = run_daemon(*HOVERING, "--mock", "--log", "flight.qglog", *LENIENT, *robots, env=environment)
    daemon.until_state("playing")
    assert len(daemon.children("links.process_main")) == 1
    children = daemon.children()
    daemon.process.kill()
    reader, _ = outcome(folder, children)
    assert reader.summary["emulator"]["flights"] == {"blue": ("landed",), "red": ("landed",)}
