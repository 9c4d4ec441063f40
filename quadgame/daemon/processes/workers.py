"""Hosts the planners' processes: loads them off the loop, carries the core's calls, and replaces them."""

import asyncio
import itertools
import os
import random
from collections.abc import Callable, Mapping
from typing import Any

import structlog

from quadgame.child_process import python_module
from quadgame.config.schema import Config
from quadgame.daemon.core.events import (
    Ask,
    AskCosts,
    CallHook,
    Dismiss,
    Event,
    Plan,
    WorkerCall,
    WorkerFailed,
    WorkerReady,
)
from quadgame.daemon.processes.children import Child
from quadgame.daemon.processes.costs import CostProcess
from quadgame.daemon.processes.saves import Saves
from quadgame.errors import InputError
from quadgame.planners.player import PlannerSpec
from quadgame.plugins import find_game

_RETRY_S = 1.0
_EXIT_PATIENCE_S = 5.0

log = structlog.get_logger()


class Workers:
    def __init__(self, config: Config) -> None:
        self.feed: Callable[[Event], object] = lambda event: None  # the core's, once there is one
        self.busy = asyncio.Lock()  # held during a reload, and while a game's log is opened or closed
        self._config = config
        self._children: dict[int, Child] = {}
        self._current: dict[str, WorkerReady] = {}
        self._replacing: dict[str, asyncio.Task[None]] = {}
        self._saves = Saves(config.deadline_ms / 1000 + config.watchdog.hang_s, config.watchdog.save_s)
        self._savers: set[int] = set()  # the workers whose planner has a `save`
        self._costs = CostProcess(config, lambda event: self.feed(event))
        self._ids = itertools.count(1)
        self._seeds = random.Random(config.seed)

    async def preload(self, planners: Mapping[str, PlannerSpec]) -> list[WorkerReady]:
        """Load and warm all of `planners`, or raise InputError and keep none."""
        loading = [self._load(side, spec.model_dump(mode="json")) for side, spec in planners.items()]
        costs = [self._costs.load()] if self._config.rules.own_cost() and not self._current else []
        results = await asyncio.gather(*loading, *costs, return_exceptions=True)
        loaded = [result for result in results if isinstance(result, WorkerReady)]
        if errors := [str(result) for result in results if isinstance(result, BaseException)]:
            for ready in loaded:
                self._kill(ready.worker)
            raise InputError("\n".join(errors))
        return loaded

    @property
    def current(self) -> list[WorkerReady]:
        return list(self._current.values())

    @property
    def replacing(self) -> bool:
        return bool(self._replacing)

    @property
    def scoring(self) -> bool:
        """Whether some step still waits for the user's cost function."""
        return self._costs.busy

    @property
    def save_errors(self) -> list[str]:
        return list(self._saves.errors)

    def refusals(self) -> list[str]:
        """Why the planners cannot play yet. One that is asked while it saves would be killed as hung."""
        saving = [side for side, ready in self._current.items() if self._saves.under_way(ready.worker)]
        return [f"{side}'s planner is still saving" for side in saving]

    def renew(self) -> None:
        """Starts fresh workers with the same planners, so that the next game's log needs no earlier one."""
        for side in self._current:
            self._begin_replacing(side)

    def activate_all(self, loaded: list[WorkerReady]) -> list[str]:
        """Gives the core the loaded planners. Returns the sides whose planner changed."""
        changed = []
        for ready in loaded:
            if self._runs_already(ready):
                self._kill(ready.worker)
                continue
            if replacement := self._replacing.pop(ready.side, None):
                replacement.cancel()
            changed.append(ready.side)
            self._activate(ready)
        return changed

    def carry_out(self, call: WorkerCall) -> None:
        if type(call) is Ask:
            self._send(call.worker, ("plan", call.state, call.executed, call.dt, call.until))
        elif type(call) is CallHook:
            if call.hook == "save":
                self._save(call.worker)
            else:
                self._send(call.worker, (call.hook,))
        elif type(call) is AskCosts:
            self._costs.ask(call)
        elif type(call) is Dismiss:
            self._dismiss(call)

    async def close(self) -> None:
        for replacement in self._replacing.values():
            replacement.cancel()
        self.feed = lambda event: None
        await self._costs.close()
        await self._saves.wait()
        working = {ready.worker for ready in self._current.values()}
        for worker, child in self._children.items():
            child.dismiss(_EXIT_PATIENCE_S if worker in working else 0.5)
        await asyncio.gather(*(child.ended for child in self._children.values()))

    def _send(self, worker: int, message: tuple[Any, ...]) -> None:
        if child := self._children.get(worker):
            child.send(message)

    def _dismiss(self, call: Dismiss) -> None:
        if call.broken:
            self._kill(call.worker)
            if self._current[call.side].worker == call.worker:
                self._begin_replacing(call.side)
        elif child := self._children.get(call.worker):
            self._save(call.worker)
            if saved := self._saves.under_way(call.worker):
                saved.add_done_callback(lambda _: child.dismiss(_EXIT_PATIENCE_S))
            else:
                child.dismiss(_EXIT_PATIENCE_S)

    def _save(self, worker: int) -> None:
        if worker in self._savers:
            self._saves.ask(worker, self._children[worker])

    def _kill(self, worker: int) -> None:
        if child := self._children.get(worker):
            child.kill()

    def _runs_already(self, ready: WorkerReady) -> bool:
        """Whether the side runs this built-in planner now. A user's own may import files that changed."""
        current = self._current.get(ready.side)
        return (
            current is not None
            and ready.side not in self._replacing
            and current.worker in self._children
            and ready.planner["name"] in find_game(self._config.game).planners
            and (ready.planner, ready.models, ready.sources)
            == (current.planner, current.models, current.sources)
        )

    def _activate(self, ready: WorkerReady) -> None:
        self._current[ready.side] = ready
        self.feed(ready)
        if ready.worker not in self._children:
            self.feed(WorkerFailed(ready.side, ready.worker, "its process ended before it was called"))

    def _begin_replacing(self, side: str) -> None:
        if side not in self._replacing:
            self._replacing[side] = asyncio.create_task(self._replace(self._current[side]))

    async def _replace(self, broken: WorkerReady) -> None:
        """Loads a worker with the broken one's code and models, whatever is on the disk now."""
        while True:
            try:
                ready = await self._load(broken.side, broken.planner, like=broken)
                break
            except InputError as error:
                log.warning(str(error))
                await asyncio.sleep(_RETRY_S)
        del self._replacing[broken.side]
        self._activate(ready)

    async def _load(self, side: str, planner: dict[str, Any], like: WorkerReady | None = None) -> WorkerReady:
        config, worker, seed = self._config, next(self._ids), self._seeds.getrandbits(63)
        first_reply: asyncio.Future[tuple[Any, ...]] = asyncio.get_running_loop().create_future()

        def on_message(message: tuple[Any, ...]) -> None:
            if message[0] == "plan":
                self.feed(Plan(side, worker, *message[1:]))
            elif message[0] == "saving":
                self._saves.began(worker)
            elif message[0] == "saved":
                self._saves.ended(worker, message[1])
            elif not first_reply.done():
                first_reply.set_result(message)
            else:
                self.feed(WorkerFailed(side, worker, message[1]))

        def on_end(ended: asyncio.Task[str]) -> None:
            del self._children[worker]
            self._savers.discard(worker)
            self._saves.give_up(worker, f"its process {ended.result()}")
            if side in self._current and self._current[side].worker == worker:
                self.feed(WorkerFailed(side, worker, f"its process {ended.result()}"))

        argv = python_module("quadgame.daemon.processes.worker_main")
        child = Child(f"{side}'s planner", argv, on_message, urgent=True)
        self._children[worker] = child
        child.ended.add_done_callback(on_end)
        setup = {"daemon": os.getpid(), "game": config.game, "rules": config.rules.model_dump(mode="json")}
        setup |= {"side": side, "planner": planner, "seed": seed, "folder": str(config.folder)}
        setup |= {"memory_mb": config.watchdog.memory_mb, "replaces": like is not None}
        child.send(setup | {"models": like.models if like else {}, "sources": like.sources if like else {}})
        try:
            outcomes: list[asyncio.Future[Any]] = [first_reply, child.ended]
            await asyncio.wait(outcomes, timeout=config.watchdog.load_s, return_when=asyncio.FIRST_COMPLETED)
        finally:
            if not first_reply.done():
                child.kill()
        if first_reply.done() and first_reply.result()[0] == "ready":
            _, models, sources, warnings, saves = first_reply.result()
            if saves:
                self._savers.add(worker)
            for warning in warnings:
                log.warning(f"{side}'s planner: {warning}")
            return WorkerReady(side, worker, planner, seed, models, sources, restart=like is not None)
        if first_reply.done():
            cause = first_reply.result()[1]
        elif child.ended.done():
            cause = f"its process {child.ended.result()}"
        else:
            cause = "it outlasted watchdog.load_s"
        raise InputError(f"{side}'s planner {planner['name']} failed to load or warm up: {cause}")
