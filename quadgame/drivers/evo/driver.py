"""The `evo` robot: JJRobots' Air Hockey Robot EVO, on the UART of its Wi-Fi module.

The firmware has no stop and no watchdog. So it is never sent the real target, only the point at which it
could stop on the mallet's path: when the packets end, for whatever reason, it brakes.
"""

import math
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import Field

from quadgame.drivers.api import Codec, Command, RobotStatus
from quadgame.drivers.emulation.api import FaultEffect, Mallet
from quadgame.drivers.evo.emulator import LOOP_S, RAMP_SPEED, EmulatedEvo
from quadgame.drivers.evo.firmware import (
    LEAST_ACCELERATION,
    LEAST_SPEED,
    MOST_ACCELERATION,
    MOST_SPEED,
    MOVE,
    STEPS_PER_MM,
    SYNC_BYTE,
    TABLE_CENTRE_MM,
    TRAVEL_MM,
)
from quadgame.drivers.gantry.driver import GantrySettings, defends_low_end
from quadgame.drivers.gantry.emulator import GANTRY_FAULTS
from quadgame.drivers.gantry.path import MalletPath, PathPoint
from quadgame.drivers.mount import MM_PER_M, Mount
from quadgame.errors import InputError
from quadgame.games.api import Envelope, Mode, RobotPhase
from quadgame.games.hockey.motion import HBot
from quadgame.settings import NonNegative

BOOT_SILENCE_S = 12.0  # as it starts, it calls its Wi-Fi module with pauses of up to 10.3 s
MAX_STEP_S = 0.03
# The firmware brakes for its target by itself. Slowed with the path, a carriage that lags never catches up.
SLOWING = 3.6  # m/s^2, for the speed in the packets
# Each motor ramps on its own, so a turn swings wide. The target keeps this much travel from the reach's edge.
SWING_S = 0.015
_BRAKE = (0.0, 0.0)
_ACTIVE = RobotStatus(RobotPhase.ACTIVE)
_LISTENING = "listening whether the EVO is still starting, after which it moves by itself: keep clear"
_RESTARTED = "the EVO is starting, and will move by itself: keep clear, and check its power if it was on"


class EvoSettings(GantrySettings):
    rate_hz: float = Field(default=60.0, ge=20, le=60)  # it reads 940 bytes a second, and a packet has 15
    listen_s: NonNegative = BOOT_SILENCE_S  # of silence after the port opens, before it counts as started

    faults: ClassVar = {
        "hockey": GANTRY_FAULTS | {"restart": FaultEffect(ends_play=True, loses_position=True)}
    }

    def mocked(self, folder: Path, side: str) -> Self:
        """The emulator begins already started, so mock mode does not listen first."""
        return super().mocked(folder, side).model_copy(update={"listen_s": 0.0})

    def standby_codec(self, envelope: Envelope) -> Codec:
        return self.model_copy(update={"listen_s": 0.0}).codec(envelope)

    def codec(self, envelope: Envelope) -> Codec:
        mount = self.mount(envelope)
        for name, (low, high), (least, most) in zip("XY", mount.spans(envelope), TRAVEL_MM, strict=True):
            if round(low) < least or round(high) > most:
                raise InputError(
                    f"the mallet's reach needs the EVO's {name} from {low:.0f} to {high:.0f} mm, and it has "
                    f"{least} to {most}: take the rules of `hockey-evo`, or check `origin_mm` and `axes`"
                )
        for name, limits, steps, unit in (
            ("speeds", envelope.speed, MOST_SPEED, "m/s"),
            ("accelerations", envelope.acceleration, 1000 * MOST_ACCELERATION, "m/s^2"),
        ):
            if round(sum(limits) * MM_PER_M * STEPS_PER_MM) > steps:
                raise InputError(
                    f"on a diagonal one EVO motor drives both axes, so the {name} in x and y may add "
                    f"up to {steps / STEPS_PER_MM / MM_PER_M:g} {unit}, not {sum(limits):g}: lower them"
                )
        return EvoCodec(envelope, mount, 1 / self.rate_hz, self.listen_s)

    def controller(self, envelope: Envelope, options: Any) -> HBot:
        step = 1 / (MM_PER_M * STEPS_PER_MM)
        speeds = step * LEAST_SPEED, step * MOST_SPEED
        accelerations = 1000 * step * LEAST_ACCELERATION, 1000 * step * MOST_ACCELERATION
        return HBot(
            1 / self.rate_hz,
            MOVE.size * LOOP_S,
            *speeds,
            *accelerations,
            step * RAMP_SPEED,
            SLOWING,
            SWING_S,
        )

    def emulator(self, body: Mallet, options: Any) -> EmulatedEvo:
        return EmulatedEvo(self.mount(body.envelope), self.baud)

    def mount(self, envelope: Envelope) -> Mount:
        axes = self.axes or (("-y", "x") if defends_low_end(envelope) else ("y", "-x"))
        return Mount(axes, self.origin_mm or TABLE_CENTRE_MM)


