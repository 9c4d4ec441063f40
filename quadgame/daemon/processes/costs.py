"""Keeps a process for the user's cost function, and passes it the steps to score."""

import asyncio
from collections.abc import Callable
from typing import Any

from quadgame.child_process import python_module
from quadgame.config.schema import Config
from quadgame.daemon.core.events import AskCosts, Event, StepCosts
from quadgame.daemon.processes.children import Child
from quadgame.errors import InputError

_HANG_S = 10.0  # for one call


class CostProcess:
    """Steps that come during a call wait, and go together in the next. So a slow function keeps up.

    If the process dies or hangs, the steps in its hands fail, and the next step starts a new one.
    """

    def __init__(self, config: Config, feed: Callable[[Event], object]) -> None:
        self._feed, self._load_s = feed, config.watchdog.load_s
        self._setup: dict[str, Any] = {
            "game": config.game,
            "rules": config.rules.model_dump(mode="json"),
            "folder": str(config.folder),
            "memory_mb": config.watchdog.memory_mb,
            "models": {},
            "sources": {},  # once loaded: a new process runs the same code, whatever was edited since
        }
        self._child: Child | None = None
        self._replies: asyncio.Queue[Any] = asyncio.Queue()
        self._waiting: list[AskCosts] = []
        self._scoring: asyncio.Task[None] | None = None

    @property
    def busy(self) -> bool:
        return self._scoring is not None and not self._scoring.done()

    async def load(self) -> Child:
        """Starts the process unless it runs. Raises InputError if the function does not work."""
        if self._child is None or self._child.ended.done():
            replies = self._replies = asyncio.Queue()
            argv = python_module("quadgame.daemon.processes.cost_main")
            self._child = child = Child("the cost function", argv, replies.put_nowait)
            child.ended.add_done_callback(lambda ended: replies.put_nowait(("failed", _ending(ended))))
            child.send(self._setup)
            self._setup["models"], self._setup["sources"] = await self._reply(child, self._load_s)
        return self._child

    def ask(self, step: AskCosts) -> None:
        self._waiting.append(step)
        if not self.busy:
            self._scoring = asyncio.create_task(self._score())

    async def close(self) -> None:
        if self._scoring:
            self._scoring.cancel()
        if self._child:
            self._child.kill()
            await self._child.ended

    async def _score(self) -> None:
        while steps := self._waiting:
            self._waiting = []
            try:
                child = await self.load()
                child.send(steps)
                (scored,) = await self._reply(child, _HANG_S)
            except InputError as error:
                scored = [(step.asked_at, {}, str(error), "") for step in steps]
            for step in scored:
                self._feed(StepCosts(*step))

    async def _reply(self, child: Child, patience_s: float) -> Any:
        try:
            async with asyncio.timeout(patience_s):
                kind, *content = await self._replies.get()
        except TimeoutError:
            kind, content = "failed", [f"the cost function gave no answer in {patience_s:g} s"]
        if kind == "failed":
            child.kill()
            await asyncio.shield(child.ended)
            raise InputError(content[0])
        return content


def _ending(ended: asyncio.Task[str]) -> str:
    return f"the cost function's process {'was stopped' if ended.cancelled() else ended.result()}"
