"""The daemon's asyncio loop, which has exact timers and reads poses and plans before anything else."""

import asyncio
import select
import selectors
import sys
from collections.abc import Callable


class _Selector(selectors.EpollSelector):
    """Waits in select(), which wakes within microseconds of a timer. epoll alone rounds up to 1 ms."""

    def __init__(self, on_error: Callable[[Exception], None]) -> None:
        super().__init__()
        self.urgent: dict[int, Callable[[], None]] = {}  # readers, by descriptor
        self._on_error = on_error

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        others = self.fileno()
        readable, _, _ = select.select([*self.urgent, others], (), (), timeout)
        for descriptor in readable:
            if reader := self.urgent.get(descriptor):
                try:
                    reader()
                except Exception as error:
                    self._on_error(error)
        return super().select(0) if others in readable else []


class EventLoop(asyncio.SelectorEventLoop):
    def __init__(self) -> None:
        selector = _Selector(self._on_error)
        super().__init__(selector)
        self._urgent = selector.urgent

    def add_urgent_reader(self, descriptor: int, reader: Callable[[], None]) -> None:
        """Like `add_reader`, but `reader` runs as soon as the process wakes, ahead of the loop's queue."""
        self._urgent[descriptor] = reader

    def remove_urgent_reader(self, descriptor: int) -> None:
        del self._urgent[descriptor]

    def _on_error(self, error: Exception) -> None:
        self.call_exception_handler({"message": "an urgent reader failed", "exception": error})


def running_loop() -> EventLoop:
    loop = asyncio.get_running_loop()
    assert isinstance(loop, EventLoop)
    return loop


def precise_runner() -> asyncio.Runner:
    sys.setswitchinterval(0.0002)  # how long the log's and the console's threads can keep the loop waiting
    return asyncio.Runner(loop_factory=EventLoop)
