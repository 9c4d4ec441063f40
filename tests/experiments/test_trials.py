import contextlib
import fcntl
import json
import os
import pty
import subprocess
import sys
import termios
import time
from pathlib import Path

import pytest

from quadgame.daemon.log_format import LogReader
from quadgame.daemon.operator.client import Call, NoDaemonError
from quadgame.errors import InputError
from quadgame.lab.compare.statistics import collect
from quadgame.lab.trials import series as trials
from quadgame.lab.trials.plan import load_series
from quadgame.lab.trials.series import Progress, run_series
from tests.experiments.recorded import MINE, finish, recorded
from tests.running import PATIENCE_S, children_of, is_running, wait_for

EXAMPLE = Path(__file__).parents[2] / "examples" / "trials.yaml"
SOLO = ["players.red=null", "mock=true", "watchdog={starve_s: 100, hang_s: 20, guardian: false}"]


def plan(folder, assignments=SOLO, **changes):
    keys = {"config": "hockey", "planners": ["still"], "trials": 1, "seconds": 0.5} | changes
    (folder / "plan.yaml").write_text("".join(f"{key}: {json.dumps(value)}\n" for key, value in keys.items()))
    return load_series(folder / "plan.yaml", assignments)


def play_on_rig(series, index, log=None):
    with recorded(
        series.config_of(series.trials()[index]), log or series.log_folder / f"{index}.qglog"
    ) as rig:
        rig.run(series.plan.seconds)
        finish(rig)


def test_sides_alternate_from_the_same_seeded_start(folder):
    series = load_series(EXAMPLE, [])
    configs = [series.config_of(trial) for trial in series.trials()[:4]]
    assert [config.planners["blue"].name for config in configs] == ["lspe", "star_minimax"] * 2
    assert [config.planners["red"].name for config in configs] == ["star_minimax", "lspe"] * 2
    first, second, third, _ = (config.rules.flight.starts for config in configs)
    assert first == second != third
    assert series.trials() == load_series(EXAMPLE, []).trials()
    assert series.log_folder != load_series(EXAMPLE, ["mock=true"]).log_folder
    other = plan(folder, [], config="quad", planners=["hover"], seed=1)
    assert other.config_of(other.trials()[0]).rules.flight.starts != first


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"planners": ["still", "scriptd"]}, r"plan.yaml:2: planners.1.name: .* did you mean 'scripted'"),
        ({"planners": [{"name": "demo", "level": 9}]}, r"plan.yaml:2: planners.0.level: should be 'easy'"),
        ({"config": "QUAD"}, r"plan.yaml:1: config: .* did you mean 'quad'"),
        ({"trails": 3}, r"plan.yaml:5: trails: unknown key; did you mean 'trials'"),
        ({"opponent": "still"}, r"plan.yaml:5: opponent: only blue has a robot"),
        ({"config": "quad", "planners": ["hover"], "seconds": 300, "assignments": []}, "max_flight_s"),
    ],
)
def test_mistakes_in_a_plan_are_found_before_any_trial(folder, changes, message):
    with pytest.raises(InputError, match=message):
        plan(folder, **changes)


def test_an_edited_plan_is_refused_but_a_new_address_is_not(folder):
    play_on_rig(plan(folder, trials=2), 0)
    moved = plan(folder, [*SOLO, "players.blue.robot.bind=tcp://127.0.0.1:1"])
    assert list(run_series(moved, arm_itself=True).complete) == [1]
    for changes, named in [
        ({"seed": 1}, "seed"),
        ({"seconds": 0.4}, "seconds"),
        ({"planners": ["scripted"]}, "planners"),
        ({"assignments": [*SOLO, "rules.drag=0.2"]}, "rules"),
    ]:
        with pytest.raises(InputError, match=f"changed: .*{named}"):
            run_series(plan(folder, **changes), arm_itself=True)


