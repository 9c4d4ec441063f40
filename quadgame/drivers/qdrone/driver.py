"""Quanser QDrone 1 and 2: the Mission Server's side of the stock onboard model's protocol."""

import math
import struct
from ipaddress import IPv4Address
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

from pydantic import ValidationInfo, field_validator, model_validator

from quadgame.drivers.api import Codec, Command, RobotSettings, RobotStatus, TelemetryPort
from quadgame.drivers.emulation.airframe import Airframe
from quadgame.drivers.emulation.api import DRONE_FAULTS
from quadgame.drivers.links.tcp import TcpLink, split_address
from quadgame.drivers.qdrone import battery
from quadgame.drivers.qdrone.emulator import EmulatedQDrone
from quadgame.drivers.qdrone.lead import Lead
from quadgame.drivers.qdrone.models import (
    BOOT_S,
    GROUND_CHECK_HEIGHT,
    MODELS,
    TIMESTAMP_TIMEOUT_S,
    TRACKING_TIMEOUT_S,
)
from quadgame.drivers.qdrone.reckoning import Reckoner
from quadgame.games.api import DroneSetpoint, Envelope, Mode, Profile, RobotPhase
from quadgame.settings import NonNegative, Positive

# arm, takeoff, e-stop, joystick issue, isTracking; measured pose; desired x, y, z, yaw; timestamp
PACKETS = {"qdrone1": struct.Struct("<14d"), "qdrone2": struct.Struct("<16d")}
ECHO = struct.Struct("<d")

_TAKEOFF_DELAY_S = 0.5  # takeoff must rise after arm
_CLIMB_TOLERANCE = 0.1  # m
_STALL_S = 0.25  # an echo this old ends the game, while the drone may still be landed
_PAUSE_S = 0.05  # between two packets: the daemon stood still, so the link is not to blame
_SAME_FLIGHT_S = 1.6  # a model that hears nothing ends within this time, and none is relaunched sooner
_SHUTDOWN_S = 0.2  # on the floor with takeoff = 0, for the model to end by itself, before arm falls
_MOST_YAW = 1.25 * math.pi  # its yaw reference starts from 0, and gets no further before lift-off
_SPARE_VOLTS = 0.4  # above the voltage at which it lands by itself
_AT_REST = (0.0, 0.0, 0.0)


class QDroneSettings(RobotSettings):
    driver: Literal["qdrone1", "qdrone2"]
    listen: str
    peer: IPv4Address
    lead_s: NonNegative  # the onboard loop trails a moving reference by this much ...
    lead_z_s: NonNegative  # ... and by this much in height
    telemetry: bool | str = True  # where to read the battery: at `peer`'s stock port, nowhere, or an address
    land_volts: Positive  # with telemetry, the flight ends at this voltage

    games = ("quad",)
    faults: ClassVar = {"quad": DRONE_FAULTS}

    @model_validator(mode="before")
    @classmethod
    def _stock_values(cls, values: Any) -> Any:
        model = MODELS.get(str(values.get("driver")), MODELS["qdrone2"])
        land_volts = model.low_volts + _SPARE_VOLTS
        return {"lead_s": model.lead_s, "lead_z_s": model.lead_z_s, "land_volts": land_volts} | values

    @field_validator("listen", "telemetry")
    @classmethod
    def _address(cls, value: bool | str, info: ValidationInfo) -> bool | str:
        if isinstance(value, str) and not (info.field_name == "telemetry" and value.startswith("/")):
            split_address(value)
        return value

    @property
    def telemetry_address(self) -> str | None:
        if self.telemetry is not True:
            return self.telemetry or None
        port = MODELS[self.driver].telemetry_port
        return f"{self.peer}:{port}" if port and not self.peer.is_loopback else None

    @property
    def profile(self) -> Profile:
        return MODELS[self.driver].profile

    def claims(self) -> dict[str, str]:
        port = split_address(self.listen)[1]
        claims = {"listen": f"TCP port {port}"} if port else {}
        return claims | ({"telemetry": self.telemetry} if isinstance(self.telemetry, str) else {})

    def unsafe_settings(self) -> list[str]:
        least = MODELS[self.driver].low_volts
        return [f"land_volts: must be over {least:g}, its own limit"] if self.land_volts <= least else []

    def mocked(self, folder: Path, side: str) -> Self:
        served = self.telemetry and MODELS[self.driver].telemetry_port
        telemetry = str(folder.absolute() / f"{side}-battery") if served else False
        return self.model_copy(
            update={"listen": "127.0.0.1:0", "peer": IPv4Address("127.0.0.1"), "telemetry": telemetry}
        )

    def codec(self, envelope: Envelope) -> "QDrone":
        return QDrone(self)

    def standby_codec(self, envelope: Envelope) -> "QDrone":
        return QDroneInFlight(self)

    def emulator(self, body: Airframe, options: Any) -> EmulatedQDrone:
        return EmulatedQDrone(self.driver, body, self.telemetry_address)

    def link(self) -> TcpLink:
        return TcpLink(self.listen, str(self.peer))


