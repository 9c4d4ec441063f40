"""What the daemon needs from a game. It sees every game through these types alone."""

import math
import pkgutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum, auto
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from quadgame.errors import InputError
from quadgame.settings import Settings

SIDES = ("blue", "red")

Array = NDArray[np.float64]
Action = int | tuple[float, ...]
Pose = Sequence[float]  # x, y, z in metres, then qx, qy, qz, qw where the body has an attitude


class Phase(StrEnum):
    """The supervisor's state."""

    IDLE = auto()
    STARTING = auto()  # taking off, or homing
    PLAYING = auto()
    HOLDING = auto()
    LANDING = auto()  # or parking
    STOPPED = auto()
    FAULT = auto()


ARMED = frozenset({Phase.STARTING, Phase.PLAYING, Phase.HOLDING, Phase.LANDING})


class Mode(StrEnum):
    """What a robot is told to do."""

    OFF = auto()  # disarmed: nothing may move
    RUN = auto()  # take off or home if need be, then follow the target
    HALT = auto()  # stay armed, and stop on the spot
    LAND = auto()  # come down over the target
    ESTOP = auto()


class RobotPhase(StrEnum):
    """What a driver knows of its robot."""

    NOT_READY = auto()  # cannot be armed
    READY = auto()  # can be armed
    STARTING = auto()  # armed, but not following targets yet
    ACTIVE = auto()
    LOW_ON_BATTERY = auto()  # still follows targets, but must land now
    BLOCKED = auto()  # stopped by its own guard; the game holds until `resume`
    LOST = auto()  # out of our control for the rest of this game
    MISWIRED = auto()  # lost, since the poses that it is sent are turned, or are another robot's


class Hazard(StrEnum):
    """What a game can notice. The supervisor's table gives each its consequence."""

    TRACKING_LOST = auto()
    NOT_FOLLOWING = auto()
    UNCOMMANDED_DESCENT = auto()
    START_FAILED = auto()
    NEEDS_OPERATOR = auto()  # a person may reach in: hold until `resume`
    TIME_UP = auto()
    GAME_WON = auto()


class Alarm(NamedTuple):
    hazard: Hazard
    cause: str
    role: str = ""  # the winner, or the body whose tracking is lost; the core adds why, and the remedy


class DroneSetpoint(NamedTuple):
    """What a drone must do in this tick, after the shield. It holds Python floats, in the mocap's frame."""

    mode: Mode
    target: tuple[float, ...]  # x, y, z, yaw
    velocity: tuple[float, ...]  # of the target
    pose: tuple[float, ...] | None  # x, y, z, roll, pitch, yaw; None if it is not tracked
    shielded: bool = False  # the shield changed what was asked for
    measured: bool = False  # `pose` is new. Otherwise it is repeated or predicted, and no filter may fuse it


class MalletSetpoint(NamedTuple):
    """What a table robot must do in this tick, after the shield."""

    mode: Mode
    target: tuple[float, ...]  # x, y
    speed: tuple[float, ...]  # the limit on each axis
    pose: tuple[float, ...] | None  # x, y as measured; None if it is not tracked
    shielded: bool = False


@dataclass(frozen=True, kw_only=True)
class Profile:
    """What a driver states about its robot. A game may ask for more, in a subclass."""

    name: str  # for messages
    needs_poses: bool = True  # False if it knows its own position without the mocap
    command_timeout_s: float = math.inf  # it gives up after so long without a command
    checks_limits: bool = False  # its driver reads the machine's limits, so `calibrate` fits only its lag


class Envelope(NamedTuple):
    """Where and how fast a robot may be sent, per axis, for drivers to check their machine against."""

    low: tuple[float, ...]
    high: tuple[float, ...]
    speed: tuple[float, ...]
    acceleration: tuple[float, ...]


class DroneEnvelope(Envelope):
    """The envelope of a robot that is sent `DroneSetpoint`s."""


class Body(NamedTuple):
    """What a believable pose of a tracked body looks like."""

    max_speed: float  # m/s; a faster jump is not seen
    max_turn_rate: float | None = None  # rad/s; None where the game reads no attitude


class Rules(Settings):
    """A game's parameters."""

    def seen_by(self, side: str) -> Self:
        """The rules as a planner gets them: those of a game in which it plays blue."""
        raise NotImplementedError

    def envelope(self, side: str) -> Envelope:
        raise NotImplementedError

    def unsafe_settings(self, profiles: Mapping[str, Profile]) -> list[str]:
        """What a simulation may use, but the robots with these profiles, by side, may not."""
        return []

    def advice(self) -> list[str]:
        """What `check` warns of, each as "key: why, and what to do"."""
        return []

    def exceeded_limits(self, profiles: Mapping[str, Profile]) -> list[str]:
        """What asks more of these robots than they can do."""
        return []

    def fitted_to(self, profiles: Mapping[str, Profile]) -> Self:
        """The rules with the defaults that suit these robots. What the user wrote stays."""
        return self

    def body(self, role: str, usual: Body) -> Body:
        """What the pose gate may believe of a body under these rules."""
        return usual

    def own_cost(self) -> str | None:
        """The name of a user's function that scores each step. The game's `find_cost` loads it."""
        return None


@dataclass(frozen=True)
class Lineup:
    """Who takes part."""

    driven: tuple[str, ...]  # sides with a planner and a robot
    tracked: tuple[str, ...]  # sides with a body in the mocap, driven or not
    profiles: Mapping[str, Profile]  # of the driven sides
    real: bool  # False in mock mode and in simulation


