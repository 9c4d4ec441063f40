"""One run of the daemon: start-up, the operator's commands, and a way out that always lands first."""

import asyncio
import contextlib
import gc
import math
import selectors
import signal
import sys
import tempfile
import time
from collections.abc import Coroutine
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import structlog

from quadgame.daemon.children import Child, python_module
from quadgame.daemon.config import Config
from quadgame.daemon.config_file import Overrides, load_config
from quadgame.daemon.console import Console
from quadgame.daemon.control_loop import ControlLoop
from quadgame.daemon.control_server import listening_at, serve
from quadgame.daemon.core import ORDERS, Core
from quadgame.daemon.events import Order, Refusal, Trouble
from quadgame.daemon.host import Systemd, raise_priority
from quadgame.daemon.log_writer import LogWriter, new_log_path
from quadgame.daemon.reload import reread_planners
from quadgame.daemon.status_text import status_line
from quadgame.daemon.workers import Workers
from quadgame.errors import InputError
from quadgame.games.api import ARMED, Phase

_HOUSEKEEPING_S = 0.05
_LAST_WORDS_S = 0.2  # for the final commands to reach the robots
_BRIDGE_RESTART_S = 0.5

log = structlog.get_logger()


@dataclass(frozen=True)
class RunOptions:
    config: str
    overrides: Overrides
    socket: Path
    log: Path | None = None
    arm: bool = False  # once, as soon as the checks pass
    duration_s: float = math.inf


def run_daemon(options: RunOptions) -> dict[str, Any]:
    """Returns the last status."""
    config = load_config(options.config, options.overrides)
    sys.setswitchinterval(0.0002)  # how long the log's and the console's threads can keep the loop waiting
    console = Console()
    # select() wakes within microseconds of a timer, where epoll rounds up to a millisecond.
    runner = asyncio.Runner(loop_factory=lambda: asyncio.SelectorEventLoop(selectors.SelectSelector()))
    with contextlib.closing(console), tempfile.TemporaryDirectory(prefix="qg-") as folder, runner:
        return runner.run(Session(config, options, Path(folder), console).run())