class QDrone(Codec):
    """The codec. The drone sends back only an echo, so its state is inferred from what it was sent.

    It lands with takeoff = 1, following the target down, because its own autoland cannot be steered.
    arm = 0 stops its motors at once, so after take-off arm falls only when the drone is seen on the floor.
    """

    def __init__(self, settings: QDroneSettings) -> None:
        self._settings, self._model = settings, MODELS[settings.driver]
        self._packet = PACKETS[settings.driver]
        self.status = _WAITING
        if address := settings.telemetry_address:
            self.telemetry_port = TelemetryPort(address, battery.REQUEST, battery.PACKET.size)
        self._battery = battery.Battery(settings.land_volts)
        self._connected = False
        self._armed_at: float | None = None  # until the mode is OFF again
        self._arm = self._takeoff = False  # as sent
        self._landing = False
        self._lead = Lead(self._model, settings.lead_s, settings.lead_z_s)
        self._reckoner = Reckoner(self._model)
        self._pose: tuple[float, ...] = (0.0,) * 6
        self._tracked_at = self._aloft_at = -math.inf
        self._opened_at = self._sent_at = self._resumed_at = 0.0
        self._stamp = 0.0  # the last one sent
        self._echoed_at = -math.inf  # when the newest echoed timestamp was sent
        self._partial_echo = b""
        self._spent = False  # the onboard model flies once per launch
        self._estop = False  # kept after `reset`, for a model whose link was down at the time
        self._absence = _WAITING  # why it is not connected

    def opened(self, now: float) -> None:
        if now - self._echoed_at >= _SAME_FLIGHT_S:  # a new model, which no earlier flight may arm
            self._arm = self._takeoff = self._spent = self._estop = False
            self._battery = battery.Battery(self._settings.land_volts)
        self._connected, self._opened_at = True, now
        self._stamp, self._partial_echo = 0.0, b""

    def closed(self, now: float, reason: str) -> None:
        self.telemetry, self._connected, blind = {}, False, now - self._tracked_at >= TRACKING_TIMEOUT_S
        self._absence = _SPENT if self._spent else _ENDED_BLIND if blind else _WAITING
        if self._armed_at is None:
            self.status = self._absence
        elif self.status is _UNTRACKED or (self._landing and self._on_floor(now)):
            self.status = _SPENT
        elif self._on_floor(now):
            self._lose(_ENDED_ON_FLOOR)
        else:
            self._lose(RobotStatus(RobotPhase.LOST, f"its link broke ({reason}); check the Wi-Fi"))

    def receive(self, now: float, data: bytes) -> bytes:
        data = self._partial_echo + data
        whole = len(data) - len(data) % ECHO.size
        self._partial_echo = data[whole:]
        if whole:
            (stamp,) = ECHO.unpack_from(data, whole - ECHO.size)
            if 1.0 <= stamp <= self._stamp:  # anything else is no timestamp that we sent
                self._echoed_at = self._opened_at + stamp - 1.0
        return b""

    def receive_telemetry(self, now: float, packet: bytes) -> None:
        self._battery.read(now, packet)
        if self._battery.volts < math.inf:
            self.telemetry = {"battery_v": round(self._battery.volts, 1)}

    def command(self, now: float, command: Command) -> bytes:
        setpoint = self._reckoner.fill_gap(now, command.drone)
        mode, tracked = setpoint.mode, setpoint.pose is not None
        if setpoint.pose is not None:
            self._pose, self._tracked_at = setpoint.pose, now
        if now - self._sent_at > _PAUSE_S:
            self._resumed_at = now
        self._sent_at, self._landing = now, mode is Mode.LAND
        if mode is Mode.OFF or mode is Mode.ESTOP:
            self._shut_down(now, mode is Mode.ESTOP)
        elif self._armed_at is not None:
            self._takeoff |= self._arm and mode is Mode.RUN and now - self._armed_at >= _TAKEOFF_DELAY_S
            self._spent |= self._takeoff
            self._aloft_at = now
            self._watch_flight(now, setpoint)
        elif mode is Mode.RUN and self.status.phase is RobotPhase.READY:
            self._armed_at, self._arm, self.status = now, True, _STARTING
            self._lead = Lead(self._model, self._settings.lead_s, self._settings.lead_z_s)

        # The model must not start on isTracking = 0.
        if not self._connected or not (tracked or self._stamp or self._arm or self._estop):
            return b""
        stamp = now - self._opened_at + 1.0
        self._stamp = stamp if stamp > self._stamp else math.nextafter(self._stamp, math.inf)
        pose = self._pose
        if tracked:
            desired = *self._lead.desired(now, pose, setpoint.target, setpoint.velocity), setpoint.target[3]
        else:  # any error would push it on and on, as its pose no longer changes
            desired = *self._lead.desired(now, pose, pose, _AT_REST), pose[5]
        self._reckoner.sent.append((now, pose, desired, self._lead.integrated[2]))
        measured = pose if self._settings.driver == "qdrone2" else (*pose[:3], pose[5])
        never_seen = self._tracked_at == -math.inf  # the joystick flag keeps it from steering by zeros
        flags = self._arm, self._takeoff, self._estop, never_seen, tracked
        return self._packet.pack(*flags, *measured, *desired, self._stamp)

    def _on_floor(self, now: float) -> bool:
        return self._pose[2] <= GROUND_CHECK_HEIGHT and now - self._tracked_at < _PAUSE_S

    def _shut_down(self, now: float, estop: bool) -> None:
        if not self._on_floor(now):
            self._aloft_at = now
        self._arm &= self._spent and not estop and now - self._aloft_at < _SHUTDOWN_S
        self._armed_at, self._takeoff = None, False
        self._spent |= estop and self._connected
        self._estop |= estop
        self.status = self._readiness(now)

    def _readiness(self, now: float) -> RobotStatus:
        if not self._connected:
            return self._absence
        if self._spent:
            return _SPENT
        if now - self._opened_at < BOOT_S:
            return _BOOTING
        if self._battery.refusal:
            return self._battery.refusal
        if abs(self._pose[5]) > _MOST_YAW:
            return _TURNED
        return _SILENT if now - self._echoed_at > TIMESTAMP_TIMEOUT_S else _READY

    def _watch_flight(self, now: float, setpoint: DroneSetpoint) -> None:
        if self.status is _SPENT or now - self._echoed_at >= _SAME_FLIGHT_S:
            self.status = _SPENT
        elif now - self._echoed_at > TIMESTAMP_TIMEOUT_S:
            self._lose(_UNHEARD)
        elif now - self._tracked_at >= TRACKING_TIMEOUT_S:
            self._lose(_UNTRACKED)
        elif self._pose[2] >= self._model.ceiling:
            self._lose(RobotStatus(RobotPhase.LOST, f"it reached its ceiling of {self._model.ceiling} m"))
        elif self.status.phase is not RobotPhase.LOST:
            if self._battery.alarm:
                self.status = self._battery.alarm
            elif now - self._echoed_at > _STALL_S and now - self._resumed_at > _STALL_S:
                self.status = _STALLED
            elif self.status is not _ACTIVE and (self.status is _STALLED or self._has_climbed(setpoint)):
                self.status = _ACTIVE

    def _has_climbed(self, setpoint: DroneSetpoint) -> bool:
        return self._pose[2] > max(setpoint.target[2] - _CLIMB_TOLERANCE, GROUND_CHECK_HEIGHT)

    def _lose(self, status: RobotStatus) -> None:
        if self.status.phase is not RobotPhase.LOST and self.status is not _SPENT:
            self.status = status


