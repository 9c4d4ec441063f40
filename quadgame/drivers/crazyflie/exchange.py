"""Requests and their replies, over a link that loses packets."""

import math
from collections import deque
from collections.abc import Generator
from typing import TypeVar

_Result = TypeVar("_Result")

# A packet, and how many of its first bytes the reply repeats.
Request = tuple[bytes, int]
# Yields requests that may be answered in any order, and is sent what each reply adds to those bytes.
Script = Generator[list[Request], list[bytes], _Result]

_WINDOW = 4  # requests under way; the firmware queues 16 for each port
_RESEND_S = 0.25


class Exchange:
    """Runs a script, sending each of its requests until it is answered."""

    def __init__(self, script: Script[None]) -> None:
        self.done = False
        self._script = script
        self._begin(next(script))

    def due(self, now: float) -> list[bytes]:
        """The packets to send now."""
        while self._waiting and len(self._sent_at) < _WINDOW:
            self._sent_at[self._waiting.popleft()] = -math.inf
        due = [request for request, sent_at in self._sent_at.items() if now - sent_at >= _RESEND_S]
        self._sent_at.update(dict.fromkeys(due, now))
        return [packet for packet, _ in due]

    def take(self, reply: bytes) -> None:
        for request in self._sent_at:
            packet, repeated = request
            if reply.startswith(packet[:repeated]):
                self._replies[request] = reply[repeated:]
                del self._sent_at[request]
                break
        if not (self._waiting or self._sent_at or self.done):
            try:
                self._begin(self._script.send(list(self._replies.values())))
            except StopIteration:
                self.done = True

    def _begin(self, requests: list[Request]) -> None:
        self._waiting = deque(requests)
        self._replies = dict.fromkeys(requests, b"")
        self._sent_at: dict[Request, float] = {}
