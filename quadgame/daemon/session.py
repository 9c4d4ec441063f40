"""One run of the daemon: start-up, periodic work, and a shutdown that always lands first."""

import asyncio
import contextlib
import functools
import gc
import math
import os
import time
import traceback
from pathlib import Path
from typing import Any

import structlog

from quadgame.config.loading import load_config
from quadgame.config.schema import Config
from quadgame.daemon.console import Console
from quadgame.daemon.control_loop import FLUSH_S, ControlLoop
from quadgame.daemon.core.core import Core
from quadgame.daemon.core.dispatcher import make_codecs
from quadgame.daemon.core.events import Trouble, WorkerReady
from quadgame.daemon.core.safe_limits import unsafe_settings
from quadgame.daemon.core.supervisor import Trigger
from quadgame.daemon.event_loop import precise_runner
from quadgame.daemon.live_stream import LiveStream
from quadgame.daemon.operator.arming import Arming
from quadgame.daemon.operator.commands import OperatorCommands, RunOptions
from quadgame.daemon.operator.key_reader import KeyReader
from quadgame.daemon.operator.server import ControlSocket
from quadgame.daemon.operator.status_text import status_line
from quadgame.daemon.processes.guardian import Guardian
from quadgame.daemon.processes.host import Systemd, catch_exit_signals, raise_priority
from quadgame.daemon.processes.services import Services
from quadgame.daemon.processes.tasks import Tasks
from quadgame.daemon.processes.workers import Workers
from quadgame.daemon.recorder import Recorder
from quadgame.errors import InputError
from quadgame.files import socket_folder
from quadgame.games.api import Phase

_HOUSEKEEPING_S = 1 / 60
_STATUS_EVERY_S = 0.25
_EXPLAIN_AFTER_S, _EXPLAIN_EVERY_S = 6.0, 60.0  # why `--arm` still waits; drones must stand still for 3 s

log = structlog.get_logger()


def run_daemon(options: RunOptions) -> dict[str, Any]:
    """Runs the daemon until it shuts down. Returns its last status."""
    config = load_config(options.config, options.overrides)
    if problems := unsafe_settings(config):
        raise InputError("\n".join(problems))
    with (
        contextlib.closing(Console()) as console,
        socket_folder() as folder,
        precise_runner() as runner,
    ):
        return runner.run(Session(config, options, Path(folder), console).run())


