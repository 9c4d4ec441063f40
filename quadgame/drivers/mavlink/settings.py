"""The keys of the `mavlink` robot. pymavlink is imported only when a codec or an emulator is built."""

from pathlib import Path
from typing import Annotated, ClassVar, Self

from pydantic import Field, field_validator, model_validator

from quadgame.drivers.api import Codec, RobotSettings
from quadgame.drivers.emulation.airframe import Airframe
from quadgame.drivers.emulation.api import DRONE_FAULTS, Device, FaultEffect
from quadgame.drivers.links.api import Link
from quadgame.drivers.links.serial_port import SerialLink
from quadgame.drivers.links.tcp import split_address
from quadgame.drivers.mavlink.battery import Battery
from quadgame.drivers.mavlink.tcp_link import TcpClientLink
from quadgame.drivers.mavlink.udp_link import UdpLink, split_peer
from quadgame.games.api import Envelope
from quadgame.games.quad.profile import DroneProfile
from quadgame.settings import Positive, Settings

_LEAST_BAUD = 115_200  # poses and targets take up to 6 kB/s

SystemId = Annotated[int, Field(ge=1, le=239)]


class EmulatorOptions(Settings):
    px4: tuple[SystemId, ...] = (2,)  # the systems that run PX4. The others run ArduCopter
    parameters: dict[str, float] = {}  # noqa: RUF012  in place of safe ones, where a firmware has the name


class MavlinkSettings(RobotSettings):
    listen: str | None = None  # UDP: this computer's address and port
    peer: str | None = None  # UDP: the drone's address, with a port if it waits to be spoken to
    connect: str | None = None  # TCP
    port: str | None = None  # serial
    baud: int = 921_600
    system_id: SystemId = 1

    size: tuple[Positive, Positive]  # m, length and width over the propellers' tips
    position_error: Positive = 0.25  # m that it strays from its target, sideways ...
    height_error: Positive = 0.15  # ... and in height
    cells: Annotated[int, Field(ge=1, le=14)]
    land_cell_volts: Annotated[float, Field(ge=2.8, le=3.9)] = 3.5

    games = ("quad",)
    emulator_options = EmulatorOptions
    faults: ClassVar = {
        "quad": DRONE_FAULTS
        | {
            "link_noisy": FaultEffect(),
            "uplink_lost": FaultEffect(silences=True),
            "downlink_lost": FaultEffect(),
            "estimate_drifts": FaultEffect(ending="its estimate drifted"),
            "safety_pilot": FaultEffect(ends_play=True, ending="its safety pilot"),
            "restart": FaultEffect(ends_play=True, ending="it restarted"),
            "arming_refused": FaultEffect(),
        }
    }

    @field_validator("listen", "connect")
    @classmethod
    def _address(cls, address: str | None) -> str | None:
        if address is not None:
            split_address(address)
        return address

    @field_validator("peer")
    @classmethod
    def _peer(cls, peer: str | None) -> str | None:
        if peer is not None:
            split_peer(peer)
        return peer

    @model_validator(mode="after")
    def _one_link(self) -> Self:
        ways = [way for way in (self.listen, self.connect, self.port) if way]
        if len(ways) != 1 or bool(self.listen) != bool(self.peer):
            raise ValueError(
                "give one link: `listen` and `peer` for UDP, `connect` for TCP, or a serial `port`"
            )
        return self

    @property
    def profile(self) -> DroneProfile:
        return DroneProfile(
            name="MAVLink drone",
            size=self.size,
            command_timeout_s=0.5,  # the least that PX4's COM_OF_LOSS_T may be
            least_height=0.3,
            speed=2.0,
            # ArduCopter limits its jerk too, so it overshoots harder reversals.
            acceleration=1.0,
            climb_acceleration=0.5,
            slow_speed=0.0,
            climb_speed=1.5,  # the stock limit of descent in both autopilots
            yaw_rate=1.0,  # ArduCopter turns at 60 degrees a second at most
            lag_s=0.2,
            lurch_s=0.6,  # it flies on at its last velocity until its targets time out
            own_estimate=True,
            give_way=(0.5, 0.0),
            position_error=self.position_error,
            height_error=self.height_error,
            hover_drift=0.1,
            least_takeoff_height=0.3 + self.height_error,
            takeoff_speed=1.2,
            takes_off_in_turn=True,
            landing_speed=0.3,
            settle_s=2.5,  # it takes 2 s to notice that it has landed
            failsafe_s=15.0,
        )

    def claims(self) -> dict[str, str]:
        if self.listen:
            port = split_address(self.listen)[1]
            return {"listen": f"UDP port {port}"} if port else {}
        return {"connect": f"TCP server {self.connect}"} if self.connect else {"port": f"port {self.port}"}

    def unsafe_settings(self) -> list[str]:
        if self.port and self.baud < _LEAST_BAUD:
            return [f"baud: must be at least {_LEAST_BAUD}, or its poses and targets would queue up"]
        return []

    def mocked(self, folder: Path, side: str) -> Self:
        if self.port:
            return self.model_copy(update={"port": str(folder / side)})
        return self.model_copy(update={"listen": "127.0.0.1:0", "peer": "127.0.0.1", "connect": None})

    def link(self) -> Link:
        if self.listen and self.peer:
            return UdpLink(self.listen, self.peer)
        return TcpClientLink(self.connect) if self.connect else SerialLink(str(self.port), self.baud)

    def codec(self, envelope: Envelope, in_flight: bool = False) -> Codec:
        from quadgame.drivers.mavlink.codec import MavlinkCodec

        battery = Battery(self.cells, self.land_cell_volts)
        return MavlinkCodec(self.system_id, battery, self.position_error, in_flight)

    def standby_codec(self, envelope: Envelope) -> Codec:
        return self.codec(envelope, in_flight=True)

    def emulator(self, body: Airframe, options: EmulatorOptions) -> Device:
        from quadgame.drivers.mavlink.emulator.arducopter import EmulatedArduCopter
        from quadgame.drivers.mavlink.emulator.px4 import EmulatedPx4

        firmware = EmulatedPx4 if self.system_id in options.px4 else EmulatedArduCopter
        drone = firmware(body, self.system_id, self.cells)
        for name in options.parameters.keys() & drone.parameters.keys():
            drone.parameters[name] = options.parameters[name]
        return drone