class Session:
    def __init__(self, config: Config, options: RunOptions, folder: Path, console: Console) -> None:
        self._written_config, self._options, self._folder, self._console = config, options, folder, console
        self._config = config.mocked(folder) if config.mock else config
        self._systemd = Systemd()
        self._tasks: set[asyncio.Task[Any]] = set()
        self._services: list[Child] = []  # what a landing needs: the bridge and the emulator
        self._reloading = asyncio.Lock()
        self._arm_wanted, self._ready, self._leaving, self._realtime = options.arm, False, False, False
        self._error: BaseException | None = None
        self._emulator_report: dict[str, Any] | None = None
        self._snapshot: dict[str, Any] = {}

    async def run(self) -> dict[str, Any]:
        loop = asyncio.get_running_loop()
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            loop.add_signal_handler(number, self._leave, number.name)
        loop.set_exception_handler(self._on_exception)
        self._workers = Workers(self._config, lambda event: self._control.feed(event))
        with contextlib.ExitStack() as stack:
            server = stack.enter_context(listening_at(self._options.socket))
            try:
                await self._start(stack)
                self._launch(serve(server, self._answer))
                await self._keep_house()
            finally:
                await self._end_children()
        if self._error and not self._ready:
            self._log.discard()
            raise self._error
        summary = self._status() | {"refusals": [], "emulator": self._emulator_report}
        if self._error:
            summary["fault"] = summary["fault"] or f"internal error: {self._error!r}"
        self._log.close(summary)
        return summary

    async def _start(self, stack: contextlib.ExitStack) -> None:
        config = self._config
        bridge = config.mocap.bridge_command(self._folder, config.folder)
        log.info("loading; the first start compiles for up to a minute", game=config.game, mock=config.mock)
        loading = self._launch(self._workers.preload(config.planners))
        core = await asyncio.to_thread(Core, config)  # beside the workers' start
        self._control = ControlLoop(
            config, core, lambda data: self._log.append(data), self._workers.carry_out
        )
        self._control.open(self._folder, stack)
        self._log = LogWriter(self._options.log or new_log_path(config), self._written_config)
        if config.mock:
            self._launch(self._emulate())
        if bridge:
            self._launch(self._keep_bridge(bridge))
        self._launch(self._become_ready(loading))

    async def _become_ready(self, loading: asyncio.Task[Any]) -> None:
        await asyncio.wait([loading])
        if loading.exception():
            return
        self._workers.put_to_work(loading.result())
        gc.freeze()
        self._ready, self._realtime = True, raise_priority()
        self._systemd.notify("READY=1")
        log.info("ready", socket=str(self._options.socket), log=str(self._log.path), realtime=self._realtime)

    async def _keep_house(self) -> None:
        """Until it is time to go and nothing is armed."""
        supervisor, played, told_at = self._control.core.supervisor, None, 0.0
        now = time.monotonic()
        while not self._leaving or supervisor.phase in ARMED:
            await asyncio.sleep(_HOUSEKEEPING_S)
            before, now = now, time.monotonic()
            self._snapshot = {}
            if self._arm_wanted and self._ready and not self._control.core.refusals(now):
                self._order("arm")
            # After a fault or a stop the time runs on, so that a timed run always ends.
            if played is not None and supervisor.cause != "pause" and supervisor.phase is not Phase.STARTING:
                played += now - before
            elif played is None and supervisor.phase not in (Phase.IDLE, Phase.STARTING):
                played = 0.0
            if played is not None and played >= self._options.duration_s and not self._leaving:
                self._leave("--duration")
            if now - told_at >= 0.25:
                told_at, self._console.status_line = now, status_line(self._status())
                self._systemd.notify("WATCHDOG=1", f"STATUS={self._console.status_line}")
        await asyncio.sleep(_LAST_WORDS_S)

    def _leave(self, why: str) -> None:
        log.info("shutting down; robots land or park first. `quadgame estop` cuts the motors", reason=why)
        self._leaving = True
        self._systemd.notify("STOPPING=1")
        if self._ready:
            self._order("stop")

    def _on_exception(self, _: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        self._fail(context.get("exception") or RuntimeError(context["message"]))

    def _fail(self, error: BaseException) -> None:
        first, self._error, self._leaving = self._error is None, self._error or error, True
        if self._ready:
            log.error("internal error; landing, then exiting", exc_info=error)
            if first:
                self._control.feed(Trouble(f"internal error: {error!r}"))

    def _order(self, name: str) -> list[str]:
        """Returns the reasons for a refusal."""
        if name == "arm" and self._leaving:
            return ["the daemon is shutting down"]
        outputs = self._control.feed(Order(name))
        reasons = [reason for output in outputs if isinstance(output, Refusal) for reason in output.reasons]
        if not reasons and name in ("arm", "stop", "estop"):
            self._arm_wanted = False
        return reasons

    async def _answer(self, command: str) -> dict[str, Any]:
        ok, messages = True, []
        if command in ORDERS:
            messages = self._order(command)
            ok = not messages
        elif command == "reload":
            ok, messages = await self._reload()
        elif command != "status":
            ok, messages = False, [f"unknown command; choose from: status, reload, {', '.join(ORDERS)}"]
        if command != "status" or not self._snapshot:
            self._snapshot = self._status()
        return {"ok": ok, "messages": messages, **self._snapshot}

    async def _reload(self) -> tuple[bool, list[str]]:
        options = self._options
        if not self._ready or self._leaving or self._reloading.locked():
            return False, ["planners are being loaded, or the daemon is shutting down; try again"]
        async with self._reloading:
            try:
                planners = await reread_planners(options.config, options.overrides, self._written_config)
                changed = self._workers.put_to_work(await self._workers.preload(planners))
            except InputError as error:
                log.warning("reload refused; nothing changed", reason=str(error))
                return False, str(error).splitlines()
        return True, [
            f"{side}: {spec.name} {'takes over' if side in changed else 'is unchanged'}"
            + f" (--{side} still overrides the file)" * (side in options.overrides.planners)
            for side, spec in planners.items()
        ]

    def _status(self) -> dict[str, Any]:
        core = self._control.core
        can_arm = core.supervisor.phase in (Phase.IDLE, Phase.STOPPED)
        return self._control.status() | {
            "refusals": core.refusals(time.monotonic()) if can_arm else [],
            "realtime": self._realtime,
            "log": str(self._log.path),
            "log_error": self._log.error,
            "log_dropped": self._log.dropped,
        }

    async def _emulate(self) -> None:
        def on_report(message: tuple[dict[str, Any]]) -> None:
            (self._emulator_report,) = message

        child = Child("the emulator", python_module("quadgame.daemon.mock_main"), on_report)
        self._services.append(child)
        addresses = {side: robot.link.address for side, robot in self._control.robots.items()}
        child.send((self._written_config.as_data(), str(self._folder), addresses))
        raise RuntimeError(f"the emulator {await asyncio.shield(child.ended)}")

    async def _keep_bridge(self, argv: list[str]) -> None:
        while True:
            child = Child("the mocap bridge", argv, lambda message: None)
            self._services.append(child)
            log.warning(f"the mocap bridge {await asyncio.shield(child.ended)}; restarting it")
            self._services.remove(child)
            await asyncio.sleep(_BRIDGE_RESTART_S)

    def _launch(self, job: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        def on_done(task: asyncio.Task[Any]) -> None:
            self._tasks.discard(task)
            if not task.cancelled() and (error := task.exception()):
                self._fail(error)

        task = asyncio.create_task(job)
        self._tasks.add(task)
        task.add_done_callback(on_done)
        return task

    async def _end_children(self) -> None:
        for task in self._tasks:
            task.cancel()
        await self._workers.close()
        for child in self._services:
            child.dismiss(2.0)
        await asyncio.gather(*(child.ended for child in self._services))
