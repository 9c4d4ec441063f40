"""The Crazyflie's driver. It speaks CRTP itself, so a new link process can go on with a flight."""

import math
from collections.abc import Sequence

from quadgame.drivers.api import Codec, Command, RobotStatus
from quadgame.drivers.crazyflie import crtp
from quadgame.drivers.crazyflie.flight import Flight
from quadgame.drivers.crazyflie.onboard import Flags, Onboard
from quadgame.drivers.crazyflie.pace import Pace
from quadgame.drivers.crazyflie.poses import PoseFeed
from quadgame.drivers.crazyflie.readiness import Readiness
from quadgame.games.api import Mode, RobotPhase

_REPEAT_HZ, _REPEAT_S = 25, 2.0  # of an order to stop, which has no reply
_TELEMETRY_EVERY_S = 0.5
_READY = RobotStatus(RobotPhase.READY)


class Crazyflie(Codec):
    def __init__(self, uri: str, speeds: Sequence[float], in_air: bool = False) -> None:
        """With `in_air`, for the guardian, it takes the drone to be flying, and never arms one."""
        self._onboard = Onboard()
        self._poses = PoseFeed(self._onboard)
        self._uri, self._speeds = uri, speeds
        self._standby = self._taking_over = in_air
        self._readiness: Readiness | None = None
        self._flight: Flight | None = None
        self._link_fault = "its link process is starting; wait"
        self._stopped_at = self._telemetry_at = -math.inf
        self._estopped = False
        self._stop_orders: Sequence[bytes] = ()
        self._stop_pace = Pace(_REPEAT_HZ)
        self.status = RobotStatus(RobotPhase.NOT_READY, self._link_fault)

    def opened(self, now: float) -> None:
        self._link_fault = ""

    def closed(self, now: float, reason: str) -> None:
        self._link_fault = reason

    def receive(self, now: float, data: bytes) -> bytes:
        for packet in crtp.split(data):
            if packet.startswith(crtp.LOG_DATA):
                if self._onboard.take_report(now, packet):
                    self._poses.compare(now)
                if now >= self._telemetry_at:
                    self.telemetry, self._telemetry_at = self._telemetry(), now + _TELEMETRY_EVERY_S
            elif self._flight:
                self._flight.take(packet)
            if self._readiness:
                self._readiness.take(now, packet)
        return b""

    def command(self, now: float, command: Command) -> bytes:
        setpoint = command.drone
        packets, mode = [], setpoint.mode
        if setpoint.pose and setpoint.measured:
            packets = self._poses.packets(now, setpoint.pose, flying=self._flight is not None)
        if mode is Mode.ESTOP:
            if not self._estopped:
                self._stop(now, crtp.EMERGENCY_STOP)
        elif mode is Mode.OFF:
            if self._flight and not self._flight.landing_by_itself(now):
                self._stop(now, self._end_of_flight())
        elif not self._flight and (self._taking_over or (mode is Mode.RUN and self.status is _READY)):
            self._flight = Flight(now, self._onboard, self._poses, in_air=self._taking_over)
            self._readiness = None  # each flight is prepared afresh
        self._taking_over, self._estopped = False, mode is Mode.ESTOP

        if self._flight:
            packets += self._flight.packets(now, setpoint)
            self.status = self._flight.status
        else:
            packets += self._on_floor(now)
        return crtp.join(packets)

    def _telemetry(self) -> dict[str, float | str]:
        onboard, error = self._onboard, self._poses.error
        values: dict[str, float | str] = {"onboard": onboard.state}
        if onboard.release:
            values["firmware"] = onboard.release
        if onboard.volts is not None:
            values["battery_v"] = round(onboard.volts, 2)
        if math.isfinite(error.distance + error.heading):
            values["estimate_error_m"] = round(error.distance, 2)
            values["heading_error_deg"] = round(math.degrees(error.heading))
        return values

    def _end_of_flight(self) -> list[bytes]:
        """Once the stream has ended, its own planner feeds the watchdog, so that it does not lock."""
        orders = [crtp.MOTORS_OFF, crtp.END_OF_STREAM]
        if Flags.SELF_ARMING not in self._onboard.flags:
            orders.append(crtp.arm(False, self._onboard.protocol))
        return orders

    def _stop(self, now: float, orders: Sequence[bytes]) -> None:
        self._flight, self._stop_orders, self._stopped_at = None, orders, now
        self._stop_pace = Pace(_REPEAT_HZ)

    def _on_floor(self, now: float) -> list[bytes]:
        packets, refusal = [], "its motors ran a moment ago; wait"
        if now - self._stopped_at < _REPEAT_S:
            packets = list(self._stop_orders) if self._stop_pace.allows(now) else []
        elif not self._standby:
            self._readiness = self._readiness or Readiness(
                now, self._onboard, self._poses.error, self._speeds, self._uri
            )
            packets = self._readiness.packets(now, self._poses.latest(now))
            refusal = self._link_fault or self._readiness.refusal(now)
        self.status = RobotStatus(RobotPhase.NOT_READY, refusal) if refusal else _READY
        return packets
