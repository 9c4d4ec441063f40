"""Reads a log or a recording into arrays."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from quadgame.config.schema import Config
from quadgame.daemon.core.events import RobotChanged
from quadgame.daemon.core.frame_clock import FrameClock
from quadgame.daemon.core.pose_gate import PoseGate
from quadgame.daemon.log_format import LogReader
from quadgame.drivers.api import Command
from quadgame.drivers.mocap.message import Frame
from quadgame.drivers.mocap.recording import Recording
from quadgame.errors import InputError
from quadgame.games.api import SIDES, Array, Mode, RobotPhase
from quadgame.lab.logs import logged_config

_BETWEEN_RUNS_S = 2.0  # longer than the tracker remembers a puck


class Trace(NamedTuple):
    """Where a body was seen."""

    times: Array  # of capture, rising
    points: Array  # a row of x, y for each

    def at(self, times: Array) -> Array:
        return np.column_stack([np.interp(times, self.times, axis) for axis in self.points.T])


Stretch = list[tuple[float, Command]]  # that a robot followed with no break, each with its frame's capture


class LoggedMotion(NamedTuple):
    config: Config
    traces: dict[str, Trace]  # by role
    stretches: dict[str, list[Stretch]]  # by side
    damage: str
    sensing_delay_s: float  # the median age of a frame at its arrival, as far as the source reports it


def read_session(path: Path) -> LoggedMotion:
    reader = LogReader(path)
    config = logged_config(reader)
    clock, gate = FrameClock(), PoseGate(config.believable_bodies)
    rows: dict[str, list[tuple[float, ...]]] = defaultdict(list)
    stretches: dict[str, list[Stretch]] = {side: [[]] for side in config.robots}
    active: dict[str, bool] = {}
    ages: list[float] = []
    captured, dropped = -np.inf, 0
    for now, event, outputs, _ in reader:
        if isinstance(event, Frame):
            if (time := clock.capture_time(now, event)) is not None and time > captured:
                captured = time
                ages.append(now - time)
                for role, pose in gate.believable(time, event.poses, armed=False).items():
                    rows[role].append((time, *pose[:2]))
        elif isinstance(event, RobotChanged):
            active[event.side] = event.phase == RobotPhase.ACTIVE
        for command in outputs:
            if isinstance(command, Command):
                own = stretches[command.side]
                if command.mode == Mode.RUN and active.get(command.side) and reader.dropped == dropped:
                    own[-1].append((captured, command))
                elif own[-1]:
                    own.append([])
        dropped = reader.dropped
    traces = {role: _trace(np.array(seen)) for role, seen in rows.items()}
    followed = {side: list(filter(None, own)) for side, own in stretches.items()}
    return LoggedMotion(config, traces, followed, reader.damage, float(np.median(ages or [0.0])))


def recorded_traces(recording: Recording) -> dict[str, Trace]:
    """The puck, and any mallets named blue and red. Its runs are laid end to end."""
    rows: dict[str, list[Array]] = defaultdict(list)
    start, settings = 0.0, recording.settings
    for run in recording.placed():
        for name, poses in run.poses.items():
            rows[name].append(np.column_stack([start + run.times, poses[:, :2]])[~np.isnan(poses[:, 0])])
        start += run.times[-1] + _BETWEEN_RUNS_S
    only = list(rows) if len(rows) == 1 else []
    if not (puck := [name for name in (settings.body, "puck", *only) if name in rows]):
        raise InputError(f"{settings.path}: which of {', '.join(rows)} is the puck? Add `--set body=NAME`")
    roles = {side: side for side in SIDES if side in rows} | {puck[0]: "puck"}
    return {role: _trace(np.concatenate(rows[name])) for name, role in roles.items()}


def _trace(rows: Array) -> Trace:
    return Trace(np.ascontiguousarray(rows[:, 0]), np.ascontiguousarray(rows[:, 1:]))
