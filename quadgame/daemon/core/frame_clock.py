"""Maps the publisher's capture times to the daemon's clock, and turns away frames that are not new."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from quadgame.drivers.mocap.message import Frame

_LATE_S = 0.1  # a frame of this age is late: a backlog, or a delay that ends the game if it lasts
_JITTER_S = 0.05  # but a slow camera's frames may be this much older than its latency
_TOO_OLD_S = 0.22  # a late frame up to this age will still do to land by
_LATE_RUN_S = 0.05  # of late frames, which shows a lasting delay; a backlog arrives all at once
_OVERDUE_S = 0.5  # of late frames, before the game is ended
_RESTART_S = 0.05  # of steady frames on new numbers, before they are believed
_STEADY_S = 0.02  # how much a steady stream's delay varies
_PAUSE_S = 1.0  # a sudden delay of more is taken for a clock that stood still, but never while armed

# A delay that grows no faster than this is put down to the clocks' rates.
_ARMED_DRIFT = 2e-4  # two quartz clocks differ by less
_IDLE_DRIFT = 1e-3  # twice what ntpd slews by, as a daemon may wait for days

_NOT_ADVANCING = "the frames' number or time does not advance, or was set back; check the publisher"


@dataclass(slots=True)
class FrameClock:
    """An offset is a frame's arrival less its `time`. The least is the clocks' difference; the rest is delay.

    Logs hold the fields in this order, so a new one goes at the end, with a default.
    """

    _number: float = -math.inf  # of the newest frame, as are the next two
    _time: float = -math.inf
    _arrived: float = -math.inf
    _least_offset: float = math.inf
    _offset: float = math.inf  # of the newest frame
    _least_latency: float = math.inf
    _captured: float = -math.inf
    _late_since: float = math.inf
    _restart: Sequence[float] = ()  # frames on other numbers: the newest's number and time, since, offset
    doubt: str = ""  # what is wrong with the frames, and the remedy

    def capture_time(self, now: float, frame: Frame, armed: bool = False) -> float | None:
        """When the frame was captured, on the daemon's clock. None if it must not be used."""
        offset = now - frame.time
        if not math.isfinite(offset):
            self.doubt = "the frames' `time` is not a number; check the publisher"
            return None
        advances = frame.number > self._number and frame.time > self._time and not self._set_back(offset)
        if self._least_offset == math.inf:
            self._least_offset = offset
        elif advances and offset - self._offset <= _PAUSE_S:
            # It takes two frames in a row to lower the offset, so one wrong `time` cannot.
            drift = (_ARMED_DRIFT if armed else _IDLE_DRIFT) * (now - self._arrived)
            self._least_offset = min(self._least_offset + drift, max(offset, self._offset))
        elif not (advances and armed) and self._restarted(now, frame, offset):
            renumbered = frame.number <= self._number and 0 <= offset - self._least_offset <= _PAUSE_S
            if not (armed and renumbered):  # otherwise the clock is the same, and still shows the delay
                delay = self._offset - self._least_offset if armed else 0.0  # a new clock does not shorten it
                self._least_offset, self._least_latency = offset - delay, math.inf
        else:
            if advances:
                self.doubt = _late(offset - self._least_offset)
            elif now - self._arrived > _JITTER_S:  # one among new frames explains no lost pose
                self.doubt = _NOT_ADVANCING
            return None
        self._number, self._time, self._arrived = frame.number, frame.time, now
        self._offset, self._restart = offset, ()
        if 0 <= frame.latency < self._least_latency:
            self._least_latency = frame.latency

        # A frame's own `latency` can age that frame alone, so a wrong one does no lasting harm.
        captured = min(frame.time + self._least_offset - self._least_latency, now - frame.latency, now)
        age = now - captured
        if age <= _LATE_S or (frame.latency <= _LATE_S and age <= self._least_latency + _JITTER_S):
            self.doubt, self._late_since = "", math.inf
        elif not self._usable_though_late(now, age, frame.latency):
            return None
        if captured > self._captured:
            self._captured = captured
        return self._captured

    @property
    def overdue(self) -> bool:
        """Whether frames have been late for so long that the game must end. `doubt` says how late."""
        return self._arrived - self._late_since >= _OVERDUE_S

    def snapshot(self) -> Sequence[Any]:
        """The arguments for an equal clock."""
        return tuple(getattr(self, name) for name in self.__slots__)

    def _set_back(self, offset: float) -> bool:
        """Whether the frame goes on from one with a newer number but an older time, so it is not late."""
        if not self._restart or self._restart[0] <= self._number:
            return False
        return abs(offset - self._restart[3]) <= _STEADY_S < abs(offset - self._offset)

    def _restarted(self, now: float, frame: Frame, offset: float) -> bool:
        """Whether frames on other numbers have come in real time, as a burst of old ones cannot."""
        number, time, since, first_offset = self._restart or (math.inf, math.inf, now, offset)
        if 0 <= time - frame.time < _RESTART_S:
            return False  # repeated or overtaken, which neither proves nor ends the run
        if frame.number <= number or frame.time <= time or abs(offset - first_offset) > _STEADY_S:
            since, first_offset = now, offset
        self._restart = frame.number, frame.time, since, first_offset
        return now - since >= _RESTART_S

    def _usable_though_late(self, now: float, age: float, latency: float) -> bool:
        self._late_since = min(self._late_since, now)
        if latency > _LATE_S:
            self.doubt = f"the pose frames are late: the mocap reports a latency of {latency:.2g} s; lower it"
        else:
            self.doubt = _late(age)
        return age <= _TOO_OLD_S and now - self._late_since >= _LATE_RUN_S


def _late(age: float) -> str:
    return (
        f"the pose frames arrive {age:.2f} s late, or their `time` runs slow or was set back; check the "
        "network and the load on the mocap's computer, or restart quadgame if that computer's clock was set"
    )
