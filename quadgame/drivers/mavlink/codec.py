"""Flies an ArduCopter or PX4 quadrotor: arms it, takes off, streams poses and targets, and lands it."""

import math
from enum import Enum, auto

from quadgame.drivers.api import Codec, Command, RobotStatus
from quadgame.drivers.mavlink.agreement import STRAYED, Agreement
from quadgame.drivers.mavlink.battery import Battery
from quadgame.drivers.mavlink.channel import mavlink
from quadgame.drivers.mavlink.firmware import ARDUCOPTER, GUIDED, LAND, OFFBOARD, RETURN
from quadgame.drivers.mavlink.preflight import Preflight
from quadgame.drivers.mavlink.vehicle import Vehicle
from quadgame.games.api import DroneSetpoint, Mode, RobotPhase

_STREAM_S = 0.022  # between poses. ArduCopter drops one that follows the last within 20 ms
_UNSEEN_STREAM_S = 0.045  # between targets, while no new pose comes
_ORDERS_S = 0.095  # between pings, and between repeats of a command
_HEARTBEAT_S = 0.45
_ARMING_S = 4.0
_SURE_S = 0.3  # by then a command that has arrived shows in its heartbeat

STALL_S = 0.5  # with no echo: the game ends, while the drone can still be steered
_UNHEARD_S = 1.2  # with no echo: it is on its own
FLARE_HEIGHT = 0.12  # m. From here its own landing takes over, since only that disarms it
_BLIND_LANDING_S = 0.5  # with no pose, over free floor
BLIND_S = 2.5  # with no pose, anywhere. Until then its inertial sensors can take it to free floor
_LIFT_OFF_SPEED = 0.3  # m/s
_MOST_ACCELERATION = 2.5  # m/s^2

_FOLLOWS = (GUIDED, OFFBOARD, "")  # the guardian does not know the mode at first


class Stage(Enum):
    IDLE = auto()
    ARMING = auto()
    TAKING_OFF = auto()
    FOLLOWING = auto()
    ENDING = auto()  # it lands by itself, or its safety pilot has it
    DOWN = auto()  # disarmed, until the game is over


