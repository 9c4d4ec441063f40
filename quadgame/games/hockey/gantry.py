"""One driven mallet: whether it may move, where it stops, and the setpoint that it is sent."""

import math

from quadgame.games.api import ARMED, SIDES, Action, Array, MalletSetpoint, Mode, Phase, Pose, RobotPhase
from quadgame.games.hockey.layout import TURN, X, Y
from quadgame.games.hockey.monitor import commanded_position, fallback, shielded_order
from quadgame.games.hockey.records import Record, boxed
from quadgame.games.hockey.rules import HockeyRules
from quadgame.games.hockey.shield import FULL_SPEED

_SETTLING_S = 0.1  # besides the lag, for a late gantry to arrive and for any motion to show in the poses
_COASTING_S = 0.03  # for which the tracker alone follows a hidden mallet
_BRAKING_S = 0.3  # besides the lag, for a halted gantry to come to rest


class Gantry:
    def __init__(self, side: str, rules: HockeyRules, monitor: Record) -> None:
        self.index = index = SIDES.index(side)
        self.state: Array = monitor["states"][index]  # these three are live views of the monitor
        self.order: Array = monitor["shields"]["order"][index]
        self.estimate: Array = monitor["tracker"]["mallets"]["disc"][index]
        self.robot, self.mode = RobotPhase.NOT_READY, Mode.OFF
        self.action: Action | None = None
        self.recalled: tuple[float, ...] = ()  # where the daemon last had it, until the guardian sees it
        self.slow_until = -math.inf
        self.failed = False  # lost or off its path: it moves no more in this game
        self.warned = False  # the game has been held once for its following error
        self._rules, self._home, self._envelope = rules, rules.home, rules.envelope(side)
        self._monitor, self._box = monitor, boxed(monitor)
        self._stop_at: tuple[float, float] | None = None
        self._since = -math.inf  # when it last began to follow orders, or stopped
        self._is_reckoned = False
        self._last_place: Pose | None = None
        self.seen_at = -math.inf

    def locate(self, now: float, captured: float, seen: Pose | None, is_covered: bool) -> Pose | None:
        """Where the mallet is. While a camera sees it covered, that is where its orders have taken it."""
        reckoned = seen is None and is_covered and captured - self.seen_at > _COASTING_S
        if reckoned != self._is_reckoned:
            self._is_reckoned = self._monitor["reckoned"][self.index] = reckoned
        if seen is not None:
            self._last_place, self.seen_at = seen, captured
        if not reckoned:
            return seen
        if self._monitor["following"][self.index]:
            # The lag includes the frame's age, so it is counted back from the frame's arrival.
            x, y = commanded_position(self._box, self.index, now - self._rules.lag_s)
            self._last_place = TURN[self.index] * x, TURN[self.index] * y
        return self._last_place

    def update_mode(self, now: float, phase: Phase, may_park: bool) -> None:
        active, landing = self.robot is RobotPhase.ACTIVE, phase is Phase.LANDING
        cannot_park = landing and not (may_park and active)
        if phase not in ARMED:
            mode = Mode.OFF
        elif self.failed or cannot_park or phase is Phase.HOLDING or self.robot is RobotPhase.LOST:
            mode = Mode.HALT
            self.failed |= landing  # a door that closes again must not restart the parking
        else:
            mode, self._stop_at = Mode.RUN, None
        following = mode is Mode.RUN and active
        if following != self._monitor["following"][self.index] or mode is not self.mode:
            self._since, self.slow_until = now, now + self._rules.safety.slow_s
        self.mode, self._monitor["following"][self.index] = mode, following

    def at_home(self, now: float) -> bool:
        lag, tolerance = self._rules.lag_s, self._rules.safety.following_error
        commanded = commanded_position(self._box, self.index, now - lag - _SETTLING_S)
        return (
            self.robot is RobotPhase.ACTIVE
            and now - self._since > 2 * lag + _SETTLING_S
            and math.dist(TURN[self.index] * self.estimate[:2], self._home) < tolerance
            and math.dist(commanded, self._home) < 0.001
        )

    def parked(self, now: float) -> bool:
        if self.mode is Mode.HALT:
            return now - self._since > _BRAKING_S + self._rules.lag_s
        return self.mode is Mode.RUN and self.at_home(now)

    def setpoint(self, now: float, seen: Pose | None, playing: bool) -> MalletSetpoint:
        pose = None if seen is None else (float(seen[X]), float(seen[Y]))
        if self.mode is not Mode.RUN:
            return MalletSetpoint(self.mode, self._stopping_place(pose), (0.0, 0.0), pose, False)
        slow = self._rules.safety.slow_speed
        action = (self.action or fallback(self._box, self.index)) if playing else (*self._home, slow, slow)
        assert isinstance(action, tuple)
        x, y, speed_x, speed_y = action if len(action) == 4 else (*action, FULL_SPEED, FULL_SPEED)
        cap = slow if now < self.slow_until else FULL_SPEED
        target, speeds, shielded = shielded_order(self._box, self.index, now, x, y, speed_x, speed_y, cap)
        return MalletSetpoint(Mode.RUN, target, speeds, pose, shielded)

    def _stopping_place(self, pose: tuple[float, float] | None) -> tuple[float, ...]:
        """Fixed once the mallet is seen: a target that followed the noise would make a robot drift."""
        if self._stop_at:
            return self._stop_at
        halted = self.mode is Mode.HALT
        if halted and self._monitor["tracker"]["mallets"]["seen_at"][self.index] == -math.inf:
            return self.recalled
        low, high, _, _ = self._envelope
        x, y = pose or self.estimate[:2].tolist()
        place = min(max(x, low[X]), high[X]), min(max(y, low[Y]), high[Y])
        if pose or halted:
            self._stop_at = place
        return place
