"""Quanser QDrone 1 and 2: the Mission Server's side of the stock onboard model's protocol."""

import math
import struct
from ipaddress import IPv4Address
from pathlib import Path
from typing import ClassVar, Literal, Self

from pydantic import field_validator

from quadgame.drivers.robots.api import Command, RobotSettings, RobotStatus
from quadgame.drivers.robots.tcp_link import TcpLink, split_address
from quadgame.errors import InputError
from quadgame.games.api import Envelope, Mode, RobotPhase
from quadgame.settings import NonNegative

# arm, takeoff, e-stop, joystick issue, isTracking; measured pose; desired x, y, z, yaw; timestamp
PACKETS = {"qdrone1": struct.Struct("<14d"), "qdrone2": struct.Struct("<16d")}
ECHO = struct.Struct("<d")

# The onboard model's own limits.
BOOT_S = 3.0
TRACKING_TIMEOUT_S = 0.2
TIMESTAMP_TIMEOUT_S = 0.5
REACH = 2.0
CEILING = 2.5
CLIMB_TOLERANCE = 0.1

_TAKEOFF_DELAY_S = 0.5  # takeoff must rise after arm
_STALL_S = 0.25  # an echo this old ends the game, while the drone may still be landed
_PAUSE_S = 0.05  # between two packets: the daemon stood still, so the link is not to blame
_SAME_FLIGHT_S = 1.0  # no model is relaunched this soon after its last echo
# A drone that loses its link keeps the thrust that it had, so it is never asked for much more than a hover.
# This also stays under the 0.2 m of its ground check.
_MOST_RISE = 0.15


class QDroneSettings(RobotSettings):
    driver: Literal["qdrone1", "qdrone2"]
    listen: str
    peer: IPv4Address
    lead_s: NonNegative = 1.33  # the stock gains trail a moving reference by this much ...
    lead_z_s: NonNegative = 0.89  # ... and by this much in height

    games: ClassVar[tuple[str, ...]] = ("quad",)

    @field_validator("listen")
    @classmethod
    def _address(cls, listen: str) -> str:
        split_address(listen)
        return listen

    def claims(self) -> dict[str, str]:
        port = split_address(self.listen)[1]
        return {"listen": f"TCP port {port}"} if port else {}

    def mocked(self, folder: Path, side: str) -> Self:
        return self.model_copy(update={"listen": "127.0.0.1:0", "peer": IPv4Address("127.0.0.1")})

    def codec(self, envelope: Envelope) -> "QDrone":
        if max(map(abs, envelope.low[:2] + envelope.high[:2])) > REACH or envelope.high[2] > CEILING - 0.2:
            raise InputError(
                f"a QDrone follows references within {REACH} m of the origin and drops out at {CEILING} m; "
                "shrink rules.x_range, y_range or z_range"
            )
        return QDrone(self)

    def standby_codec(self, envelope: Envelope) -> "QDrone":
        return QDroneInFlight(self)

    def link(self) -> TcpLink:
        return TcpLink(self.listen, str(self.peer))


