"""Prepares a Crazyflie on the floor, and says why it may not be armed yet."""

import math
from collections.abc import Sequence

from quadgame.drivers.crazyflie.exchange import Exchange
from quadgame.drivers.crazyflie.onboard import Flags, Onboard
from quadgame.drivers.crazyflie.parameters import set_up
from quadgame.drivers.estimate_error import EstimateError

_SILENCE_S = 1.0  # by then it has deleted our reports, or has been restarted
_RECHECK_S = 5.0  # between two looks at a drone that was refused
_AGREEMENT = (0.05, math.radians(5))  # m and rad
_AGREED_S = 1.0
_RESET_EVERY_S = 2.5
_LEAST_VOLTS = 3.75  # at rest: about a third of its charge


class Readiness:
    _exchange: Exchange
    _setting_up: bool
    _began_at: float
    _reset_at: float

    def __init__(
        self, now: float, onboard: Onboard, error: EstimateError, speeds: Sequence[float], uri: str
    ) -> None:
        self._onboard, self._error, self._speeds, self._uri = onboard, error, speeds, uri
        self._heard_at = self._agreed_since = now
        self._problems: list[str] = []
        self._set_up_anew(now)

    def take(self, now: float, packet: bytes) -> None:
        self._heard_at = now
        self._exchange.take(packet)

    def packets(self, now: float, pose: Sequence[float] | None) -> list[bytes]:
        """`pose` is x, y, z and yaw, if it is tracked."""
        onboard, exchange = self._onboard, self._exchange
        if not self._error.within(*_AGREEMENT) or pose is None:
            self._agreed_since = now
        if now - max(self._heard_at, self._began_at) > _SILENCE_S:
            self._set_up_anew(now)
        elif not exchange.done:
            pass
        elif self._setting_up:
            self._setting_up, self._problems, self._began_at = False, self._found, now
        elif self._problems:
            if now - self._began_at > _RECHECK_S:
                self._set_up_anew(now)
        elif now - max(onboard.reported_at, self._began_at) > _SILENCE_S:
            self._set_up_anew(now)
        elif pose and self._needs_reset(now):
            self._exchange, self._reset_at = Exchange(onboard.reset_estimate(pose)), now
        return self._exchange.due(now)

    def refusal(self, now: float) -> str:
        """Empty if it may be armed."""
        onboard, flags = self._onboard, self._onboard.flags
        if now - self._heard_at > (_RECHECK_S if self._problems else 0) + 2 * _SILENCE_S:
            return f"it does not answer at {self._uri}; switch it on, and check its channel and address"
        if self._problems:
            return ". Also, ".join(self._problems)
        if self._setting_up or now - onboard.reported_at > _SILENCE_S:
            return "its parameters are being read; wait"
        if Flags.LOCKED in flags:
            return "it is locked, as after an e-stop or a fall; switch it off and on"
        if Flags.CRASHED in flags:
            return "it has crashed; check its propellers, then switch it off and on"
        if Flags.TUMBLED in flags:
            return "it is not upright; stand it on level floor"
        if Flags.FLYING in flags:
            return "its motors ran a moment ago; wait"
        if now - onboard.able_at > _SILENCE_S:  # a brushed one disarms for a moment every 30 s
            return "its own checks have not passed; leave it still on level floor, or see cfclient's console"
        if onboard.charging:
            return "it is charging; unplug its cable"
        if onboard.volts is not None and onboard.volts < _LEAST_VOLTS:
            return f"its battery is below {_LEAST_VOLTS} V; put in a charged one"
        if self._reset_at < 0 or now - max(self._agreed_since, self._reset_at) < _AGREED_S:
            return (
                "its onboard estimate does not agree with the mocap yet; leave it still. If this lasts, "
                "check that its body is tracked, and that the poses are less than 0.06 s old"
            )
        return ""

    def _needs_reset(self, now: float) -> bool:
        in_doubt = self._reset_at < 0 or not self._error.within(*_AGREEMENT)
        at_rest = now - self._onboard.reported_at < _SILENCE_S and Flags.FLYING not in self._onboard.flags
        return in_doubt and at_rest and now - self._reset_at > _RESET_EVERY_S

    def _set_up_anew(self, now: float) -> None:
        self._found: list[str] = []
        self._exchange = Exchange(set_up(self._onboard, self._speeds, self._found))
        self._setting_up, self._began_at, self._reset_at = True, now, -math.inf
