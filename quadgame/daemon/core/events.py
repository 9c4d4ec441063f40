"""All that goes into the control core, and all that comes out."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from quadgame.drivers.api import Command
from quadgame.drivers.mocap.message import Frame
from quadgame.games.api import Action, RobotPhase


class Timer(NamedTuple):
    """The core's `wake_at` has come."""


class Plan(NamedTuple):
    side: str
    worker: int
    action: Action
    granted: int  # how often the budget said yes
    seconds: float  # spent in the planner
    diagnostics: bytes | None  # the planner's dict, as msgpack; the daemon never opens it


class WorkerReady(NamedTuple):
    """A planner is loaded and warm. It takes over from the side's present one, if there is any."""

    side: str
    worker: int
    planner: dict[str, Any]  # its entry in the configuration
    seed: int
    models: dict[str, bytes]
    sources: dict[str, str]  # a plugin's code, as a record; never run from a log


class WorkerFailed(NamedTuple):
    side: str
    worker: int
    cause: str


class RobotChanged(NamedTuple):
    side: str
    phase: RobotPhase
    reason: str


class Begin(NamedTuple):
    """Arm: the preflight checks have passed. A game depends on nothing earlier, so a log may start here."""

    frames: Sequence[tuple[float, Frame]]  # the last few, each with its arrival
    past: "HandoverState | None" = None  # from before those frames; older logs have none


class Order(NamedTuple):
    name: str  # pause, resume, stop, estop or reset


class Correction(NamedTuple):
    """The operator changes the score."""

    side: str
    points: int


class Trouble(NamedTuple):
    """The daemon itself has a fault, and must land."""

    cause: str


class HandoverState(NamedTuple):
    """What a core believes of the poses, as plain data for the guardian's core to go on from."""

    clock: Sequence[Any]
    gate: Mapping[str, Sequence[Any]]  # by role
    arena: Mapping[str, Sequence[float]]


class TakeOver(NamedTuple):
    """The guardian's first event: the robots are armed, and must be landed from wherever they are."""

    cause: str
    past: HandoverState


Event = (
    Frame
    | Timer
    | Plan
    | WorkerReady
    | WorkerFailed
    | RobotChanged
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


class Tell(NamedTuple):
    """Have a worker call its planner's `reset` or `save`, or `wake` it for a coming request."""

    worker: int
    hook: str


class Dismiss(NamedTuple):
    """End a worker."""

    side: str
    worker: int
    broken: bool  # kill it and start another; otherwise let it save and go


class Notice(NamedTuple):
    level: str  # info, warning or error
    text: str


class Refusal(NamedTuple):
    """Why an order was not carried out."""

    reasons: list[str]


Output = Command | Ask | Tell | Dismiss | Notice | Refusal
