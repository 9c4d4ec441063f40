"""Leaves out of the log the stretches in which the daemon is disarmed and nothing moves."""

import math
from collections.abc import Callable, Mapping, Sequence

from quadgame.daemon.core.events import Correction, Order, Rejected, Telemetry, Timer
from quadgame.daemon.log_format import decode_records, pack_mark
from quadgame.drivers.api import Command
from quadgame.drivers.mocap.message import Frame
from quadgame.games.api import SIDES

STILL_S = 10.0  # this long with no movement, and frames are left out
UNATTENDED_S = 300.0  # a puck can drift for ever, so it counts only this long after a player or an operator
_MOVED_M = 0.02  # well above the noise of motion capture
_ROUTINE = {Command, Rejected}  # outputs


class IdleFilter:
    """Passes records on, except idle ones. No game is affected, as `Begin` carries the frames that it needs.

    Whatever moves while disarmed is kept too, since people play and calibrate with no robot armed.
    """

    def __init__(
        self, write: Callable[[bytes], None], in_use: Callable[[], bool], mock: bool = False
    ) -> None:
        self.keeps_movement = True
        self._write, self._in_use = write, in_use
        self._unattended_s = 0.0 if mock else UNATTENDED_S  # the emulator serves its puck with nobody there
        self._places: dict[str, Sequence[float]] = {}  # where each body was after its last movement
        self._attended_at: float | None = None  # when a player last moved, or an operator gave a command
        self._moved_at = -math.inf
        self._frames_left_out: int | None = None  # since the last written record; None if there is no gap

    def append(self, payload: bytes) -> None:
        if self._in_use():
            self._attended_at = None
        elif self._leaves_out(payload):
            return
        self.mark_gap()
        self._write(payload)

    def mark_gap(self) -> None:
        if self._frames_left_out is not None:
            self._write(pack_mark("idle", self._frames_left_out))
            self._frames_left_out = None

    def _leaves_out(self, payload: bytes) -> bool:
        ((time, event, outputs, _),) = decode_records([payload])
        moved = self._moved(event.poses) if isinstance(event, Frame) and self.keeps_movement else set()
        if self._attended_at is None or isinstance(event, Order | Correction) or not moved.isdisjoint(SIDES):
            self._attended_at = self._moved_at = time
        elif moved and time - self._attended_at < self._unattended_s:
            self._moved_at = time
        is_routine = isinstance(event, Frame | Timer | Telemetry) and {*map(type, outputs)} <= _ROUTINE
        if not is_routine or time - self._moved_at < STILL_S:
            return False
        self._frames_left_out = (self._frames_left_out or 0) + isinstance(event, Frame)
        return True

    def _moved(self, poses: Mapping[str, Sequence[float]]) -> set[str]:
        moved = set()
        for role, pose in poses.items():
            place = pose[:3]
            is_seen = any(place) and math.isfinite(sum(place))
            if is_seen and math.dist(place, self._places.setdefault(role, place)) > _MOVED_M:
                self._places[role] = place
                moved.add(role)
        return moved
