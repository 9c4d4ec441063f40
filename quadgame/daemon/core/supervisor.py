"""The state machine. Checks raise triggers; this table alone decides what follows."""

from enum import StrEnum, auto

from quadgame.games.api import ARMED, Hazard, Phase


class Trigger(StrEnum):
    ARM = auto()
    SETTLED = auto()  # in position, or down
    PAUSE = auto()
    HOLD = auto()
    RESUME = auto()
    STOP = auto()
    FAULT = auto()
    TAKE_OVER = auto()
    ESTOP = auto()
    RESET = auto()


_TRANSITIONS: dict[Trigger, dict[Phase, Phase]] = {
    Trigger.ARM: {Phase.IDLE: Phase.STARTING, Phase.STOPPED: Phase.STARTING},
    Trigger.SETTLED: {Phase.STARTING: Phase.PLAYING, Phase.LANDING: Phase.STOPPED},
    Trigger.PAUSE: {Phase.PLAYING: Phase.HOLDING, Phase.HOLDING: Phase.HOLDING},
    Trigger.HOLD: {Phase.PLAYING: Phase.HOLDING, Phase.STARTING: Phase.LANDING},  # a start cannot wait
    Trigger.RESUME: {Phase.HOLDING: Phase.PLAYING, Phase.PLAYING: Phase.PLAYING},
    Trigger.STOP: {phase: Phase.LANDING if phase in ARMED else phase for phase in Phase},
    Trigger.FAULT: dict.fromkeys(ARMED, Phase.LANDING),
    Trigger.TAKE_OVER: {Phase.IDLE: Phase.LANDING},
    Trigger.ESTOP: dict.fromkeys(Phase, Phase.FAULT),
    Trigger.RESET: {phase: Phase.IDLE for phase in Phase if phase not in ARMED},
}

CONSEQUENCES = {
    Hazard.TRACKING_LOST: Trigger.FAULT,
    Hazard.NOT_FOLLOWING: Trigger.FAULT,
    Hazard.UNCOMMANDED_DESCENT: Trigger.FAULT,
    Hazard.START_FAILED: Trigger.FAULT,
    Hazard.NEEDS_OPERATOR: Trigger.HOLD,
    Hazard.TIME_UP: Trigger.STOP,
    Hazard.GAME_WON: Trigger.STOP,
}


class Supervisor:
    def __init__(self) -> None:
        self.phase = Phase.IDLE
        self.trigger, self.cause = Trigger.RESET, ""  # of the present phase
        self.fault = ""  # the first, latched until `reset`
        self.estopped = False

    def allows(self, trigger: Trigger) -> bool:
        return self.phase in _TRANSITIONS[trigger]

    def fire(self, trigger: Trigger, cause: str) -> bool:
        """Returns whether the phase changed. Ignores a trigger that the phase does not allow."""
        if not self.allows(trigger):
            return False
        following = _TRANSITIONS[trigger][self.phase]
        if trigger is Trigger.RESET:
            self.fault, self.estopped = "", False
        elif trigger is Trigger.ESTOP or (following is Phase.LANDING and trigger is not Trigger.STOP):
            self.fault = self.fault or cause
            self.estopped |= trigger is Trigger.ESTOP
        if following is Phase.STOPPED and self.fault:
            following = Phase.FAULT
        if following is self.phase:
            if trigger is Trigger.PAUSE:  # the operator takes over a hold that something else began
                self.trigger, self.cause = trigger, cause
            return False
        self.phase, self.trigger = following, trigger
        self.cause = self.fault or cause or (self.cause if following is Phase.STOPPED else "")
        return True