class EvoCodec(Codec):
    def __init__(self, envelope: Envelope, mount: Mount, period: float, listen_s: float) -> None:
        self._listen_s = listen_s
        self._envelope, self._mount, self._period = envelope, mount, period
        self._limits = list(zip(envelope.low, envelope.high, strict=True))
        self._speed = 0.0  # m/s of a motor, in the last packet
        self._problem = "the EVO's port is not open yet"
        self._following = False  # the firmware has the mallet on the path
        self._stepped_at = self._due = 0.0
        self.status = RobotStatus(RobotPhase.NOT_READY, self._problem)

    def opened(self, now: float) -> None:
        """The firmware may be in one of the pauses of its start, and only a longer silence rules that out."""
        self._set_problem(_LISTENING if self._listen_s else "")
        if self._listen_s:
            self.wake_at = now + self._listen_s

    def closed(self, now: float, reason: str) -> None:
        self._set_problem(reason)

    def receive(self, now: float, data: bytes) -> bytes:
        """Any bytes mean a restart, since the firmware sends nothing at other times."""
        self._set_problem(_RESTARTED)
        self.wake_at = now + BOOT_SILENCE_S
        return b""

    def poll(self, now: float) -> bytes:
        if now >= self.wake_at:
            self._set_problem("")
        return b""

    def command(self, now: float, command: Command) -> bytes:
        setpoint = command.mallet
        mode, phase = setpoint.mode, self.status.phase
        if mode is Mode.RUN:
            if phase is not RobotPhase.ACTIVE and phase is not RobotPhase.LOST:
                self._start(now, setpoint.pose)
        elif mode is Mode.OFF or (mode is Mode.ESTOP and phase is not RobotPhase.LOST):
            self._disarm()
        if not self._following:
            return b""
        driven = self.status is _ACTIVE and mode is not Mode.HALT
        elapsed, self._stepped_at = now - self._stepped_at, now
        self._path.wait(max(elapsed - MAX_STEP_S, 0.0))
        self._path.order(now, setpoint.target, setpoint.speed if driven else _BRAKE)
        if now < self._due:
            return b""
        self._due = max(self._due + self._period, now + self._period / 2)
        point = self._path.at(now + min(elapsed, MAX_STEP_S))  # when the next command is due
        if self.status is not _ACTIVE:
            self._following = bool(point.velocity_x or point.velocity_y)
        return self._packet(point)

    def _start(self, now: float, pose: tuple[float, ...] | None) -> None:
        """Begin the path where the mocap sees the mallet, since the EVO can neither home nor report."""
        if self._problem:
            self.status = RobotStatus(RobotPhase.LOST, self._problem)
        elif pose is None:
            self.status = RobotStatus(RobotPhase.STARTING)
        else:
            self._path = MalletPath(self._envelope, now, pose)
            self._speed = 0.0
            self.status, self._following, self._stepped_at = _ACTIVE, True, now

    def _packet(self, point: PathPoint) -> bytes:
        """The target is where the path could stop. The firmware's straight line then stays close to it."""
        path_speed = abs(point.velocity_x) + abs(point.velocity_y)
        self._speed, swing = max(path_speed, self._speed - SLOWING * self._period), SWING_S * path_speed
        x, y = (
            min(max(place, low + swing), high - swing) if swing else place
            for place, (low, high) in zip(self._path.resting_place(point), self._limits, strict=True)
        )
        x_mm, y_mm = self._mount.to_machine(x, y)
        speed = min(max(round(self._speed * MM_PER_M * STEPS_PER_MM), LEAST_SPEED), MOST_SPEED)
        if speed >> 8 == SYNC_BYTE:  # the only high byte that can be one
            speed = (SYNC_BYTE << 8) - 1
        return MOVE.pack(b"mm2", max(round(x_mm), 0), max(round(y_mm), 0), speed, MOST_ACCELERATION, 0, 0)

    def _set_problem(self, problem: str) -> None:
        self._problem, self.wake_at, self._following = problem, math.inf, False
        if self.status.phase in (RobotPhase.ACTIVE, RobotPhase.STARTING):
            self.status = RobotStatus(RobotPhase.LOST, problem)
        elif self.status.phase is not RobotPhase.LOST:
            self._disarm()

    def _disarm(self) -> None:
        self.status = RobotStatus(RobotPhase.NOT_READY if self._problem else RobotPhase.READY, self._problem)
