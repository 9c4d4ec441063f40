"""Listens to the mocap and the robots as a disarmed daemon would. With no way to arm, it moves nothing."""

import asyncio
import contextlib
import time
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, cast

import structlog

from quadgame.config.schema import Config
from quadgame.daemon.console import Console
from quadgame.daemon.control_loop import ControlLoop
from quadgame.daemon.core.core import Core
from quadgame.daemon.core.dispatcher import make_codecs
from quadgame.daemon.core.events import RobotChanged
from quadgame.daemon.core.preflight import Check, Verdict, checks
from quadgame.daemon.event_loop import precise_runner
from quadgame.daemon.processes.host import raise_priority
from quadgame.daemon.processes.services import Services
from quadgame.daemon.processes.tasks import Tasks
from quadgame.daemon.recorder import LEAST_FREE_BYTES, free_bytes, log_folder
from quadgame.drivers.api import Codec, Command
from quadgame.drivers.mocap.message import decode
from quadgame.errors import InputError
from quadgame.files import is_writable_folder, nearest_existing, socket_folder
from quadgame.games.api import RobotPhase
from quadgame.lab.check.identify import MoveCheck
from quadgame.lab.check.quality import quality_checks

_SAMPLE_S = 2.0  # of frames, at least
_SAMPLE_FRAMES = 500  # at most
_LOOK_EVERY_S = 0.1
_EMULATOR_START_S = 180.0  # it may have to compile
_SLOW_REPLY_S = 0.1
_STAMP_BYTES = 8

log = structlog.get_logger()


class TimedCodec:
    """Times a robot's replies: from the message whose end it echoes, or else from the last one sent."""

    def __init__(self, codec: Codec) -> None:
        self.round_trips: list[float] = []
        self._codec = codec
        self._sent_at: dict[bytes, float] = {}
        self._asked_at: float | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._codec, name)

    def command(self, now: float, command: Command) -> bytes:
        return self._sending(now, self._codec.command(now, command))

    def poll(self, now: float) -> bytes:
        return self._sending(now, self._codec.poll(now))

    def receive(self, now: float, data: bytes) -> bytes:
        sent_at, self._asked_at = self._sent_at.get(data[-_STAMP_BYTES:], self._asked_at), None
        if sent_at is not None and self._codec.status.phase is RobotPhase.READY:
            self.round_trips.append(now - sent_at)
        return self._sending(now, self._codec.receive(now, data))

    def _sending(self, now: float, data: bytes) -> bytes:
        if data:
            self._sent_at[data[-_STAMP_BYTES:]] = self._asked_at = now
        return data


def check_live(config: Config, wait_s: float, identify: bool) -> list[Check]:
    if identify and config.mock:
        raise InputError("--identify needs a person to move real bodies; drop it, or set `mock: false`")
    with (
        contextlib.closing(Console()),
        socket_folder() as folder,
        precise_runner() as runner,
    ):
        return runner.run(LiveCheck(config, Path(folder)).run(wait_s, identify))


class LiveCheck:
    def __init__(self, config: Config, folder: Path) -> None:
        self._written_config, self._folder = config, folder
        self._config = config.mocked(folder) if config.mock else config
        self._core = Core(self._config)
        self._core.recent_frames = deque(maxlen=_SAMPLE_FRAMES)
        self._codecs = {side: TimedCodec(codec) for side, codec in make_codecs(self._config).items()}
        self._services = Services()
        self._errors: list[BaseException] = []
        self._tasks = Tasks(self._errors.append)

    async def run(self, wait_s: float, identify: bool) -> list[Check]:
        config, realtime = self._config, raise_priority()
        self._control = ControlLoop(config, self._core, cast(dict[str, Codec], self._codecs))
        with contextlib.ExitStack() as stack:
            try:
                self._control.listen(self._folder, stack)
                if bridge := config.mocap.bridge_command(self._folder, config.folder):
                    self._tasks.start(self._services.bridge(bridge))
                table = await self._survey(wait_s) + list(_host(config, realtime))
                if identify and self._core.ticks:
                    table += [await self._identify(role) for role in config.bodies]
                return table
            finally:
                await self._tasks.cancel()
                await self._services.close()

    async def _survey(self, wait_s: float) -> list[Check]:
        """Checks the poses and the robots. It closes the links before anyone is asked to pick one up."""
        config, control = self._config, self._control
        for side, robot in config.robots.items():
            try:
                control.drive(side, robot.link())
            except InputError as error:
                del control.robots[side]
                control.feed(RobotChanged(side, RobotPhase.NOT_READY, str(error)))
        if config.mock:
            addresses = {side: robot.link.address for side, robot in control.robots.items()}
            self._tasks.start(self._services.emulate(self._written_config, self._folder, addresses))
            await self._until(lambda: self._core.ticks, _EMULATOR_START_S)
        log.info(f"listening until all is well, for {wait_s:g} s at most; nothing will move")
        await self._until(self._all_is_well, wait_s)
        table = self._checks()
        await self._until(lambda: False, min(wait_s, _SAMPLE_S / 2))  # for replies from ready robots
        control.close_links()
        return table + [
            _round_trip(side, codec.round_trips) for side, codec in self._codecs.items() if codec.round_trips
        ]

    def _checks(self) -> list[Check]:
        table = checks(self._config, self._core, time.monotonic(), self._control.last_message)
        return [*table, *quality_checks(self._config, self._core.recent_frames)]

    def _all_is_well(self) -> bool:
        frames = self._core.recent_frames
        sampled = len(frames) == _SAMPLE_FRAMES or (frames and frames[-1][0] - frames[0][0] >= _SAMPLE_S)
        return bool(sampled) and all(check.verdict is not Verdict.FAIL for check in self._checks())

    async def _identify(self, role: str) -> Check:
        move = MoveCheck(self._config, role, time.monotonic())
        log.info(move.prompt)
        while True:
            await self._pause()
            with contextlib.suppress(ValueError):  # the control loop has complained of it
                if check := move.see(time.monotonic(), decode(self._control.last_message).poses):
                    log.info(check.text)
                    return check

    async def _until(self, condition: Callable[[], object], seconds: float) -> None:
        end = time.monotonic() + seconds
        while not condition() and time.monotonic() < end:
            await self._pause()

    async def _pause(self) -> None:
        await asyncio.sleep(_LOOK_EVERY_S)
        if self._errors:
            raise self._errors[0]


def _round_trip(side: str, seconds: list[float]) -> Check:
    found = f"{min(seconds) * 1000:.1f} to {max(seconds) * 1000:.1f} ms over {len(seconds)} replies"
    remedy = "check its cable, or give the drones a Wi-Fi channel of their own"
    return Check.unless(max(seconds) <= _SLOW_REPLY_S, f"{side}'s round trip", Verdict.WARN, found, remedy)


def _host(config: Config, realtime: bool) -> Iterator[Check]:
    folder = log_folder(config)
    free = free_bytes(folder)
    if is_writable_folder(nearest_existing(folder)):
        found, remedy = f"{free >> 20} MB free for {folder}", "move old logs away"
        yield Check.unless(free >= LEAST_FREE_BYTES, "disk", Verdict.FAIL, found, remedy)
    else:
        yield Check("disk", Verdict.FAIL, f"no log can be written in {folder}", "set `log_folder`")
    found = f"real-time priority was {'granted' if realtime else 'refused'}"
    remedy = "add the line `USER - rtprio 50` to /etc/security/limits.conf, and log in again"
    yield Check.unless(realtime, "priority", Verdict.WARN, found, remedy)
