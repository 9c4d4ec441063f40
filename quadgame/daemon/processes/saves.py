"""Follows each call of a planner's `save()` to its end, so that none is cut short or fails unseen."""

import asyncio
from dataclasses import dataclass

import structlog

from quadgame.daemon.processes.children import Child

_BEGIN_WITHIN_S = 5.0  # after the time that a plan may take

log = structlog.get_logger()


@dataclass
class _Pending:
    child: Child
    done: asyncio.Future[None]
    calls: int = 0
    timer: asyncio.TimerHandle | None = None


class Saves:
    def __init__(self, plan_s: float, save_s: float) -> None:
        self.errors: list[str] = []
        self._begin_s, self._save_s = plan_s + _BEGIN_WITHIN_S, save_s
        self._pending: dict[int, _Pending] = {}  # by worker

    def ask(self, worker: int, child: Child) -> None:
        if worker not in self._pending:
            self._pending[worker] = _Pending(child, asyncio.get_running_loop().create_future())
            self._limit(worker, self._begin_s, "it was still stuck in an earlier call")
        self._pending[worker].calls += 1
        child.send(("save",))

    def began(self, worker: int) -> None:
        self._limit(worker, self._save_s, f"it outlasted watchdog.save_s ({self._save_s:g} s)")

    def ended(self, worker: int, error: str) -> None:
        """One call has returned, or has raised `error`."""
        if pending := self._pending.get(worker):
            pending.calls -= 1
            if error:
                self._report(pending, error)
            if not pending.calls:
                self._forget(worker)

    def give_up(self, worker: int, cause: str) -> None:
        if pending := self._pending.get(worker):
            self._report(pending, cause)
            self._forget(worker)
            pending.child.kill()

    def under_way(self, worker: int) -> asyncio.Future[None] | None:
        """A future that is done when the worker has no save left to make, or None if it has none now."""
        return self._pending[worker].done if worker in self._pending else None

    async def wait(self) -> None:
        for pending in list(self._pending.values()):
            log.info(f"waiting for {pending.child.name} to save, for up to {self._save_s:g} s")
            await pending.done

    def _limit(self, worker: int, seconds: float, cause: str) -> None:
        if pending := self._pending.get(worker):
            if pending.timer:
                pending.timer.cancel()
            pending.timer = asyncio.get_running_loop().call_later(seconds, self.give_up, worker, cause)

    def _forget(self, worker: int) -> None:
        pending = self._pending.pop(worker)
        if pending.timer:
            pending.timer.cancel()
        if not pending.done.cancelled():
            pending.done.set_result(None)

    def _report(self, pending: _Pending, cause: str) -> None:
        log.error(text := f"{pending.child.name} failed to save: {cause}")
        if text not in self.errors:
            self.errors.append(text)