def test_a_series_does_not_go_on_with_other_code_or_another_model(folder, monkeypatch):
    monkeypatch.setattr(trials, "_play", lambda series, trial, log, *_: play(trial.label.number - 1, log))
    Path("mine.py").write_text(MINE)
    Path("y.txt").write_text("0.1")
    series = plan(folder, planners=["mine.py:Mine"], trials=3)

    def play(index, log):
        play_on_rig(series, index, log)
        if index == 1:  # between two trials of one run
            Path("mine.py").write_text(MINE.replace("-0.3", "-0.2"))
            Path("y.txt").write_text("0.2")

    with pytest.raises(InputError, match=r"trial 3 would not .* changed: mine.py \(of mine.py:Mine\), y.txt"):
        run_series(series, arm_itself=True)
    assert len(list(series.log_folder.iterdir())) == 2

    progress = Progress()
    play_on_rig(series, 2)  # as if it had been reloaded while it waited for `arm`
    assert not progress.take(1, series.log_folder / "trial-001-try-1.qglog")
    assert "changed: mine.py" in progress.take(3, series.log_folder / "2.qglog")
    assert list(progress.complete) == [1]


def test_a_trial_that_keeps_failing_goes_last(folder):
    planned = plan(folder, trials=4).trials()
    progress = Progress({1: folder}, [{"trial": 2}, {"trial": 2}, {"trial": 3}])
    assert [trial.label.number for trial in progress.to_play(planned)] == [3, 4, 2]


@contextlib.contextmanager
def running(*arguments, **options):
    command = [sys.executable, "-m", "quadgame", "trials", "plan.yaml", "--json", *arguments]
    command += [f"--set={each}" for each in SOLO]
    with subprocess.Popen(command, stdout=subprocess.PIPE, **options) as runner:
        try:
            yield runner
        finally:
            runner.kill()


def until(runner, accept):
    def accepted():
        assert runner.poll() is None
        with contextlib.suppress(NoDaemonError):
            status = Call(Path("control.sock"), "status", PATIENCE_S).reply()
            return status["ok"] and accept(status) and status

    return wait_for(accepted)


def press_alone(keyboard, key):
    """A key that arms counts only once no other has followed it."""
    os.write(keyboard, key)
    time.sleep(0.8)


def test_a_killed_series_parks_and_resumes_on_a_fresh_arm(folder):
    series = plan(folder, trials=2, seconds=2)
    play_on_rig(series, 0)
    with running("--mock", stdin=subprocess.DEVNULL) as runner:
        # Paused, the trial cannot end by itself before the kill.
        until(runner, lambda _: Call(Path("control.sock"), "pause", PATIENCE_S).reply()["ok"])
        (daemon,) = children_of(runner.pid)
        family = [daemon, *children_of(daemon)]
    wait_for(lambda: not any(map(is_running, family)))
    killed = series.log_folder / "trial-002-try-1.qglog"
    reader, before = LogReader(killed), killed.read_bytes()
    assert list(reader) and reader.summary["state"] == "stopped"

    keyboard, terminal = pty.openpty()
    take_terminal = lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0)  # noqa: E731
    with running(stdin=terminal, start_new_session=True, preexec_fn=take_terminal) as runner:
        ready_at = until(runner, lambda status: not status["refusals"])["ticks"]
        assert until(runner, lambda status: status["ticks"] > ready_at + 100)["state"] == "idle"
        until(runner, lambda status: status["state"] != "idle" or press_alone(keyboard, b"A"))
        result = json.loads(runner.communicate(timeout=PATIENCE_S)[0])
    os.close(keyboard)
    os.close(terminal)
    assert (runner.returncode, result["complete"], len(result["aborted"])) == (0, 2, 1)
    assert killed.read_bytes() == before
    games = collect([series.log_folder])
    assert [(game.trial.number, bool(game.abort)) for game in games] == [(1, False), (2, True), (2, False)]