class QDroneInFlight(QDrone):
    """The guardian's codec. It takes the drone on its first connection to be armed, and arms no other."""

    _began_at = math.inf

    def opened(self, now: float) -> None:
        super().opened(now)
        if not self._spent and self._armed_at is None and now - self._began_at < _SAME_FLIGHT_S:
            self._armed_at, self._echoed_at, self._began_at = now, now, -math.inf
            self._arm = self._takeoff = self._spent = True
            self.status = _ACTIVE

    def command(self, now: float, command: Command) -> bytes:
        self._began_at = min(self._began_at, now)
        return super().command(now, command)

    def _readiness(self, now: float) -> RobotStatus:
        return _SPENT


def _not_ready(reason: str) -> RobotStatus:
    return RobotStatus(RobotPhase.NOT_READY, reason)


_READY, _STARTING, _ACTIVE = map(RobotStatus, (RobotPhase.READY, RobotPhase.STARTING, RobotPhase.ACTIVE))
_WAITING = _not_ready("not connected; launch its onboard model with -URI_Host set to this computer")
_BOOTING = _not_ready(f"connected less than {BOOT_S:g} s ago; wait")
_SILENT = _not_ready("it echoes none of our timestamps; check that `driver` names the right QDrone")
_SPENT = _not_ready("its onboard model flies once per launch; relaunch it")
_TURNED = _not_ready("it was turned round after its onboard model was launched; relaunch it")
_ENDED_BLIND = _not_ready("its onboard model ended, as it does when it is not tracked; relaunch it")
_STALLED = RobotStatus(RobotPhase.BLOCKED, "its link stalled; check the Wi-Fi")
_UNHEARD = RobotStatus(
    RobotPhase.LOST, f"it echoed no new timestamp for {TIMESTAMP_TIMEOUT_S} s; check the Wi-Fi"
)
_UNTRACKED = RobotStatus(RobotPhase.LOST, f"it had no pose for {TRACKING_TIMEOUT_S} s, so it sinks by itself")
_ENDED_ON_FLOOR = RobotStatus(
    RobotPhase.LOST,
    "its link broke on the floor; check the Wi-Fi, and its onboard model's console for an error",
)