class QDrone:
    """The drone reports nothing but an echo, so its state is inferred from what it was sent."""

    wake_at = math.inf

    def __init__(self, settings: QDroneSettings) -> None:
        self._settings = settings
        self._packet = PACKETS[settings.driver]
        self._waiting = RobotStatus(
            RobotPhase.NOT_READY,
            "not connected; launch its onboard model with -URI_Host set to this computer",
        )
        self.status = self._waiting
        self._connected = False
        self._armed_at: float | None = None
        self._pose: tuple[float, ...] = (0.0,) * 6
        self._tracked_at = -math.inf
        self._opened_at = self._sent_at = self._resumed_at = 0.0
        self._same_model = True  # as was armed
        self._stamp = 0.0  # the last one sent
        self._echoed_at = -math.inf  # when the newest echoed timestamp was sent
        self._partial_echo = b""
        self._spent = False  # the onboard model flies once per launch

    def opened(self, now: float) -> None:
        self._same_model = self._armed_at is None or now - self._echoed_at < _SAME_FLIGHT_S
        self._connected, self._opened_at, self._spent = True, now, False
        self._stamp, self._echoed_at, self._partial_echo = 0.0, -math.inf, b""

    def closed(self, now: float, reason: str) -> None:
        self._connected = False
        if self._armed_at is None:
            self.status = self._waiting
        else:
            self._lose(f"its link broke ({reason}); check the Wi-Fi")

    def receive(self, now: float, data: bytes) -> bytes:
        data = self._partial_echo + data
        whole = len(data) - len(data) % ECHO.size
        self._partial_echo = data[whole:]
        if whole:
            (stamp,) = ECHO.unpack_from(data, whole - ECHO.size)
            if 1.0 <= stamp <= self._stamp:  # anything else is no timestamp that we sent
                self._echoed_at = self._opened_at + stamp - 1.0
        return b""

    def command(self, now: float, command: Command) -> bytes:
        mode, tracked = command.mode, command.pose is not None
        if command.pose is not None:
            self._pose, self._tracked_at = command.pose, now
        if now - self._sent_at > _PAUSE_S:
            self._resumed_at = now
        self._sent_at = now
        if mode is Mode.OFF or mode is Mode.ESTOP:
            self._armed_at, self._same_model = None, True
            self._spent |= mode is Mode.ESTOP and self._connected
            self.status = self._readiness(now)
        elif self._armed_at is not None:
            self._watch_flight(now, command)
        elif mode is Mode.RUN and self.status.phase is RobotPhase.READY:
            self._armed_at, self.status = now, _STARTING

        # The model must not start on isTracking = 0.
        if not self._connected or not (tracked or self._stamp or mode is Mode.ESTOP):
            return b""
        arm = self._armed_at is not None and self._same_model
        takeoff = arm and mode is Mode.RUN and now - (self._armed_at or 0.0) >= _TAKEOFF_DELAY_S
        self._spent |= takeoff
        self._stamp = max(now - self._opened_at + 1.0, math.nextafter(self._stamp, math.inf))
        pose, settings = self._pose, self._settings
        if tracked:
            (x, y, z, yaw), (u, v, w, _) = command.target, command.velocity
            z = min(z, pose[2] + _MOST_RISE) + settings.lead_z_s * w
            desired = x + settings.lead_s * u, y + settings.lead_s * v, z, yaw
        else:  # any error would push it on and on, as its pose no longer changes
            desired = pose[0], pose[1], pose[2], pose[5]
        measured = pose if settings.driver == "qdrone2" else (*pose[:3], pose[5])
        estop = mode is Mode.ESTOP
        return self._packet.pack(arm, takeoff, estop, 0.0, tracked, *measured, *desired, self._stamp)

    def poll(self, now: float) -> bytes:
        return b""

    def _readiness(self, now: float) -> RobotStatus:
        if not self._connected:
            return self._waiting
        if self._spent:
            return _SPENT
        if now - self._opened_at < BOOT_S:
            return _BOOTING
        return _SILENT if now - self._echoed_at > TIMESTAMP_TIMEOUT_S else _READY

    def _watch_flight(self, now: float, command: Command) -> None:
        if now - self._echoed_at > TIMESTAMP_TIMEOUT_S:
            self._lose(f"it echoed no new timestamp for {TIMESTAMP_TIMEOUT_S} s; check the Wi-Fi")
        elif now - self._tracked_at >= TRACKING_TIMEOUT_S:
            self._lose(f"it had no pose for {TRACKING_TIMEOUT_S} s; check its markers")
        elif self._pose[2] >= CEILING:
            self._lose(f"it reached its ceiling of {CEILING} m")
        elif self.status.phase is not RobotPhase.LOST:
            if now - max(self._echoed_at, self._resumed_at) > _STALL_S:
                self.status = _STALLED
            elif self.status is _STALLED or self._pose[2] > max(
                command.target[2] - CLIMB_TOLERANCE, _MOST_RISE
            ):
                self.status = _ACTIVE

    def _lose(self, reason: str) -> None:
        if self.status.phase is not RobotPhase.LOST:
            self.status = RobotStatus(RobotPhase.LOST, reason)


class QDroneInFlight(QDrone):
    """For the guardian, whose first connection comes with an armed drone on it. It arms no other."""

    _began_at = math.inf

    def opened(self, now: float) -> None:
        super().opened(now)
        if self._armed_at is None and now - self._began_at < _SAME_FLIGHT_S:
            self._armed_at, self._echoed_at, self._tracked_at = now - 2 * _TAKEOFF_DELAY_S, now, now
            self.status = _ACTIVE

    def command(self, now: float, command: Command) -> bytes:
        self._began_at = min(self._began_at, now)
        return super().command(now, command)

    def _readiness(self, now: float) -> RobotStatus:
        return _SPENT


_STARTING, _ACTIVE = RobotStatus(RobotPhase.STARTING), RobotStatus(RobotPhase.ACTIVE)
_STALLED = RobotStatus(RobotPhase.BLOCKED, "its link stalled; check the Wi-Fi")
_READY = RobotStatus(RobotPhase.READY)
_BOOTING = RobotStatus(RobotPhase.NOT_READY, f"connected less than {BOOT_S:g} s ago; wait")
_SPENT = RobotStatus(RobotPhase.NOT_READY, "its onboard model flies once per launch; relaunch it")
_SILENT = RobotStatus(
    RobotPhase.NOT_READY, "it echoes none of our timestamps; check that `driver` names the right QDrone"
)
