"""The keys of a `crazyflie` robot, and what the game must know about the drone."""

import contextlib
import re
import socket
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar, Self
from urllib.parse import urlsplit

from pydantic import field_validator

from quadgame.drivers.api import RobotSettings
from quadgame.drivers.crazyflie import crtp
from quadgame.drivers.crazyflie.codec import Crazyflie
from quadgame.drivers.crazyflie.emulator.drone import FAULTS, EmulatedCrazyflie, EmulatorOptions
from quadgame.drivers.crazyflie.flight import BLIND_S
from quadgame.drivers.crazyflie.landing import SILENCE_S
from quadgame.drivers.crazyflie.lead import TAKEOFF_SPEED
from quadgame.drivers.emulation.airframe import Airframe
from quadgame.drivers.emulation.api import Device, FaultEffect
from quadgame.drivers.links.process import ProcessLink
from quadgame.extras import require_extra
from quadgame.games.api import Envelope
from quadgame.games.quad.profile import DroneProfile
from quadgame.settings import Settings

_RADIO_URI = re.compile(r"radio://(\w+)/(\d+)/(250K|1M|2M)(?:/([0-9A-F]{10}))?/?", re.IGNORECASE)
_SIMULATOR_URI = re.compile(r"udp://[\w.-]+:\d{1,5}")
_STOCK_ADDRESS = "E7E7E7E7E7"

_PROFILE = DroneProfile(
    name="Crazyflie",
    command_timeout_s=SILENCE_S,
    size=(0.14, 0.14),  # over the propellers of a Crazyflie 2.1 Brushless, with their guards
    downwash=0.3,
    least_height=0.15,
    speed=1.5,
    # Its tilt follows slowly, and turns with it. Harder reversals, or faster turns, swing it off its course.
    acceleration=0.8,
    climb_acceleration=1.5,
    yaw_rate=1.5,
    lag_s=0.2,
    response_s=0.35,
    climb_response_s=0.2,
    oldest_pose_s=0.06,  # at 0.08 s the stock controller swings without end
    own_estimate=True,
    give_way=(0.85, 0.3),  # leaves its velocity loop 0.4 of its gain, which is stable on poses 0.2 s late
    height_error=0.03,
    hover_drift=0.04,
    least_takeoff_height=0.2,
    takeoff_speed=TAKEOFF_SPEED,
    takeoff_timeout_s=12.0,
    failsafe_s=BLIND_S + 5.0,
    no_climb_remedy="check its battery and its propellers, and whether the poses come late",
    swing_cause="a worn battery",
)


class CrazyflieSettings(RobotSettings):
    uri: str

    games: ClassVar[tuple[str, ...]] = ("quad",)
    faults: ClassVar[Mapping[str, Mapping[str, FaultEffect]]] = {"quad": FAULTS}
    emulator_options: ClassVar[type[Settings]] = EmulatorOptions

    @field_validator("uri")
    @classmethod
    def _spell_out(cls, uri: str) -> str:
        """In the one form that cflib reads rightly: it takes any rate that it does not know for 2M."""
        if (match := _RADIO_URI.fullmatch(uri)) and int(match[2]) <= 125:
            dongle, channel, rate, address = match.groups(_STOCK_ADDRESS)
            return "radio://" + f"{dongle}/{int(channel)}/{rate}/{address}".upper()
        if _SIMULATOR_URI.fullmatch(uri):
            return uri
        raise ValueError(
            f"write it as cfclient shows it, such as radio://0/80/2M/{_STOCK_ADDRESS}: the dongle, "
            "a channel from 0 to 125, the data rate, and an address of ten hexadecimal digits"
        )

    @property
    def profile(self) -> DroneProfile:
        return _PROFILE

    def claims(self) -> dict[str, str]:
        match = _RADIO_URI.fullmatch(self.uri)
        return {"uri": f"address {match[4]} on channel {match[2]}" if match else self.uri}

    def unsafe_settings(self) -> list[str]:
        too_slow = "uri: 250K is too slow for 150 packets a second; set the drone to 2M in cfclient"
        return [too_slow] if "/250K/" in self.uri else []

    def mocked(self, folder: Path, side: str) -> Self:
        # cflib must know the address before the emulator listens there, so it follows from the folder.
        first, second, third, port = zlib.crc32(bytes(folder / side)).to_bytes(4)
        host = f"127.{first % 254 + 1}.{second}.{third % 254 + 1}"
        return self.model_copy(update={"uri": f"udp://{host}:{29000 + port}"})

    def codec(self, envelope: Envelope) -> Crazyflie:
        require_extra("crazyflie", "the driver 'crazyflie'")
        return Crazyflie(self.uri, envelope.speed)

    def standby_codec(self, envelope: Envelope) -> Crazyflie:
        return Crazyflie(self.uri, envelope.speed, in_air=True)

    def link(self) -> "CrazyflieLink":
        return CrazyflieLink("quadgame.drivers.crazyflie.radio:Radio", self.uri, key="cflib")

    def emulator(self, body: Airframe, options: EmulatorOptions) -> EmulatedCrazyflie:
        return EmulatedCrazyflie(body, options)


class CrazyflieLink(ProcessLink):
    """All Crazyflies share one process, since only one can open a dongle."""

    failsafe = "quadgame.drivers.crazyflie.landing:Failsafe"

    def wire(self, device: Device, address: str) -> "SimulatorPort":
        return SimulatorPort(device, address)


class SimulatorPort:
    """Serves an emulated drone as cflib expects of a simulator: one packet to a UDP datagram."""

    def __init__(self, device: Device, uri: str) -> None:
        self._device, self._client = device, None
        self._socket = socket.socket(type=socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
        self._socket.bind((urlsplit(uri).hostname, urlsplit(uri).port))

    def exchange(self, now: float) -> None:
        with contextlib.suppress(BlockingIOError):
            while True:
                packet, self._client = self._socket.recvfrom(32)
                self._device.receive(now, crtp.join([packet] if packet else []))
        for packet in crtp.split(self._device.transmit(now)):
            if self._client:
                self._socket.sendto(packet, self._client)

    def close(self) -> None:
        self._socket.close()
