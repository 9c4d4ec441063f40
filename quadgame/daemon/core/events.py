"""The core's events and outputs. These types are also the log's schema: see docs/log-format.md."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from quadgame.daemon.core.supervisor import Trigger
from quadgame.drivers.api import Command
from quadgame.drivers.mocap.message import Frame
from quadgame.games.api import Action, Phase, RobotPhase


class Timer(NamedTuple):
    """The core's `wake_at` has come."""


class Plan(NamedTuple):
    side: str
    worker: int
    action: Action
    granted: int  # the rounds of work that its budget allowed
    seconds: float  # spent in the planner
    diagnostics: bytes | None  # the planner's dict, as msgpack; the daemon never opens it
    granted_before: int = 0  # the rounds that `after_plan` was allowed after the worker's last plan


class WorkerReady(NamedTuple):
    """A planner is loaded and warm. It takes over from the side's present one, if there is any."""

    side: str
    worker: int
    planner: dict[str, Any]  # its entry in the configuration
    seed: int
    models: dict[str, bytes]
    sources: dict[str, str]  # a plugin's code, as a record; never run from a log
    restart: bool = False  # a copy of the side's present planner, rather than a reload


class WorkerFailed(NamedTuple):
    side: str
    worker: int
    cause: str


class RobotChanged(NamedTuple):
    side: str
    phase: RobotPhase
    reason: str


class Telemetry(NamedTuple):
    """What a robot reports of itself, such as its battery's volts."""

    side: str
    values: dict[str, Any]  # not checked, so that no driver can make a log unreadable


class StepCosts(NamedTuple):
    """What the user's cost function made of one `AskCosts`."""

    asked_at: float
    costs: dict[str, float]  # by side; empty if the function failed
    error: str
    digest: str  # of the function's source files


class HandoverState(NamedTuple):
    """What a core believes of the poses and the score, as plain data for the guardian's core."""

    clock: Sequence[Any]
    gate: Mapping[str, Sequence[Any]]  # by role
    arena: Mapping[str, Sequence[float]]
    score: Mapping[str, Mapping[str, int | float]] = {}  # by side, while armed; a count stays an int


class Begin(NamedTuple):
    """Arm: the preflight checks have passed. A game depends on nothing earlier, so a log may start here."""

    frames: Sequence[tuple[float, Frame]]  # the last few, each with its arrival
    snapshot: HandoverState | None = None  # from before those frames; None in format 1


class Order(NamedTuple):
    name: str  # pause, resume, stop, estop or reset


class Correction(NamedTuple):
    """The operator changes the score."""

    side: str
    points: int


class Trouble(NamedTuple):
    """The daemon itself has a fault, and must land."""

    cause: str


class TakeOver(NamedTuple):
    """The guardian's first event: the robots are armed, and must be landed from wherever they are."""

    cause: str
    snapshot: HandoverState


Event = (
    Frame
    | Timer
    | Plan
    | WorkerReady
    | WorkerFailed
    | RobotChanged
    | Telemetry
    | StepCosts
    | Begin
    | Order
    | Correction
    | Trouble
    | TakeOver
)


class Ask(NamedTuple):
    """Have a worker decide."""

    side: str
    worker: int
    state: list[float]
    executed: Action | None
    dt: float
    until: float  # when its budget ends


class AskCosts(NamedTuple):
    """Have the user's cost function score a step, in its own process."""

    asked_at: float
    states: dict[str, list[float]]  # by side, as its planner would see it


class CallHook(NamedTuple):
    """Have a worker call its planner's `reset` or `save`, or `wake` it for a coming request."""

    worker: int
    hook: str


class Dismiss(NamedTuple):
    """End a worker."""

    side: str
    worker: int
    broken: bool  # kill it and start another; otherwise let it save and go


class Notice(NamedTuple):
    """A sentence for the console. No program should parse it."""

    level: str  # info, warning or error
    text: str


class Refusal(NamedTuple):
    """Why an order was not carried out."""

    reasons: list[str]


class StateChanged(NamedTuple):
    """The supervisor entered a state, or the operator paused a game that was holding already."""

    state: Phase
    trigger: Trigger
    cause: str

    @property
    def notice(self) -> Notice:
        text = f"{self.state}: {self.cause}" if self.cause else str(self.state)
        return Notice("warning" if self.trigger is Trigger.HOLD else "info", text)


class Fault(NamedTuple):
    """A fault was latched. It stands until `reset`."""

    cause: str

    @property
    def notice(self) -> Notice:
        return Notice("error", f"fault: {self.cause}")


class ScoreChanged(NamedTuple):
    side: str
    goals: int  # the new total
    change: int
    corrected: bool  # rather than scored in play


class CostScored(NamedTuple):
    """A step's cost by the user's function. The mean is NaN from the first step that it failed to score."""

    side: str
    cost: float
    mean_cost: float  # of the game so far


class Won(NamedTuple):
    """The game has a winner, and ends."""

    side: str
    cause: str


class Swap(NamedTuple):
    """Another worker plans for this side from now on."""

    side: str
    worker: int
    reloaded: bool  # rather than restarted after a failure or a game


class Rejected(NamedTuple):
    """A pose of this frame was not believed."""

    role: str
    reason: str


class LatePlan(NamedTuple):
    """A decision had no plan of its own in time."""

    side: str


class PlanDropped(NamedTuple):
    """This record's plan came too late to be used."""

    side: str


WorkerCall = Ask | AskCosts | CallHook | Dismiss
Outcome = StateChanged | Fault | ScoreChanged | CostScored | Won | Swap | Rejected | LatePlan | PlanDropped
Output = Command | WorkerCall | Notice | Refusal | Outcome


class Record(NamedTuple):
    time: float
    event: Event
    outputs: list[Output]
    took: float  # s from the event until its commands were written
