"""Whatever a planner does in its process, the flight goes on."""

import signal
from pathlib import Path

from quadgame.config.loading import load_config
from quadgame.games.api import Phase
from quadgame.sim.rig import Rig
from tests.commands import replayed
from tests.daemon.flights import BOTH_LANDED, assert_every_frame_was_answered, commands_by_frame, write_config
from tests.running import LENIENT, UNGUARDED, is_running, quadgame, wait_for

SABOTEUR = "{name: 'mine.py:Saboteur'}"
CAUSES = {
    "sleep": "it hung",
    "spin": "it hung",
    "flood": "it hung",
    "raise": "ZeroDivisionError: division by zero (mine.py, line",
    "segfault": "ended by Segmentation fault",
    "exit": "ended by Killed",
    "nan": "yaw_rate), not nan",
}


def order_fault(file, name):
    Path("draft").write_text(name)
    Path("draft").rename(file)


def test_each_fault_gets_the_fallback_and_a_new_worker(run_daemon):
    tolerant = ("--set", "watchdog.failures=1000", "--set", "watchdog.hang_s=1")
    daemon = run_daemon(
        write_config(SABOTEUR, "hover"), "--mock", "--log", "flight.qglog", *LENIENT, *UNGUARDED, *tolerant
    )
    daemon.until_state("playing")
    Path("mine.py").write_text("an edit that was never reloaded")
    for name, cause in CAUSES.items():
        said = len(daemon.stderr)
        order_fault("fault", name)
        wait_for(lambda cause=cause, said=said: cause in daemon.stderr[said:])
        wait_for(lambda said=said: "Saboteur is ready" in daemon.stderr[said:])
    assert daemon.call("status")["state"] == "playing"
    wait_for(lambda: len(daemon.children("worker_main")) == 2)

    summary = daemon.finish(signal.SIGINT)
    assert (summary["fault"], summary["emulator"]["flights"]) == (None, BOTH_LANDED)
    assert summary["late_plans"] >= summary["players"]["blue"]["planner_failures"] >= len(CAUSES)
    assert len(daemon.stderr) < 50_000
    assert_every_frame_was_answered("flight.qglog")
    assert {commands[0].source for _, commands in commands_by_frame("flight.qglog")} == {
        "planner",
        "fallback",
        "safety",
    }
    result = replayed("flight.qglog")
    assert (result["differing"], result["complete"]) == (0, True)


def test_repeated_failure_holds_and_then_lands(folder):
    order_fault("always", "raise")
    rig, states = Rig(load_config(write_config(SABOTEUR, "hover"))), {}
    rig.observers.append(lambda *_: states.setdefault(rig.phase))
    rig.start()
    assert rig.run_until(lambda: rig.phase is Phase.FAULT, 60)
    assert "failed 3 times" in rig.core.supervisor.fault
    assert list(states) == ["idle", "starting", "playing", "holding", "landing", "fault"]
    assert rig.world.report()["flights"] == BOTH_LANDED


def test_a_spinning_worker_dies_with_a_killed_daemon(run_daemon):
    Path("spin.py").write_text(
        "import pathlib, re\npathlib.Path('spinning').touch()\nre.match('(a+)+b', 'a' * 99)\n"
    )
    daemon = run_daemon("quad", "--mock", "--blue", "spin.py:Never", "--red", "hover")
    wait_for(Path("spinning").exists)
    children = daemon.children()
    daemon.process.kill()
    wait_for(lambda: not any(map(is_running, children)))


def test_a_planner_that_cannot_load_is_bad_input_and_leaves_no_log(folder):
    result = quadgame(
        "run", "quad", "--mock", "--blue", "absent.py:Mine", "--red", "hover", "--log", "a.qglog"
    )
    assert result.returncode == 2
    assert "absent.py: No such file" in result.stderr and "Traceback" not in result.stderr
    assert not Path("a.qglog").exists()
