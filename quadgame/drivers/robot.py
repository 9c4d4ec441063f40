"""A codec joined to its link. It does no I/O of its own, so it runs on the real clock and a simulated one."""

from collections.abc import Callable

from quadgame.drivers.api import Codec, Command, RobotStatus
from quadgame.drivers.links.api import Link
from quadgame.games.api import RobotPhase


class Robot:
    def __init__(
        self, codec: Codec, link: Link, clock: Callable[[], float], on_status: Callable[[RobotStatus], None]
    ) -> None:
        self.codec, self.link = codec, link
        self.on_link: Callable[[bool], None] = lambda connected: None
        self.schedule_poll: Callable[[float], None] = lambda when: None
        self.heard = False  # whether the robot has sent anything since its link last closed
        self._clock, self._on_status = clock, on_status
        self._reported: RobotStatus | None = None

    def open(self) -> None:
        self.link.open(self)
        self._send(b"")

    def command(self, now: float, command: Command) -> None:
        self._send(self.codec.command(now, command))

    def poll(self) -> None:
        now = self._clock()
        self._send(self.codec.poll(now) if now >= self.codec.wake_at else b"")

    def opened(self) -> None:
        self.on_link(True)
        self.codec.opened(self._clock())
        self._send(b"")

    def closed(self, reason: str) -> None:
        self.heard = False
        self.on_link(False)
        self.codec.closed(self._clock(), reason)
        self._send(b"")

    def received(self, data: bytes) -> None:
        self.heard = True
        self._send(self.codec.receive(self._clock(), data))

    def in_use(self) -> bool:
        return self.codec.status.phase not in (RobotPhase.NOT_READY, RobotPhase.READY)

    def _send(self, data: bytes) -> None:
        """Follows every call to the codec: sends its bytes, and passes on its status and its next poll."""
        if data:
            self.link.send(data)
        if self.codec.status != self._reported:
            self._reported = self.codec.status
            self._on_status(self._reported)
        self.schedule_poll(self.codec.wake_at)
