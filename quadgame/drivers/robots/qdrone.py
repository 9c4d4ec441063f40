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
_AIRBORNE = 0.1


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
        self._opened_at = 0.0
        self._stamp = 0.0  # the last one sent
        self._echoed_at = -math.inf  # when the newest echoed timestamp was sent
        self._partial_echo = b""
        self._spent = False  # the onboard model flies once per launch

    def opened(self, now: float) -> None:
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
        if mode is Mode.OFF or mode is Mode.ESTOP:
            self._armed_at = None
            self._spent |= mode is Mode.ESTOP and self._connected
            self.status = self._readiness(now)
        elif self._armed_at is not None:
            self._watch_flight(now, command)
        elif mode is Mode.RUN and self.status.phase is RobotPhase.READY:
            self._armed_at = now
            self.status = RobotStatus(RobotPhase.STARTING)

        # The model must not start on isTracking = 0.
        if not self._connected or not (tracked or self._stamp or mode is Mode.ESTOP):
            return b""
        # A connection made during a flight may be a relaunched model on the floor, which must stay off.
        arm = self._armed_at is not None and (self._opened_at <= self._armed_at or self._pose[2] > _AIRBORNE)
        takeoff = arm and mode is not Mode.LAND and now - (self._armed_at or 0.0) >= _TAKEOFF_DELAY_S
        self._spent |= takeoff
        self._stamp = max(now - self._opened_at + 1.0, math.nextafter(self._stamp, math.inf))
        settings, (x, y, z, yaw), (u, v, w, _) = self._settings, command.target, command.velocity
        return self._packet.pack(
            arm,
            takeoff,
            mode is Mode.ESTOP,
            0.0,
            tracked,
            *(self._pose if settings.driver == "qdrone2" else (*self._pose[:3], self._pose[5])),
            x + settings.lead_s * u,
            y + settings.lead_s * v,
            z + settings.lead_z_s * w,
            yaw,
            self._stamp,
        )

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
        elif self.status.phase is RobotPhase.STARTING and self._pose[2] > command.target[2] - CLIMB_TOLERANCE:
            self.status = RobotStatus(RobotPhase.ACTIVE)

    def _lose(self, reason: str) -> None:
        if self.status.phase is not RobotPhase.LOST:
            self.status = RobotStatus(RobotPhase.LOST, reason)


class QDroneInFlight(QDrone):
    """For the guardian, whose connection comes with an armed drone on it."""

    def opened(self, now: float) -> None:
        super().opened(now - BOOT_S)
        self._armed_at, self._echoed_at, self._tracked_at = now - _TAKEOFF_DELAY_S - 0.1, now, now
        self.status = RobotStatus(RobotPhase.ACTIVE)


_READY = RobotStatus(RobotPhase.READY)
_BOOTING = RobotStatus(RobotPhase.NOT_READY, f"connected less than {BOOT_S:g} s ago; wait")
_SPENT = RobotStatus(RobotPhase.NOT_READY, "its onboard model flies once per launch; relaunch it")
_SILENT = RobotStatus(
    RobotPhase.NOT_READY, "it echoes none of our timestamps; check that `driver` names the right QDrone"
)
