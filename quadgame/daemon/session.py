"""One run of the daemon: start-up, housekeeping, and a way out that always lands first."""

import asyncio
import contextlib
import functools
import gc
import math
import os
import signal
import time
import traceback
from collections.abc import Coroutine
from pathlib import Path
from typing import Any

import structlog

from quadgame.config.loading import load_config
from quadgame.config.schema import Config
from quadgame.daemon.console import Console
from quadgame.daemon.control_loop import LAST_WORDS_S, ControlLoop, precise_runner
from quadgame.daemon.core.core import Core
from quadgame.daemon.core.events import Trouble, WorkerReady
from quadgame.daemon.core.safe_limits import unsafe_settings
from quadgame.daemon.core.supervisor import Trigger
from quadgame.daemon.operator import keys
from quadgame.daemon.operator.commands import OperatorCommands, RunOptions
from quadgame.daemon.operator.server import ControlSocket
from quadgame.daemon.operator.status_text import status_line
from quadgame.daemon.processes.guardian import Guardian, server_of
from quadgame.daemon.processes.host import Systemd, raise_priority
from quadgame.daemon.processes.services import Services
from quadgame.daemon.processes.workers import Workers
from quadgame.daemon.recorder import Recorder
from quadgame.drivers.links.tcp import TcpLink
from quadgame.errors import InputError
from quadgame.files import socket_folder
from quadgame.games.api import Phase

_HOUSEKEEPING_S = 1 / 60
_STATUS_EVERY_S = 0.25
_EXPLAIN_AFTER_S, _EXPLAIN_EVERY_S = 6.0, 60.0  # why `--arm` still waits; drones must stand still for 3 s

log = structlog.get_logger()


