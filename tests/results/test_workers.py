"""Users' planners in a real daemon: their saves, source files, child processes and memory."""

import os
import shutil
import signal
from pathlib import Path

from quadgame.daemon.core.events import WorkerReady
from quadgame.daemon.log_format import LogReader
from tests.commands import replayed
from tests.running import LENIENT, UNGUARDED, children_of, is_running, wait_for

PLANNERS = """
import importlib, multiprocessing, pathlib, subprocess, time
import helper

class Quiet:
    def __init__(self, rules, rng): self.here = pathlib.Path.cwd()
    def plan(self, state, budget): return (-0.4, 0.0)

class Slow(Quiet):
    def save(self):
        while not (self.here / "go").exists():
            time.sleep(0.01)
        (self.here / "weights").write_text("whole")

class Failing(Quiet):
    def save(self): raise OSError("the share is gone")

class Helped(Quiet):
    def __init__(self, rules, rng):
        super().__init__(rules, rng)
        from parts import lazy
        computed = importlib.import_module("compu" + "ted")
        with (self.here / "loads").open("a") as file:
            print(helper.VERSION, lazy.VERSION, computed.VERSION, file=file)

    def plan(self, state, budget):
        if (greed := self.here / "greed").exists():
            greed.unlink()
            bytes(3 << 30)
        return (-0.4, 0.0)

class Pooled(Quiet):
    def __init__(self, rules, rng):
        with multiprocessing.Pool(2) as pool:
            pool.map_async(time.sleep, [1000, 1000])
        ended = subprocess.Popen(["sleep", "1000"])
        ended.terminate()
        ended.wait()
        self.pool, self.other = multiprocessing.Pool(1), subprocess.Popen(["sleep", "1000"])
        self.pool.map_async(time.sleep, [1000])
"""
HELPERS = ("helper.py", "computed.py", "parts/lazy.py")


def start(run_daemon, blue, red, *more, **options):
    Path("mine.py").write_text(PLANNERS)
    Path("parts").mkdir()
    for name in HELPERS:
        Path(name).write_text("VERSION = 1\n")
    planners = ("--blue", f"mine.py:{blue}", "--red", f"mine.py:{red}")
    daemon = run_daemon("hockey", "--mock", *planners, *LENIENT, *UNGUARDED, *more, **options)
    daemon.until_state("playing")
    return daemon


def test_the_daemon_waits_for_a_save_and_reports_one_that_fails(run_daemon, folder):
    (temporary := folder / ("t" * 110)).mkdir()  # too long for a socket's path
    daemon = start(run_daemon, "Slow", "Failing", env=os.environ | {"TMPDIR": str(temporary)})
    shutil.rmtree("logs")
    wait_for(lambda: "has been written again" in daemon.stderr)
    daemon.call("stop")
    daemon.until(lambda status: status["state"] == "stopped" and status["save_errors"])
    assert "blue's planner is still saving" in daemon.call("arm")["messages"]
    daemon.process.send_signal(signal.SIGINT)
    wait_for(lambda: "waiting for blue's planner to save" in daemon.stderr)
    daemon.process.send_signal(signal.SIGINT)
    Path("go").touch()
    summary = daemon.finish(None)
    assert Path("weights").read_text() == "whole" and daemon.process.returncode == 1
    (error,) = summary["save_errors"]
    assert error.startswith("red's planner failed to save: OSError: the share is gone (mine.py, line")
    result = replayed(summary["log"])
    assert (result["differing"], result["complete"], summary["log_error"]) == (0, True, "")


def test_a_worker_is_replaced_in_a_deleted_folder_and_an_endless_save_is_given_up(run_daemon, folder):
    Path("gone").mkdir()
    os.chdir("gone")
    daemon = start(run_daemon, "Slow", "Slow", "--set", "watchdog.save_s=0.2", "--log", folder / "a.qglog")
    os.chdir(folder)
    shutil.rmtree("gone")
    os.kill(daemon.children("worker_main")[0], signal.SIGKILL)
    wait_for(lambda: daemon.stderr.count("Slow is ready") == 3)
    errors = daemon.finish()["save_errors"]
    assert len(errors) == 2 and "outlasted watchdog.save_s" in errors[0] and daemon.process.returncode == 1


def test_a_replacement_runs_the_logged_code_and_no_process_outlives_the_daemon(run_daemon):
    daemon = start(run_daemon, "Helped", "Pooled", "--log", "a.qglog", "--set", "watchdog.memory_mb=2500")
    for name in HELPERS:
        Path(name).write_text("VERSION = 2\n")
    Path("computed.py").unlink()
    Path("greed").touch()
    wait_for(lambda: Path("loads").read_text().count("\n") == 2)
    assert "MemoryError" in daemon.stderr and Path("loads").read_text() == "1 1 1\n" * 2
    Path("computed.py").write_text("VERSION = 2\n")
    assert daemon.call("reload")["ok"] and Path("loads").read_text().endswith("2 2 2\n")

    events = (record.event for record in LogReader(Path("a.qglog")))
    sources = next(
        event for event in events if isinstance(event, WorkerReady) and event.side == "blue"
    ).sources
    assert sources.pop(str(Path("mine.py").absolute())) == PLANNERS
    assert sources == dict.fromkeys(("helper", "computed", "parts.lazy"), "VERSION = 1\n")

    offspring = [pid for worker in daemon.children("worker_main") for pid in children_of(worker)]
    assert len(offspring) >= 4
    daemon.process.kill()
    wait_for(lambda: not any(map(is_running, offspring)))
