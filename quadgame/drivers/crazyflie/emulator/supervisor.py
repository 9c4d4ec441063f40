"""The firmware's states, arming and watchdogs (supervisor.c, supervisor_state_machine.c)."""

import math
from enum import Enum, auto

PERIOD_S = 0.04

_LEVEL_OUT_S, _SHUTDOWN_S = 0.5, 2.0  # after the last setpoint
_KEEP_ALIVE_S = 1.0
_STILL_FLYING_S = 2.0  # after the last thrust
_PREFLIGHT_S, _LANDED_S = 30.0, 3.0  # until it disarms
_SPIN_UP_S = 0.5  # of brushless motors; the firmware allows them 2 s


class State(Enum):
    CHECKS_NOT_PASSED = auto()
    CHECKS_PASSED = auto()
    ARMING = auto()
    READY_TO_FLY = auto()
    FLYING = auto()
    LEVEL_OUT = auto()
    LANDED = auto()
    CRASHED = auto()
    LOCKED = auto()


_FLYING = (State.FLYING, State.LEVEL_OUT)
_CAN_FLY = (*_FLYING, State.READY_TO_FLY, State.LANDED)


class Supervisor:
    def __init__(self, self_arming: bool) -> None:
        self.state = State.CHECKS_NOT_PASSED
        self.armed = self.can_fly = self.tumbled = self.stop_requested = False
        self.kept_alive_at = math.inf  # once a client sends a keep-alive, it must go on
        self.thrust_at = -math.inf
        self._self_arming = self_arming
        self._crashed = False
        self._since = 0.0

    @property
    def info(self) -> int:
        """The log variable `supervisor.info`."""
        state = self.state
        bits = (
            *(state is State.CHECKS_PASSED, self.armed, self._self_arming, self.can_fly),
            *(state in _FLYING, self.tumbled, state is State.LOCKED, self._crashed),
        )
        return sum(bit << place for place, bit in enumerate(bits))

    def request_arming(self, arm: bool) -> bool:
        if arm and not self.armed and self.state is not State.CHECKS_PASSED:
            return False
        self.armed = arm
        return True

    def request_recovery(self) -> bool:
        self._crashed &= self.tumbled
        return not self._crashed

    def update(self, now: float, setpoint_age: float) -> None:
        state = self._next_state(now, setpoint_age)
        if state is not self.state:
            self.state, self._since, self.can_fly = state, now, state in _CAN_FLY
            self._crashed |= state is State.CRASHED
            self.armed &= self.can_fly or state is State.ARMING
            self.armed |= self._self_arming and state is State.CHECKS_PASSED

    def _next_state(self, now: float, setpoint_age: float) -> State:
        state, elapsed = self.state, now - self._since
        thrusting = now - self.thrust_at < _STILL_FLYING_S
        stop = self.stop_requested or now - self.kept_alive_at > _KEEP_ALIVE_S
        if (stop and state is not State.LANDED) or (state in _FLYING and setpoint_age > _SHUTDOWN_S):
            return State.LOCKED
        match state:
            case State.FLYING if self.tumbled:
                return State.CRASHED
            case State.LEVEL_OUT if self.tumbled:
                return State.LOCKED
            case State.CHECKS_PASSED | State.ARMING | State.READY_TO_FLY if self.tumbled:
                return State.CHECKS_NOT_PASSED
            case State.ARMING | State.READY_TO_FLY | State.FLYING | State.LANDED if not self.armed:
                return State.CHECKS_NOT_PASSED
            case State.CHECKS_NOT_PASSED if not self.tumbled:
                return State.CHECKS_PASSED
            case State.CHECKS_PASSED if self.armed:
                return State.ARMING
            case State.ARMING if self._self_arming or elapsed > _SPIN_UP_S:
                return State.READY_TO_FLY
            case State.READY_TO_FLY if elapsed > _PREFLIGHT_S:
                return State.CHECKS_NOT_PASSED
            case State.LANDED if elapsed > _LANDED_S:
                return State.CHECKS_NOT_PASSED
            case State.READY_TO_FLY | State.LANDED if thrusting:
                return State.FLYING
            case State.FLYING | State.LEVEL_OUT if setpoint_age > _LEVEL_OUT_S:
                return State.LEVEL_OUT
            case State.LEVEL_OUT:
                return State.FLYING
            case State.FLYING if not thrusting:
                return State.LANDED
            case State.CRASHED if not self._crashed and not self.tumbled:
                return State.CHECKS_NOT_PASSED
        return state