class MavlinkCodec(Codec):
    """It sends only when it is given a command, so that its heartbeats stop if the control loop does."""

    def __init__(self, system: int, battery: Battery, position_error: float, in_flight: bool = False) -> None:
        """`in_flight` is for the guardian, which finds the drone armed and never arms one."""
        self.vehicle = Vehicle(system)
        self.status = RobotStatus(RobotPhase.ACTIVE) if in_flight else _not_ready("not connected")
        self._battery, self._agreement = battery, Agreement(self.vehicle, position_error)
        self._preflight = Preflight(self.vehicle, battery, self._agreement)
        self._may_arm = not in_flight
        self._stage, self._stage_since = Stage.FOLLOWING if in_flight else Stage.IDLE, -math.inf
        self._mode: Mode | None = None
        self._trouble: RobotStatus | None = None  # the first in this flight
        self._link_problem = ""
        self._streamed_at = self._ordered_at = self._beat_at = self._resumed_at = -math.inf
        self._commanded_at = self._seen_at = self._armed_at = -math.inf  # the last is when it was told to arm
        self._velocity: tuple[float, ...] = ()

    def opened(self, now: float) -> None:
        self._link_problem = ""

    def closed(self, now: float, reason: str) -> None:
        self._link_problem = reason

    def receive(self, now: float, data: bytes) -> bytes:
        self.vehicle.receive(now, data)
        return b""

    def command(self, now: float, command: Command) -> bytes:
        setpoint = command.drone
        if now - self._commanded_at > _ORDERS_S:  # the loop stood still, so the link is not to blame
            self._resumed_at = now
        self._commanded_at = now
        if setpoint.measured or self._mode is None:  # the guardian counts from its first command
            self._seen_at = now
        due = now - self._streamed_at >= (_STREAM_S if setpoint.measured else _UNSEEN_STREAM_S)
        if due or setpoint.mode is not self._mode:
            self._agreement.compare(now, setpoint)
            stage = self._next_stage(now, setpoint)
            changed = stage is not self._stage or setpoint.mode is not self._mode
            if stage is not self._stage:
                self._stage, self._stage_since = stage, now
            self._mode = setpoint.mode
            if changed or now - self._ordered_at >= _ORDERS_S:
                self._order(now, setpoint)
                self.status = self._judge(now, setpoint)
                self.telemetry = self.vehicle.telemetry(self._agreement.error.distance)
        if due:
            self._stream(now, setpoint)
        return self.vehicle.flush()

    def _next_stage(self, now: float, setpoint: DroneSetpoint) -> Stage:
        stage, vehicle, mode = self._stage, self.vehicle, setpoint.mode
        over = mode is Mode.OFF or mode is Mode.ESTOP
        if stage is Stage.IDLE:
            self._trouble = None
            return Stage.ARMING if mode is Mode.RUN and self.status.phase is RobotPhase.READY else stage
        if stage is Stage.DOWN:
            return Stage.IDLE if over and self._may_arm else stage
        if stage is Stage.ARMING and mode is Mode.RUN:
            if vehicle.armed:
                return Stage.TAKING_OFF
            if now - self._stage_since < _ARMING_S:
                return stage
            self._fail(self._stall(now) or f"it refused to arm{vehicle.warning(now)}")
            return Stage.ENDING
        if not vehicle.armed and vehicle.state_after > self._armed_at + _SURE_S:
            if stage is not Stage.ENDING and mode is Mode.RUN:
                self._fail(f"it disarmed by itself{vehicle.warning(now)}")
            return Stage.DOWN
        if stage is Stage.ENDING or over or stage is Stage.ARMING:
            return Stage.ENDING
        if vehicle.mode not in _FOLLOWS:
            self._fail(
                self._stall(now)
                or f"a failsafe or its transmitter switched it to {vehicle.mode} mode{vehicle.warning(now)}"
            )
            return Stage.ENDING
        return Stage.ENDING if self._must_land(now, setpoint) else self._flight_stage(setpoint)

    def _must_land(self, now: float, setpoint: DroneSetpoint) -> bool:
        """Whether to hand over to its own landing, which comes straight down and cannot be steered."""
        landing, blind_s = setpoint.mode is Mode.LAND, now - self._seen_at
        if reason := self._agreement.miswiring(now, setpoint):
            self._trouble = RobotStatus(RobotPhase.MISWIRED, reason)
            return True
        if strayed_s := self._agreement.strayed_s(now):
            self._fail(STRAYED)
            return landing or strayed_s > BLIND_S
        if landing and self._stage is Stage.TAKING_OFF:
            return True
        if setpoint.pose is not None:
            return landing and setpoint.pose[2] < FLARE_HEIGHT
        if blind_s < (_BLIND_LANDING_S if landing else BLIND_S):
            return False
        self._fail("it is not tracked, so it lands where it is")
        return True

    def _flight_stage(self, setpoint: DroneSetpoint) -> Stage:
        # PX4 says that it flies while it is still on the floor.
        aloft = setpoint.pose is not None and setpoint.pose[2] > FLARE_HEIGHT
        flying = aloft and self.vehicle.landed_state == mavlink.MAV_LANDED_STATE_IN_AIR
        return Stage.FOLLOWING if flying else self._stage

    def _order(self, now: float, setpoint: DroneSetpoint) -> None:
        """Send what leads from its reported state to the wanted one, again and again until it does."""
        vehicle, stage, self._ordered_at = self.vehicle, self._stage, now
        if setpoint.mode is Mode.ESTOP and (vehicle.armed or stage is Stage.ENDING):
            vehicle.kill()
        elif stage is Stage.IDLE:
            self._preflight.prepare(now, setpoint.pose is not None)
        elif stage is Stage.ARMING and vehicle.firmware:
            if vehicle.mode in _FOLLOWS:
                vehicle.arm()
                vehicle.ask_for_checks()  # PX4's refusal alone gives no reason
                self._armed_at = now
            else:
                vehicle.set_mode(vehicle.firmware.target_mode)
        elif stage is Stage.TAKING_OFF and vehicle.firmware is ARDUCOPTER:
            if vehicle.took_off_at < self._stage_since and setpoint.pose:
                vehicle.take_off(setpoint.target[2] - setpoint.pose[2])
        elif stage is Stage.ENDING:  # in any other mode, its safety pilot has it
            if vehicle.mode in (*_FOLLOWS, RETURN):
                vehicle.land()
            elif vehicle.mode == LAND and vehicle.landed_state == mavlink.MAV_LANDED_STATE_ON_GROUND:
                vehicle.disarm()  # without poses, PX4 would soon believe that it has taken off again
        vehicle.ping(now)
        if stage in (Stage.ARMING, Stage.ENDING) or (stage is Stage.FOLLOWING and not vehicle.mode):
            vehicle.ask_for_heartbeat()
        if now - self._beat_at >= _HEARTBEAT_S:
            self._beat_at = now
            vehicle.send_heartbeat()

    def _stream(self, now: float, setpoint: DroneSetpoint) -> None:
        vehicle, pose, velocity = self.vehicle, setpoint.pose, setpoint.velocity
        elapsed, before = now - self._streamed_at, self._velocity or velocity
        self._streamed_at, self._velocity = now, velocity
        if pose and setpoint.measured:
            vehicle.send_pose(now, (*pose[:2], 0.0, *pose[3:]) if self._preflight.hides_height(now) else pose)
        # PX4 needs targets before it can be armed. On ArduCopter, one would cancel the take-off.
        starting = self._stage in (Stage.ARMING, Stage.TAKING_OFF) and vehicle.firmware is not ARDUCOPTER
        if starting or self._stage is Stage.FOLLOWING:
            # Without the acceleration, both swing a fifth wider than their targets.
            changes = ((velocity[axis] - before[axis]) / max(elapsed, _STREAM_S) for axis in range(3))
            acceleration = [min(max(change, -_MOST_ACCELERATION), _MOST_ACCELERATION) for change in changes]
            if starting and pose and pose[2] < FLARE_HEIGHT:  # or it skids on the floor for seconds
                velocity = (*velocity[:2], _LIFT_OFF_SPEED, velocity[3])
            vehicle.send_target(now, setpoint.target, velocity, acceleration)

    def _judge(self, now: float, setpoint: DroneSetpoint) -> RobotStatus:
        vehicle, stage = self.vehicle, self._stage
        if stage is Stage.DOWN:
            return _not_ready(self._trouble.reason if self._trouble else "it has landed")
        over = setpoint.mode in (Mode.OFF, Mode.ESTOP)
        if over and stage is Stage.ENDING and self._silence(now) <= _UNHEARD_S:
            return RobotStatus(RobotPhase.ACTIVE)  # so that the daemon stays until it has disarmed
        if over or stage is Stage.IDLE:
            objection = self._link_problem and f"its link is down: {self._link_problem}"
            objection = objection or self._preflight.objection(now, setpoint.pose is not None)
            if stage is Stage.IDLE and not objection:
                return RobotStatus(RobotPhase.READY)
            return _not_ready(objection or "it has not said that it is disarmed; wait")
        if self._silence(now) > _UNHEARD_S:
            self._fail(self._stall(now))
        if not self._trouble and (reason := self._battery.alarm(now, vehicle.volts, vehicle.percent)):
            self._trouble = RobotStatus(RobotPhase.LOW_ON_BATTERY, reason)
        if self._trouble:
            return self._trouble
        if reason := self._stall(now):
            return RobotStatus(RobotPhase.BLOCKED, reason)
        starting = stage is Stage.ARMING or stage is Stage.TAKING_OFF
        return RobotStatus(RobotPhase.STARTING if starting else RobotPhase.ACTIVE)

    def _silence(self, now: float) -> float:
        return now - max(self.vehicle.echoed_at, self._resumed_at)

    def _stall(self, now: float) -> str:
        if self._silence(now) <= STALL_S:
            return ""
        if self._link_problem:
            return f"its link broke: {self._link_problem}"
        return "its link stalled; check the Wi-Fi or radio, and its power"

    def _fail(self, reason: str) -> None:
        if not self._trouble or self._trouble.phase is RobotPhase.LOW_ON_BATTERY:
            self._trouble = RobotStatus(RobotPhase.LOST, reason)


def _not_ready(reason: str) -> RobotStatus:
    return RobotStatus(RobotPhase.NOT_READY, reason)
