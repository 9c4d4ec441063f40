"""Plays a plan's trials, each in a `quadgame run` of its own, and reads its progress from their logs."""

import contextlib
import fcntl
import itertools
import multiprocessing
import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from quadgame.child_process import end_with_parent, python_module
from quadgame.config.schema import Config
from quadgame.daemon.log_format import LogReader
from quadgame.daemon.log_writer import build_info
from quadgame.daemon.operator.client import Call, NoDaemonError, own_socket
from quadgame.errors import InputError
from quadgame.games.api import Phase
from quadgame.lab.compare.conditions import VERSION, Files, files_of, logged_version
from quadgame.lab.compare.games import read_games
from quadgame.lab.logs import logged_config
from quadgame.lab.match.runner import label_of
from quadgame.lab.trials.plan import Series, Trial
from quadgame.lab.trials_label import TrialLabel
from quadgame.planners.player import Player
from quadgame.plugins import find_game

_POLL_S = 0.25

_ABORTS_BEFORE_LAST = 2  # a trial that was aborted this often is played last
_REMEDY = "Undo that, or copy the plan to a new name to begin a new series"


@dataclass
class Progress:
    complete: dict[int, Path] = field(default_factory=dict)  # by trial
    aborted: list[dict[str, Any]] = field(default_factory=list)
    stopped_by: str = ""  # why this run ended early
    files: Files = field(default_factory=dict)  # the code and models that played the complete trials

    def take(self, number: int, log: Path) -> str:
        """Counts a trial's log as complete or aborted. Returns the cause of an abort, if any."""
        games = read_games(log) if log.exists() else []
        if not games:
            return "play never began"
        files = _by_planner(games[0].config, games[0].files)
        cause = games[0].abort
        if not cause and (changed := self.changed(files)):  # as by a `reload` before `arm`
            cause = f"it was not played with the code and models of the trials before it; changed: {changed}"
        if cause:
            self.aborted.append({"trial": number, "log": str(log), "cause": cause})
        else:
            self.complete[number] = log
            self.files |= files
        return cause

    def changed(self, files: Files) -> str:
        return ", ".join(name for name, digest in files.items() if self.files.get(name, digest) != digest)

    def to_play(self, trials: list[Trial]) -> list[Trial]:
        aborts = [entry["trial"] for entry in self.aborted]
        left = [trial for trial in trials if trial.label.number not in self.complete]
        return sorted(left, key=lambda trial: aborts.count(trial.label.number) >= _ABORTS_BEFORE_LAST)


def run_series(series: Series, arm_itself: bool) -> Progress:
    """Plays the remaining trials. It stops at the first abort, so that someone looks at the fault."""
    trials = series.trials()
    with _locked(series.log_folder) as lock:
        progress = _read_progress(series, trials)
        for trial in progress.to_play(trials):
            number, log = trial.label.number, _unused_log(series.log_folder, trial.label.number)
            if progress.files and (changed := progress.changed(_present_files(series.config_of(trial)))):
                raise InputError(
                    f"trial {number} would not be played with the code and models of the trials in "
                    f"{series.log_folder}; changed: {changed}. {_REMEDY}"
                )
            lineup = ", ".join(f"{side} {label_of(spec)}" for side, spec in trial.lineup.items())
            _say(f"trial {number} of {len(trials)}: {lineup}")
            if not arm_itself:
                _say("it waits for `quadgame arm` or shift-A; change batteries now, if need be")
            trouble = _play(series, trial, log, arm_itself, lock)
            if cause := progress.take(number, log):
                progress.stopped_by = f"trial {number} was aborted: {cause}"
            else:
                _say(f"trial {number} is complete: {log}")
            if cause or trouble:
                progress.stopped_by = "; ".join(filter(None, (progress.stopped_by, trouble)))
                break
    return progress


def _read_progress(series: Series, trials: list[Trial]) -> Progress:
    progress = Progress()
    for log in sorted(series.log_folder.glob("*.qglog")):
        reader = LogReader(log)
        if reader.header is None:  # killed before its first write
            continue
        played = logged_config(reader)
        label = TrialLabel.parse(played.label)
        if label is None:
            raise InputError(f"{log} is not the log of a trial; move it out of that folder")
        changed = ["the number of trials"]
        if 1 <= label.number <= len(trials):
            planned = _conditions(series.config_of(trials[label.number - 1]))
            changed = [name for name, value in _conditions(played).items() if value != planned[name]]
            changed += [VERSION] * (logged_version(reader) != build_info()["quadgame"])
        if changed:
            raise InputError(
                f"{series.path} or its configuration no longer gives the trial in {log}; changed: "
                f"{', '.join(changed)}. {_REMEDY}"
            )
        progress.take(label.number, log)
    return progress