def run_daemon(options: RunOptions) -> dict[str, Any]:
    """Returns the last status."""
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
        self._tasks: set[asyncio.Task[Any]] = set()
        self._error: BaseException | None = None
        self._played_s: float | None = None
        self._explain_at = math.inf
        self._keyboard, self._has_keys = keys.Keyboard(), False

    async def run(self) -> dict[str, Any]:
        try:
            with contextlib.ExitStack() as stack:
                server = stack.enter_context(contextlib.closing(ControlSocket(self._options.socket)))
                await self._start(stack)
                self._launch(
                    server.serve(self._commands.answer, functools.partial(self._guardian.hold, "control"))
                )
                try:
                    await self._keep_house()
                finally:
                    if self._control.is_needed:  # closing would drop the links; the guardian has them
                        traceback.print_exc()
                        os._exit(1)
                await self._cancel_tasks()
        finally:
            await self._cancel_tasks()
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
        codecs = {side: robot.codec(config.rules.envelope(side)) for side, robot in config.robots.items()}
        log.info(
            "loading; a first start compiles for about half a minute", game=config.game, mock=config.mock
        )
        loading = asyncio.create_task(self._workers.preload(config.planners))
        stack.callback(loading.cancel)
        core = await asyncio.to_thread(Core, config)  # while the workers start
        realtime = raise_priority()
        live_path = options.socket.with_name(f"{options.socket.name}.live")
        self._recorder = Recorder(self._written_config, options.log, live_path)
        stack.callback(self._recorder.close)

        self._control = control = ControlLoop(config, core, self._recorder.append, self._workers.carry_out)
        self._workers.feed = control.feed
        self._commands = OperatorCommands(
            self._written_config, options, control, self._workers, self._recorder, guardian, realtime
        )
        control.listen(self._folder, stack)
        for side, robot in config.robots.items():
            link = robot.link()
            control.drive(side, codecs[side], link, functools.partial(self._on_link, side), stack)
            if isinstance(link, TcpLink):
                guardian.hold(server_of(side), [link.server_descriptor])
        if config.log_per_game:
            self._launch(self._commands.end_game_logs())
        else:
            self._recorder.use(self._recorder.create_log())
        self._take_signals(stack)

        if config.mock:
            addresses = {side: robot.link.address for side, robot in control.robots.items()}
            self._launch(self._services.emulate(self._written_config, self._folder, addresses))
        if bridge:
            self._launch(self._services.bridge(bridge))
        self._launch(self._recorder.watch_disk())
        self._launch(self._become_ready(loading))

    async def _become_ready(self, loading: asyncio.Task[list[WorkerReady]]) -> None:
        self._workers.put_to_work(await loading)
        if self._config.watchdog.guardian:
            self._guardian.hold("stderr", [2])
            setup = {"config": self._written_config.as_data(), "folder": str(self._folder)}
            setup["log_folder"] = str(self._recorder.folder)
            self._launch(self._guardian.stand_by(setup, self._config.watchdog.frozen_s))
        gc.freeze()
        self._commands.ready, self._explain_at = True, time.monotonic() + _EXPLAIN_AFTER_S
        self._systemd.notify("READY=1")
        log.info("ready", socket=str(self._options.socket), realtime=self._commands.realtime)

    def _take_signals(self, stack: contextlib.ExitStack) -> None:
        loop = asyncio.get_running_loop()
        loop.set_exception_handler(self._on_exception)
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT):
            if (number, signal.getsignal(number)) != (signal.SIGHUP, signal.SIG_IGN):  # as under `nohup`
                loop.add_signal_handler(number, self._leave, number.name)
        for number in (signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU):
            signal.signal(number, signal.SIG_IGN)  # Ctrl-Z must not freeze a flight
        stack.callback(self._keyboard.close)
        self._claim_keys()

    def _claim_keys(self) -> None:
        had_keys, self._has_keys = self._has_keys, self._keyboard.claim()
        if self._has_keys and not had_keys:
            asyncio.get_running_loop().add_reader(0, self._on_key)
            log.info(keys.HINT)

    async def _keep_house(self) -> None:
        """Until it is time to go and nothing is armed."""
        commands, control, told_at = self._commands, self._control, 0.0
        now = time.monotonic()
        while not commands.leaving or control.is_needed:
            await asyncio.sleep(_HOUSEKEEPING_S)
            before, now = now, time.monotonic()
            self._guardian.beat(control.ticked_at if control.is_needed else math.inf, control.core.past())
            try:
                self._recorder.publish()
                self._count_play(now - before)
                if now - told_at >= _STATUS_EVERY_S:
                    told_at = now
                    self._report(now)
                    self._claim_keys()
            except Exception as error:
                self._fail(error)
        await asyncio.sleep(LAST_WORDS_S)

    def _report(self, now: float) -> None:
        status = self._commands.status()
        if self._commands.arm_wanted and not status["refusals"]:
            self._launch(self._commands.arm_as_wanted())
        elif self._commands.arm_wanted and now >= self._explain_at:  # only a terminal shows the status line
            self._explain_at = now + _EXPLAIN_EVERY_S
            log.warning("not armed yet", reasons=status["refusals"])
        self._console.status_line = line = status_line(status)
        if now - self._control.ticked_at < _STATUS_EVERY_S:  # a loop that answers no tick is not alive
            self._systemd.notify("WATCHDOG=1", f"STATUS={line}")

    def _count_play(self, seconds: float) -> None:
        """After a fault or a stop the time runs on, so that a timed run always ends."""
        supervisor = self._control.core.supervisor
        if supervisor.phase is Phase.STARTING or supervisor.trigger is Trigger.PAUSE:
            return
        if self._played_s is not None:
            self._played_s += seconds
            if self._played_s >= self._options.duration_s and not self._commands.leaving:
                self._leave("--duration")
        elif supervisor.phase is not Phase.IDLE:
            self._played_s = 0.0

    def _leave(self, why: str) -> None:
        log.info("shutting down; the robots land or park first", reason=why)
        self._commands.leaving = True
        self._systemd.notify("STOPPING=1")
        self._commands.order("stop")

    def _on_key(self) -> None:
        try:
            if command := self._keyboard.read_command():
                self._launch(self._obey_key(command))
        except EOFError:
            self._has_keys = False
            asyncio.get_running_loop().remove_reader(0)

    async def _obey_key(self, command: str) -> None:
        for reason in (await self._commands.answer(command))["messages"]:
            log.warning(f"{command} refused", reason=reason)

    def _on_link(self, side: str, descriptor: int | None) -> None:
        self._guardian.hold(side, [descriptor])

    def _on_exception(self, _: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        self._fail(context.get("exception") or RuntimeError(context["message"]))

    def _fail(self, error: BaseException) -> None:
        """If the core cannot land either, its ticks stop, and the guardian does."""
        first, self._error, self._commands.leaving = self._error is None, self._error or error, True
        if self._commands.ready:
            log.error(
                f"{_describe(error)}; landing, then exiting",
                exc_info=not isinstance(error, InputError) and error,
            )
            if first:
                with contextlib.suppress(Exception):
                    self._control.feed(Trouble(_describe(error)))

    def _launch(self, job: Coroutine[Any, Any, Any]) -> None:
        def on_done(task: asyncio.Task[Any]) -> None:
            self._tasks.discard(task)
            if not task.cancelled() and (error := task.exception()):
                self._fail(error)

        task = asyncio.create_task(job)
        self._tasks.add(task)
        task.add_done_callback(on_done)

    async def _cancel_tasks(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)


def _describe(error: BaseException) -> str:
    return str(error) if isinstance(error, InputError) else f"internal error: {error!r}"
