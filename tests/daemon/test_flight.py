"""The real daemon flies emulated QDrones over real sockets."""

import itertools
import json
import math
import re
import signal
from pathlib import Path

import msgpack

from quadgame.daemon.core.events import Plan, WorkerReady
from quadgame.daemon.log_format import LogReader
from tests.commands import replayed
from tests.daemon.flights import (
    BOTH_LANDED,
    HOVERING,
    assert_every_frame_was_answered,
    commands_by_frame,
    write_config,
)
from tests.running import LENIENT, UNGUARDED, is_running, quadgame


def plans(status, side):
    return status["players"][side]["decisions"] - status["players"][side]["late_plans"]


def test_take_off_play_reload_sigterm_and_replay(run_daemon):
    daemon = run_daemon(write_config(), "--mock", "--log", "flight.qglog", *LENIENT)
    daemon.until_state("playing")
    daemon.until(lambda status: plans(status, "blue") > 4 and plans(status, "red") > 4)

    for config, reason in (
        ({"blue": "{name: lsep}"}, "did you mean 'lspe'"),
        ({"blue": "{name: 'mine.py:Turner', speed: 3}", "red": "{name: hover}"}, "argument 'speed'"),
        ({"more": "seed: 5\n"}, "seed changed, which needs a restart"),
    ):
        write_config(**config)
        refused = quadgame("reload", "--json")
        status = json.loads(refused.stdout)
        assert (refused.returncode, status["state"]) == (1, "playing")
        assert reason in refused.stderr
        assert [player["planner"] for player in status["players"].values()] == ["lspe", "star_minimax"]

    write_config(blue="{name: 'mine.py:Searcher'}")
    swapped = daemon.call("reload")
    assert swapped["messages"] == ["blue: mine.py:Searcher takes over", "red: star_minimax is unchanged"]
    daemon.until(lambda status: plans(status, "blue") > plans(swapped, "blue") + 6)
    assert daemon.call("pause")["state"] == "holding"
    assert daemon.call("resume")["state"] == "playing"

    children = daemon.children()
    summary = daemon.finish(signal.SIGTERM)
    assert (daemon.process.returncode, summary["state"], summary["fault"]) == (0, "stopped", None)
    assert (summary["emulator"]["flights"], summary["emulator"]["offences"]) == (BOTH_LANDED, [])
    assert not any(map(is_running, children))
    assert "waiting for its emulator" in daemon.stderr
    assert not re.search("URI_Host|check that the mocap", daemon.stderr)  # advice for a real lab
    assert_every_frame_was_answered("flight.qglog")
    assert_no_jerk("flight.qglog")

    events = [record.event for record in LogReader(Path("flight.qglog"))]
    first, _, searcher = (event for event in events if isinstance(event, WorkerReady))
    assert first.models and "class Searcher" in searcher.sources["mine.py"]
    searches = [event for event in events if isinstance(event, Plan) and event.worker == searcher.worker]
    assert all(msgpack.unpackb(plan.diagnostics)["rounds"] == plan.granted for plan in searches)

    result = json.loads(quadgame("replay", "flight.qglog", "--trust", "mine.py:Searcher", "--json").stdout)
    assert (result["ticks"], result["differing"], result["complete"]) == (summary["ticks"], 0, True)
    assert result["plans_rerun"] > len(searches) > 6 and result["notes"] == []


def assert_no_jerk(log):
    """From one frame to the next, the reference changes no faster than the rules' acceleration allows."""
    flown = [commands[0] for _, commands in commands_by_frame(log) if commands[0].state == "playing"]
    for before, after in itertools.pairwise(flown):
        frames = after.frame - before.frame
        assert math.dist(before.target[:3], after.target[:3]) <= 0.3 * 0.05 * frames
        assert math.dist(before.velocity[:3], after.velocity[:3]) <= 0.3 * 0.05 * frames


def test_lost_tracking_lands_the_other_drone_and_a_relaunch_flies_again(run_daemon, folder):
    hidden = "emulator.faults=[{kind: hidden, side: blue, at_s: 4, for_s: 2}]"
    daemon = run_daemon(*HOVERING, "--mock", "--log-per-game", "--set", hidden, *LENIENT, *UNGUARDED)
    status = daemon.until(lambda status: status["state"] == "fault")
    assert status["fault"].startswith("blue is not tracked")
    assert "a fault is latched" in daemon.call("arm")["messages"][0]

    assert daemon.call("reset")["state"] == "idle"
    assert daemon.until(lambda status: not status["refusals"])["state"] == "idle"
    assert daemon.call("arm")["state"] == "starting"
    daemon.until(lambda status: status["players"]["blue"]["robot"] == "starting")
    summary = daemon.finish(signal.SIGHUP)
    assert summary["state"] == "stopped"
    assert [flights[0] for flights in summary["emulator"]["flights"].values()] == ["tracking lost", "landed"]

    logs = sorted((folder / "logs").iterdir())
    assert len(logs) == 2
    for log in logs:
        result = replayed(log)
        assert (result["differing"], result["complete"]) == (0, True)


def test_an_exception_in_the_daemon_lands_first(run_daemon, folder, monkeypatch):
    (folder / "sitecustomize.py").write_text(
        "import sys\n"
        "if 'run' in sys.orig_argv:\n"
        "    from quadgame.games.quad.arena import QuadArena\n"
        "    QuadArena.executed = lambda *_: 1 / 0\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=":")
    daemon = run_daemon(*HOVERING, "--mock", *LENIENT)
    summary = daemon.finish(None)
    assert (daemon.process.returncode, summary["emulator"]["flights"]) == (1, BOTH_LANDED)
    assert "ZeroDivisionError" in summary["fault"]