def _conditions(config: Config) -> dict[str, object]:
    """What must stay the same through a series. Addresses may change, as when a drone is replaced."""
    data = config.as_data()
    planners = {side: player["planner"] for side, player in data["players"].items()}
    return {
        "planners": planners,
        "robots' drivers": {side: robot.driver for side, robot in config.robots.items()},
        "seconds or order": config.label,
        **{key: data[key] for key in ("game", "mock", "rules", "deadline_ms", "emulator", "seed")},
    }


def _present_files(config: Config) -> Files:
    """Digests the files that the planners would load now. It uses a new process, which has no old imports."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        loading = pool.submit(_load_planners, config)
        # A planner that cannot be loaded does not start in the daemon either, which says why.
        return {} if loading.exception() else loading.result()


def _load_planners(config: Config) -> Files:
    os.dup2(2, 1)  # planners' prints go to stderr
    files = {}
    for side, spec in config.planners.items():
        player = Player(find_game(config.game), config.rules, side, spec, 0, config.folder)
        files[side] = files_of(player.resources.models, player.resources.sources)
    return _by_planner(config, files)


def _by_planner(config: Config, files: dict[str, Files]) -> Files:
    """Adds the planner to each file's name, since two planners may each have a module of one name."""
    return {
        f"{name} (of {spec.name})": digest
        for side, spec in config.planners.items()
        for name, digest in files[side].items()
    }


def _play(series: Series, trial: Trial, log: Path, arm_itself: bool, lock: int) -> str:
    """Runs one trial's daemon until it exits. Returns a reason to end the series, if there is one."""
    socket = own_socket().absolute()
    if _state(socket) is not None:
        raise InputError(f"a daemon already listens at {socket}; end it, since each trial starts its own")
    command = [*python_module("quadgame"), "run", f"--socket={socket}", f"--log={log.absolute()}"]
    command += [f"--duration={series.plan.seconds}", *["--arm"] * arm_itself]
    command += [*(f"--set={assignment}" for assignment in trial.assignments), "--", series.plan.config]
    # The daemon shares the terminal, for the keys. If we die, it lands and exits, and then frees the lock.
    with (
        _caught_signals() as signals,
        subprocess.Popen(
            command,
            cwd=series.path.parent,
            stdout=subprocess.DEVNULL,
            pass_fds=[lock],
            preexec_fn=lambda: end_with_parent(signal.SIGTERM),
        ) as daemon,
    ):
        try:
            while (
                daemon.poll() is None and not signals and _state(socket) not in (Phase.STOPPED, Phase.FAULT)
            ):
                with contextlib.suppress(subprocess.TimeoutExpired):
                    daemon.wait(_POLL_S)
        finally:
            daemon.terminate()
    if signals:
        return f"interrupted by {signals[0].name}"
    if daemon.returncode == 2:
        raise InputError(
            f"trial {trial.label.number} could not start; mend the above, and run the plan again"
        )
    # Our SIGTERM may kill a daemon that is exiting anyway and has removed its handlers. That is no fault.
    return (
        ""
        if daemon.returncode in (0, -signal.SIGTERM)
        else "the daemon ended with a fault, or could not save something"
    )


def _state(socket: Path) -> str | None:
    """Returns the daemon's state, or None if nothing listens."""
    with contextlib.suppress(NoDaemonError):
        return str(Call(socket, "status", _POLL_S).reply().get("state", ""))
    return None


@contextlib.contextmanager
def _caught_signals() -> Iterator[list[signal.Signals]]:
    """Collects signals instead of exiting, so that the prompt cannot return while a drone is in the air."""
    caught: list[signal.Signals] = []
    before = {
        number: signal.signal(number, lambda number, _: caught.append(signal.Signals(number)))
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN  # as `nohup` asks
    }
    before[signal.SIGTSTP] = signal.signal(signal.SIGTSTP, signal.SIG_IGN)  # the shell would take the keys
    try:
        yield caught
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[int]:
    try:
        folder.mkdir(exist_ok=True)
        lock = os.open(folder, os.O_RDONLY)
    except OSError as error:
        raise InputError(
            f"cannot make {folder}: {error.strerror}; move the plan to a writable folder"
        ) from None
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            _say(f"waiting for an earlier run of this plan to end; it still writes to {folder}")
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield lock
    finally:
        os.close(lock)


def _unused_log(folder: Path, number: int) -> Path:
    logs = (folder / f"trial-{number:03}-try-{attempt}.qglog" for attempt in itertools.count(1))
    return next(log for log in logs if not log.exists())


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