class Arena(Protocol):
    """One game on robots: estimator, shield, fallback and score. It reads no clock and opens nothing.

    Times are seconds on the daemon's clock. On every tick the core calls `see`, `alarms`, `settled` and,
    while playing, `plan_due`; then for each driven side `executed`, `state` and `choose` if its plan is due,
    and `setpoint` in any case. Equal calls give equal results, bit for bit.
    """

    def see(self, now: float, captured: float, poses: Mapping[str, Pose]) -> None:
        """Take the believable poses by role ("blue", "red", "puck"). Empty when frames have stopped."""

    def snapshot(self) -> Mapping[str, Sequence[float]]:
        """What the guardian's arena cannot learn from its first poses. Called 60 times a second."""

    def restore(self, snapshot: Mapping[str, Sequence[float]]) -> None:
        """Go on from another arena's `snapshot`, before any pose is seen."""

    def carry_over(self, snapshot: Mapping[str, Sequence[float]]) -> None:
        """Take what must outlast `arm` from the `snapshot` of the arena before, which may be empty."""

    def robot_changed(self, now: float, side: str, phase: RobotPhase) -> None: ...

    def refusals(self, now: float) -> list[str]:
        """Why arming would be unsafe, each reason with its remedy."""

    def enter(self, now: float, phase: Phase) -> None:
        """The supervisor changed state. Each game has a new arena, which sees a few frames and then STARTING.

        The guardian's arena goes from IDLE straight to LANDING, from wherever the daemon left the robots.
        """

    def alarms(self, now: float) -> Sequence[Alarm]:
        """All that is wrong now. Called only while armed; `resume` is refused while there is any."""

    def settled(self, now: float) -> bool:
        """While STARTING: everyone is in position. While LANDING: everyone is down or parked."""

    def airborne(self) -> list[str]:
        """The sides that a landing gave up waiting for, and that may still be flying."""

    def plan_due(self, now: float) -> bool:
        """Whether this tick begins a step of the game, and so a plan of each side that has no `rate_hz`."""

    def state(self, side: str) -> Array:
        """The planner's view. The next `see` may change the array."""

    def executed(self, side: str) -> Action:
        """What really went out since the last call, in the planner's terms."""

    def choose(self, side: str, action: Action | None) -> None:
        """Set the action that stands until the next call. None is the fallback."""

    def setpoint(self, now: float, side: str) -> DroneSetpoint | MalletSetpoint:
        """The orders for this tick, in every phase. The core itself turns the mode into ESTOP."""

    def correct(self, now: float, side: str, points: int) -> str:
        """Add to a side's score. Returns why not, if it cannot be done."""

    def score(self) -> dict[str, dict[str, float]]:
        """Figures by side, for `status` and the summary."""


class Trainer(NamedTuple):
    """One kind of `quadgame train`.

    Its module has `add_arguments(parser)`, and `train(config, arguments)`, which writes `arguments.out`
    and returns a summary of plain values.
    """

    module: str
    learns: str  # for the command's help


@dataclass(frozen=True)
class Game:
    """All that the daemon and the lab know of a game.

    Parts that are slow to import are given as references ("module" or "module:Name"), and are loaded
    only when `part` is called. The game's own module imports no numba, so that `check` stays quick.
    """

    name: str
    rules: type[Rules]
    deadline_ms: float
    waits_for_plan: bool  # a frame is answered with its own plan, rather than forwarded at once
    bodies: Mapping[str, Body]  # by role; a role that is no side is also the body's name
    optional_sides: tuple[str, ...]
    check_action: Callable[[object], Action]  # plain Python numbers, or ValueError
    example_state: Callable[[Any], Array]  # from the rules; warms planners up
    arena: str  # an `Arena` class, built with (rules, lineup)
    planners: Mapping[str, str] = field(default_factory=dict)  # the built-in ones, by name
    stops_in_place: bool = False  # its robots can stay anywhere, so `pause` also ends a start or a parking
    robots_of: str = ""  # another game, whose robots can play this one too
    signals: tuple[str, ...] = ()  # names in a frame that are no bodies; `see` gets each with an empty pose
    action_names: tuple[str, ...] = ()  # where actions are ints
    target_columns: tuple[str, ...] = ("_x", "_y")  # how the names of a target's columns end in `read_log`
    action_columns: tuple[str, ...] = ("_x", "_y")  # and those of an action's
    # The rest is optional. A command that needs a missing part says so.
    world: str = ""  # the `WorldSettings` class of mock mode
    columns: str = ""  # a class built with the configuration; called with a log's columns, it returns more
    find_cost: str = ""  # with `Rules.own_cost`: from (rules, folder) to a function from states to costs
    match: str = ""  # a module with `report(match)`
    match_games: int = 10  # how many `match` plays by default
    match_flags: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # argparse's keywords, by flag
    compare: str = ""  # a module with FIGURES, COMPARED, CURVE, `figures`, `is_won`, `estimates` and `draw`
    trials: str = ""  # a module with `START_KEY`, `draw_start(rules, rng)` and `too_long(rules, seconds)`
    calibrate: str = ""  # a function of (session, findings, puck_radius); see lab/calibrate/fit.py
    environment: str = ""  # a Gymnasium environment's class
    picture: str = ""  # a class that draws the field in videos; see lab/video/picture.py
    vector_environment: str = ""  # and that of `gymnasium.make_vec`
    viewer_script: Path | None = None  # JavaScript that defines `GAME`, which draws the field
    trainers: Mapping[str, Trainer] = field(default_factory=dict)  # by kind

    def part(
        self,
        name: Literal[
            "arena", "world", "columns", "find_cost", "match", "compare", "trials", "calibrate", "picture"
        ],
    ) -> Any:
        if not (reference := getattr(self, name)):
            raise InputError(f"the game {self.name} has no `{name}`, which this needs; add it to its Game")
        return pkgutil.resolve_name(reference)
