"""The core on the real clock: frames and timers in, commands out to the robots, everything to the log."""

import asyncio
import contextlib
import functools
import math
import selectors
import sys
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

import structlog
import zmq

from quadgame.config.schema import Config
from quadgame.daemon.core.core import Core
from quadgame.daemon.core.events import (
    Ask,
    CallHook,
    Correction,
    Dismiss,
    Event,
    Notice,
    Order,
    Output,
    Refusal,
    RobotChanged,
    Timer,
)
from quadgame.daemon.latency import Latencies
from quadgame.daemon.log_format import pack_record
from quadgame.drivers.api import Codec, Command, Link, RobotStatus
from quadgame.drivers.mocap.message import Frame, decode
from quadgame.drivers.mocap.subscriber import Subscriber
from quadgame.drivers.robot import Robot
from quadgame.games.api import ARMED, RobotPhase

LAST_WORDS_S = 0.2  # for the last commands to reach the robots, before the loop ends

_AWAKE_S = 0.00015
_MOST_UNRECORDED = 4
_WORKER_CALLS = (Ask, CallHook, Dismiss)

log = structlog.get_logger()


def precise_runner() -> asyncio.Runner:
    """select() wakes within microseconds of a timer, where epoll rounds up to a millisecond."""
    sys.setswitchinterval(0.0002)  # how long the log's and the console's threads can keep the loop waiting
    return asyncio.Runner(loop_factory=lambda: asyncio.SelectorEventLoop(selectors.SelectSelector()))


class ControlLoop:
    def __init__(
        self,
        config: Config,
        core: Core,
        record: Callable[[bytes], None],
        call_worker: Callable[[Ask | CallHook | Dismiss], None],
    ) -> None:
        self.core = core
        self.robots: dict[str, Robot] = {}
        self.ticked_at = time.monotonic()  # without an exception
        self._config, self._record, self._call_worker = config, record, call_worker
        self._bodies = config.bodies
        self._dependent = [side for side, robot in config.robots.items() if robot.profile.needs_poses]
        self._loop = asyncio.get_running_loop()
        self._latencies = Latencies(config.deadline_ms / 1000)
        self._unanswered: dict[str, deque[float]] = {side: deque() for side in config.robots}  # arrivals
        self._answered: list[float] = []  # latencies
        self._unrecorded: list[tuple[float, Event, list[Output], float]] = []
        self._timer: asyncio.TimerHandle | None = None
        self._timer_at = math.inf
        self._bad_messages = 0
        self.last_message = b""

    def listen(
        self, folder: Path, stack: contextlib.ExitStack, connected: "zmq.Socket[bytes] | None" = None
    ) -> None:
        """Start ticking. `stack` ends it again. The guardian gives the pose socket that it has ready."""
        stack.callback(self._stop_timer)
        self.poses = Subscriber(self._config.mocap, folder, self._on_message, connected)
        stack.callback(self.poses.close)
        self._set_timer()

    def drive(
        self,
        side: str,
        codec: Codec,
        link: Link,
        on_descriptor: Callable[[int | None], None],
        stack: contextlib.ExitStack,
    ) -> None:
        self.robots[side] = Robot(codec, link, functools.partial(self._on_robot_status, side), on_descriptor)
        stack.callback(self.robots[side].close)
        self.robots[side].open()

    def feed(self, event: Event, now: float | None = None) -> list[Output]:
        now = now or time.monotonic()
        outputs: list[Output] = []
        try:
            outputs = self.core.handle(now, event)
            for output in outputs:
                if type(output) is Command:
                    if robot := self.robots.get(output.side):
                        robot.command(now, output)
                    if arrivals := self._unanswered[output.side]:
                        self._answered.append(time.monotonic() - arrivals.popleft())
                elif isinstance(output, _WORKER_CALLS):
                    self._call_worker(output)
            if type(event) is Frame or type(event) is Timer:
                self.ticked_at = now
        finally:
            self._unrecorded.append((now, event, outputs, time.monotonic() - now))
            self._set_timer()
            # While a frame waits for its plan, the books wait too.
            if not any(self._unanswered.values()) or len(self._unrecorded) > _MOST_UNRECORDED:
                self._write_records()
        return outputs

    @property
    def is_needed(self) -> bool:
        """While armed, and while a drone that would not come down still flies by our poses."""
        return self.core.supervisor.phase in ARMED or any(
            self.robots[side].codec.status.phase in (RobotPhase.STARTING, RobotPhase.ACTIVE)
            for side in self._dependent
            if side in self.robots
        )

    def order(self, event: Order | Correction) -> list[str]:
        """Returns the reasons for a refusal."""
        return [
            reason for output in self.feed(event) if isinstance(output, Refusal) for reason in output.reasons
        ]

    def status(self) -> dict[str, Any]:
        age = time.monotonic() - self.core.frame_at
        return self.core.status() | {
            "mock": self._config.mock,
            "pose_age_ms": round(age * 1000, 1) if age < math.inf else None,
            "skipped_frames": self.poses.skipped,
            "bad_messages": self._bad_messages,
            "missed_deadlines": self._latencies.missed,
            "latency_ms": self._latencies.in_ms(),
        }

    def _write_records(self) -> None:
        records, self._unrecorded = self._unrecorded, []
        for now, event, outputs, took in records:
            self._record(pack_record(now, event, outputs, took))
            for output in outputs:
                if type(output) is Notice:
                    getattr(log, output.level)(str(output.text))
        while self._answered:
            self._latencies.add(self._answered.pop())

    def _on_message(self, arrived: float, data: bytes) -> None:
        for worker in self.core.workers_to_wake():  # they wake while the frame is being read
            self._call_worker(CallHook(worker, "wake"))
        try:
            frame = decode(data, self._bodies)
        except ValueError as error:
            self._bad_messages += 1
            log.warning("ignored a pose message", reason=str(error))
            return
        for arrivals in self._unanswered.values():
            arrivals.append(arrived)
        self.last_message = data
        self.feed(frame, arrived)
        self._stay_awake(time.monotonic() + _AWAKE_S)

    def _stay_awake(self, until: float) -> None:
        """A quick plan is met by a running loop, which goes on serving all else."""
        if any(self._unanswered.values()) and time.monotonic() < until:
            self._loop.call_soon(self._stay_awake, until)

    def _on_robot_status(self, side: str, status: RobotStatus) -> None:
        self.feed(RobotChanged(side, *status))

    def _set_timer(self) -> None:
        """Only ever moved forward in time by firing: cancelling one for every frame would cost more."""
        if (wake_at := self.core.wake_at) < self._timer_at:
            if self._timer:
                self._timer.cancel()
            self._timer, self._timer_at = self._loop.call_at(wake_at, self._on_timer), wake_at

    def _stop_timer(self) -> None:
        self._timer_at = -math.inf
        if self._timer:
            self._timer.cancel()

    def _on_timer(self) -> None:
        self._timer, self._timer_at = None, math.inf
        if time.monotonic() >= self.core.wake_at:
            self.feed(Timer())
        else:
            self._set_timer()
