"""The dispatcher on the real clock: it adds the pose socket, timers, the log and latency figures."""

import asyncio
import contextlib
import math
import time
from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import structlog
import zmq

from quadgame.config.schema import Config
from quadgame.daemon.core.core import Core
from quadgame.daemon.core.dispatcher import Dispatcher
from quadgame.daemon.core.events import CallHook, Event, Notice, Output, RobotChanged, Timer, WorkerCall
from quadgame.daemon.event_loop import running_loop
from quadgame.daemon.latency import Latencies
from quadgame.daemon.live_stream import History
from quadgame.daemon.log_format import pack_record
from quadgame.drivers.api import Codec, Command
from quadgame.drivers.mocap.message import decode
from quadgame.drivers.mocap.subscriber import Subscriber
from quadgame.drivers.robot import Robot
from quadgame.drivers.telemetry import TelemetryReader
from quadgame.games.api import ARMED, RobotPhase
from quadgame.plugins import find_game

FLUSH_S = 0.2  # for the last commands to reach the robots, before the loop ends

_BUSY_WAIT_S = 0.00015
_MOST_UNRECORDED = 4

log = structlog.get_logger()


class _EarliestTimer:
    """Fires at the earliest time that it is set to. Cancelling a timer for every frame would cost more."""

    def __init__(self, callback: Callable[[], None]) -> None:
        self._callback, self._at = callback, math.inf
        self._handle: asyncio.TimerHandle | None = None

    def set(self, when: float) -> None:
        if when < self._at:
            self.close()
            self._handle, self._at = asyncio.get_running_loop().call_at(when, self._fire), when

    def close(self) -> None:
        self._at = -math.inf
        if self._handle:
            self._handle.cancel()

    def _fire(self) -> None:
        self._handle, self._at = None, math.inf
        self._callback()


class ControlLoop(Dispatcher):
    def __init__(
        self,
        config: Config,
        core: Core,
        codecs: dict[str, Codec],
        write_record: Callable[[bytes], None] = lambda record: None,
        call_worker: Callable[[WorkerCall], None] = lambda call: None,
        hold: Callable[[str, Sequence[int]], None] = lambda side, descriptors: None,
    ) -> None:
        """`hold` is given a link's descriptors whenever they may have changed."""
        super().__init__(config, core, codecs, time.monotonic, call_worker)
        self.ticked_at = time.monotonic()  # when a frame or timer was last handled without an exception
        self.history = History()
        self._write_record, self._hold = write_record, hold
        self._bodies, self._signals = config.bodies, find_game(config.game).signals
        self._loop = running_loop()
        self._latencies = Latencies(config.deadline_ms / 1000)
        self._unanswered: dict[str, deque[float]] = {side: deque() for side in codecs}  # frames' arrivals
        self._answered: list[float] = []  # latencies
        self._unrecorded: list[tuple[float, Event, list[Output], float]] = []
        self._timer = _EarliestTimer(self._on_timer)
        self._links = contextlib.ExitStack()
        self._bad_messages = 0
        self._wake_calls: list[CallHook] = []  # for the next frame

    def listen(
        self, folder: Path, stack: contextlib.ExitStack, connected: "zmq.Socket[bytes] | None" = None
    ) -> None:
        """Starts ticking, until `stack` closes. The guardian passes the pose socket that it has connected."""
        stack.callback(self._timer.close)
        self.poses = Subscriber(self.config.mocap, folder, self._read_frame, connected)
        stack.callback(self.poses.close)
        self._loop.add_urgent_reader(self.poses.descriptor, self._read_frame)
        stack.callback(self._loop.remove_urgent_reader, self.poses.descriptor)
        stack.callback(self.close_links)
        self._timer.set(self.core.wake_at)

    def close_links(self) -> None:
        self.robots.clear()
        self._links.close()

    def status(self) -> dict[str, Any]:
        age = time.monotonic() - self.core.frame_at
        return self.core.status() | {
            "mock": self.config.mock,
            "pose_age_ms": round(age * 1000, 1) if age < math.inf else None,
            "skipped_frames": self.poses.skipped,
            "bad_messages": self._bad_messages,
            "missed_deadlines": self._latencies.missed,
            "latency_ms": self._latencies.in_ms(),
        }

    def _post(self, event: Event) -> None:
        if self.config.mock and type(event) is RobotChanged and event.phase is RobotPhase.NOT_READY:
            # The driver's advice for an absent robot is about cables and launching, which is not needed here.
            robot = self.robots.get(event.side)
            if robot and not robot.heard and self.core.supervisor.phase not in ARMED:
                event = event._replace(reason="waiting for its emulator")
        self._loop.call_soon(self.feed, event)

    def _sent(self, command: Command) -> None:
        if arrivals := self._unanswered[command.side]:
            self._answered.append(time.monotonic() - arrivals.popleft())

    def _attach(self, side: str, robot: Robot) -> None:
        timer, telemetry = _EarliestTimer(robot.poll), TelemetryReader(robot.codec)

        def on_link(connected: bool) -> None:
            self._hold(side, robot.link.descriptors)
            telemetry.follow(connected)

        robot.schedule_poll, robot.on_link = timer.set, on_link
        self._links.callback(robot.link.close)
        self._links.callback(telemetry.follow, False)
        self._links.callback(timer.close)

    def _record(self, now: float, event: Event, outputs: list[Output]) -> None:
        self._unrecorded.append((now, event, outputs, time.monotonic() - now))
        self._timer.set(self.core.wake_at)
        self._wake_calls = [CallHook(worker, "wake") for worker in self.core.workers_to_wake()]
        # Logging is put off until the frame is answered, to keep latency low.
        if not any(self._unanswered.values()) or len(self._unrecorded) > _MOST_UNRECORDED:
            self._write_records()

    def _write_records(self) -> None:
        records, self._unrecorded = self._unrecorded, []
        for now, event, outputs, took in records:
            self._write_record(pack_record(now, event, outputs, took))
            self.history.add(now, event, outputs)
            for output in outputs:
                if type(output) is Notice:
                    getattr(log, output.level)(str(output.text))
        while self._answered:
            self._latencies.add(self._answered.pop())

    def _read_frame(self) -> None:
        arrived = time.monotonic()
        for call in self._wake_calls:  # the workers wake while the frame is being read
            self._call_worker(call)
        if (data := self.poses.newest()) is None:
            return
        try:
            frame = decode(data, self._bodies, self._signals)
        except ValueError as error:
            self._bad_messages += 1
            log.warning("ignored a pose message", reason=str(error))
            return
        for arrivals in self._unanswered.values():
            arrivals.append(arrived)
        self.last_message = data
        self.feed(frame, arrived)
        self.ticked_at = arrived
        self._busy_wait(time.monotonic() + _BUSY_WAIT_S)

    def _busy_wait(self, until: float) -> None:
        """Keeps the loop from sleeping while a quick plan may come. It goes on serving all else."""
        if any(self._unanswered.values()) and time.monotonic() < until:
            self._loop.call_soon(self._busy_wait, until)

    def _on_timer(self) -> None:
        if (now := time.monotonic()) >= self.core.wake_at:
            self.feed(Timer(), now)
            self.ticked_at = now
        else:
            self._timer.set(self.core.wake_at)