class Session:
    def __init__(self, config: Config, options: RunOptions, folder: Path, console: Console) -> None:
        self._written_config, self._options, self._folder, self._console = config, options, folder, console
        self._config = config.mocked(folder) if config.mock else config
        self._systemd = Systemd()
        self._guardian = Guardian()
        self._services = Services(self._guardian.hold)
        self._workers = Workers(self._config)
        self._tasks = Tasks(self._fail)
        self._error: BaseException | None = None
        self._played_s: float | None = None
        self._explain_at = math.inf
        self._keyboard = KeyReader(lambda command: self._tasks.start(self._obey_key(command)))

    async def run(self) -> dict[str, Any]:
        try:
            with contextlib.ExitStack() as stack:
                server = stack.enter_context(contextlib.closing(ControlSocket(self._options.socket)))
                await self._start(stack)
                self._tasks.start(
                    server.serve(self._commands.answer, functools.partial(self._guardian.hold, "control"))
                )
                try:
                    await self._run_until_shutdown()
                finally:
                    if self._control.is_needed:  # closing would drop the links; the guardian has them
                        traceback.print_exc()
                        os._exit(1)
                await self._tasks.cancel()
        finally:
            await self._tasks.cancel()
            await asyncio.gather(self._workers.close(), self._services.close(), self._guardian.close())
        if self._error and not self._commands.ready:
            await self._recorder.end_log(None)  # so that the same command can be tried again
            raise self._error
        summary = self._commands.status() | {"emulator": self._services.emulator_report}
        if self._error:
            summary["fault"] = summary["fault"] or _describe(self._error)
        await self._recorder.end_log(summary)
        return summary | self._recorder.status()

    async def _start(self, stack: contextlib.ExitStack) -> None:
        config, options, guardian = self._config, self._options, self._guardian
        bridge = config.mocap.bridge_command(self._folder, config.folder)
        if problems := config.mocap.mismatches(config.rules, config.robots, config.folder):
            raise InputError("\n".join(f"mocap: {text}" for text in problems))
        codecs = make_codecs(config)
        log.info(
            "loading; a first start compiles for about half a minute", game=config.game, mock=config.mock
        )
        loading = asyncio.create_task(self._workers.preload(config.planners))
        stack.callback(loading.cancel)
        core = await asyncio.to_thread(Core, config)  # while the workers start
        realtime = raise_priority()
        self._live = stack.enter_context(contextlib.closing(LiveStream(options.socket, self._folder.name)))
        self._recorder = Recorder(self._written_config, options.log, self._live)

        self._control = control = ControlLoop(
            config, core, codecs, self._recorder.append, self._workers.carry_out, guardian.hold
        )
        self._workers.feed = control.feed
        self._arming = Arming(control, self._workers, self._recorder, guardian, options.arm)
        self._commands = OperatorCommands(self._written_config, options, self._arming, realtime)
        self._recorder.in_use = lambda: control.is_needed or not self._commands.ready
        control.listen(self._folder, stack)
        for side, robot in config.robots.items():
            control.drive(side, link := robot.link())
            guardian.hold(side, link.descriptors)
        if config.log_per_game:
            self._tasks.start(self._arming.end_game_logs(self._commands.status))
        else:
            self._recorder.use(self._recorder.create_log())
        asyncio.get_running_loop().set_exception_handler(self._on_exception)
        catch_exit_signals(self._shut_down)
        stack.callback(self._keyboard.close)
        self._keyboard.attach()

        if config.mock:
            addresses = {side: robot.link.address for side, robot in control.robots.items()}
            self._tasks.start(self._services.emulate(self._written_config, self._folder, addresses))
        if bridge:
            self._tasks.start(self._services.bridge(bridge))
        self._tasks.start(self._recorder.watch_disk())
        self._tasks.start(self._become_ready(loading, realtime))

    async def _become_ready(self, loading: asyncio.Task[list[WorkerReady]], realtime: bool) -> None:
        self._workers.activate_all(await loading)
        if self._config.watchdog.guardian:
            self._guardian.hold("stderr", [2])
            setup = {"config": self._written_config.as_data(), "folder": str(self._folder)}
            setup["log_folder"] = str(self._recorder.folder)
            self._tasks.start(self._guardian.stand_by(setup, self._config.watchdog.frozen_s))
        gc.freeze()
        self._commands.ready, self._explain_at = True, time.monotonic() + _EXPLAIN_AFTER_S
        self._systemd.notify("READY=1")
        log.info("ready", socket=str(self._options.socket), realtime=realtime)

    async def _run_until_shutdown(self) -> None:
        """Does the periodic work, until a shutdown has been asked for and nothing is armed."""
        control, reported_at, now = self._control, 0.0, time.monotonic()
        while not self._arming.shutting_down or control.is_needed or self._workers.scoring:
            await asyncio.sleep(_HOUSEKEEPING_S)
            before, now = now, time.monotonic()
            self._guardian.heartbeat(
                control.ticked_at if control.is_needed else math.inf, control.core.snapshot()
            )
            try:
                self._live.publish()
                control.sample_telemetry(now)
                self._count_play(now - before)
                if now - reported_at >= _STATUS_EVERY_S:
                    reported_at = now
                    self._report(now)
                    self._keyboard.attach()
            except Exception as error:
                self._fail(error)
        await asyncio.sleep(FLUSH_S)

    def _report(self, now: float) -> None:
        status = self._commands.status()
        if self._arming.pending and not status["refusals"]:
            self._tasks.start(self._arming.arm_if_pending())
        elif self._arming.pending and now >= self._explain_at:  # only a terminal shows the status line
            self._explain_at = now + _EXPLAIN_EVERY_S
            log.warning("not armed yet", reasons=status["refusals"])
        self._console.status_line = line = status_line(status)
        if now - self._control.ticked_at < _STATUS_EVERY_S:  # a loop that answers no tick is not alive
            self._systemd.notify("WATCHDOG=1", f"STATUS={line}")

    def _count_play(self, seconds: float) -> None:
        """Counts towards --duration. After a fault or a stop the time runs on, so the run always ends."""
        supervisor = self._control.core.supervisor
        if supervisor.phase is Phase.STARTING or supervisor.trigger is Trigger.PAUSE:
            return
        if self._played_s is not None:
            self._played_s += seconds
            if self._played_s >= self._options.duration_s and not self._arming.shutting_down:
                self._shut_down("--duration")
        elif supervisor.phase is not Phase.IDLE:
            self._played_s = 0.0

    def _shut_down(self, why: str) -> None:
        log.info("shutting down; the robots land or park first", reason=why)
        self._arming.shutting_down = True
        self._systemd.notify("STOPPING=1")
        self._commands.order("stop")

    async def _obey_key(self, command: str) -> None:
        for reason in (await self._commands.answer(command))["messages"]:
            log.warning(f"{command} refused", reason=reason)

    def _on_exception(self, _: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        self._fail(context.get("exception") or RuntimeError(context["message"]))

    def _fail(self, error: BaseException) -> None:
        """Lands, and shuts down. If the core cannot land either, its ticks stop, and the guardian lands."""
        first, self._error = self._error is None, self._error or error
        self._arming.shutting_down = True
        if self._commands.ready:
            log.error(
                f"{_describe(error)}; landing, then exiting",
                exc_info=not isinstance(error, InputError) and error,
            )
            if first:
                with contextlib.suppress(Exception):
                    self._control.feed(Trouble(_describe(error)))


def _describe(error: BaseException) -> str:
    return str(error) if isinstance(error, InputError) else f"internal error: {error!r}"
