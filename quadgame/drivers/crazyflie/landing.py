"""Two ways down for a Crazyflie that can follow no targets, and the link's failsafe, which uses one."""

import math

from quadgame.drivers.crazyflie import crtp
from quadgame.drivers.crazyflie.pace import Pace

SILENCE_S = 0.4  # without a target; at 0.5 s the drone stops holding its position, and at 2 s it falls

_END_HEIGHT = -0.25  # m: its motors stop at the end, and without poses its height is only a guess
_DRIFT_SPEED = 0.3  # m/s
_LEAST_S, _S_PER_M = 1.1, 1.3
_SINK_SPEED, _HEIGHT_LAG_S = 0.7, 0.5
_REPEAT_S, _REPEATS = 0.04, 20  # a repeat changes nothing while it lands, but would restart it afterwards
_COPIES = 3  # of the order to land ahead of each end of the stream, since the radio may lose some


class OnboardLanding:
    """Straight down from where the drone believes it is. A target that is sent meanwhile cancels it."""

    def __init__(self, now: float, height: float, drifted_s: float = 0.0) -> None:
        """`drifted_s` is how long it has flown on unseen, which makes its height a worse guess still."""
        spare = _DRIFT_SPEED * drifted_s
        seconds = _LEAST_S + _S_PER_M * (max(height, 0.0) + spare)
        self.ends_at = now + seconds
        self._land = crtp.land(_END_HEIGHT - spare, seconds)
        self._began_at, self._sent_at = now, -math.inf

    def packets(self, now: float) -> list[bytes]:
        if now - self._sent_at < _REPEAT_S or now - self._began_at > _REPEATS * _REPEAT_S:
            return []
        # The landing takes effect when the stream ends. An end that came first would stop the motors.
        first, self._sent_at = self._sent_at < self._began_at, now
        return [self._land] * _COPIES + [crtp.END_OF_STREAM] * (not first)


class LevelDescent:
    """Down with no position control, which would speed away a drone whose rigid body is wrongly defined."""

    def __init__(self, now: float, height: float) -> None:
        self._height, self._began_at, self._pace = height, now, Pace(50)
        self._down_at = now + (height - _END_HEIGHT) / _SINK_SPEED + _HEIGHT_LAG_S
        self.ends_at = self._down_at + 5 * _REPEAT_S

    def packets(self, now: float) -> list[bytes]:
        if now > self.ends_at or not self._pace.allows(now):
            return []
        if now > self._down_at:
            return [crtp.MOTORS_OFF, crtp.END_OF_STREAM]
        return [crtp.level(self._height - _SINK_SPEED * (now - self._began_at + _HEIGHT_LAG_S))]


class Failsafe:
    """Runs in the link process, and lands a drone that neither the daemon nor the guardian sends targets."""

    def __init__(self) -> None:
        self._target = b""
        self._target_at = math.inf
        self._landing: OnboardLanding | None = None

    @property
    def busy(self) -> bool:
        """Whether the drone may be in the air."""
        return bool(self._target or self._landing)

    def heard(self, now: float, message: bytes) -> None:
        for packet in crtp.split(message):
            if packet.startswith((crtp.TARGET, crtp.LEVEL)):
                self._target, self._target_at, self._landing = packet, now, None
            elif packet == crtp.END_OF_STREAM or packet in crtp.EMERGENCY_STOP:
                self._target, self._target_at = b"", math.inf

    def poll(self, now: float) -> bytes:
        if now - self._target_at > SILENCE_S:
            self._landing = OnboardLanding(now, crtp.height_of(self._target))
            self._target, self._target_at = b"", math.inf
        if self._landing and now > self._landing.ends_at:
            self._landing = None
        return crtp.join(self._landing.packets(now)) if self._landing else b""
