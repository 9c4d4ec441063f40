"""A simulated game as the daemon would play it: table, noise, tracker, shield and gantries, in one record.

Kernels call `act` for each side and then `step`; an array of SIMULATION records is a batch of games.
Python uses `Simulation`.
"""

import math
from collections.abc import Collection, Mapping

import numpy as np

from quadgame.compiled import kernel
from quadgame.games.api import SIDES, Array
from quadgame.games.hockey.layout import BLUE, RED, SPEED_X, SPEED_Y, STATE_SIZE, TURN, X, Y
from quadgame.games.hockey.movers.carriage import CARRIAGE, Machine, move_carriage, new_carriage
from quadgame.games.hockey.movers.person import PERSON, move_person, new_person
from quadgame.games.hockey.physics import in_goal, seen_from
from quadgame.games.hockey.records import Record, boxed, load, new_record
from quadgame.games.hockey.rules import HockeyRules
from quadgame.games.hockey.shield import FULL_SPEED, SHIELD, protect, rest
from quadgame.games.hockey.table import PLACED, TABLE, advance, measure, new_table, send_order
from quadgame.games.hockey.tracker import PUCK_ROW, TRACKER, new_tracker, track, write_state

IDEAL, GANTRY, HUMAN = range(3)  # what moves a mallet; an ideal robot follows its orders after the lag

_MOVER_STEP = 0.0026  # s at most, through which a gantry or a hand moves steadily

SIMULATION = np.dtype(
    [
        ("table", TABLE),  # the truth, with the true physics
        ("tracker", TRACKER),  # with the physics of the rules
        ("shields", SHIELD, 2),  # `shields[side].order` is what last went out
        ("states", "f8", (2, STATE_SIZE)),  # what each side's planner sees
        ("movers", "i8", 2),
        ("carriages", CARRIAGE, 2),
        ("people", PERSON, 2),
    ]
)


def new_simulation(
    rules: HockeyRules,
    seed: int | list[int],
    truth: HockeyRules | None = None,
    sides: Collection[str] = SIDES,
    tracked: Collection[str] | None = None,
    machines: Mapping[str, Machine] | None = None,
    people: Collection[str] = (),
) -> Record:
    """`truth` is the real table where it differs from the rules. `sides` have a mallet on it.

    A side with one of the `machines` moves as that gantry does. The sides in `people` play by themselves.
    """
    simulation = new_record(
        SIMULATION,
        table=new_table(truth or rules, seed, sides),
        tracker=new_tracker(rules, sides if tracked is None else tracked),
    )
    for index, side in enumerate(SIDES):
        if side in people:
            simulation["movers"][index] = HUMAN
            own_seed = [int(simulation["table"]["seed"]), index]
            simulation["people"][index] = new_person(truth or rules, own_seed)
        elif machines and side in machines and side in sides:
            simulation["movers"][index] = GANTRY
            simulation["carriages"][index] = new_carriage(machines[side], (truth or rules).home)
    _begin(boxed(simulation))
    return simulation


@kernel
def _track_frame(simulation: Record) -> None:
    table, tracker = simulation.table, simulation.tracker
    for side in (BLUE, RED):
        mallet = table.mallets[side]
        tracker.measured[side, X], tracker.measured[side, Y] = measure(table, mallet[X], mallet[Y])
    x, y = measure(table, table.puck[X], table.puck[Y])
    tracker.measured[PUCK_ROW, X] = math.nan if in_goal(table.physics, load(table.puck)) else x
    tracker.measured[PUCK_ROW, Y] = y
    track(tracker, table.time)
    for side in (BLUE, RED):
        write_state(tracker, side, simulation.states[side])


@kernel
def _begin(box: Record) -> None:
    simulation = box[0]
    for side in (BLUE, RED):
        rest(simulation.shields[side], 0.0, seen_from(side, load(simulation.table.mallets[side])))
    _track_frame(simulation)


@kernel
def act(simulation: Record, side: int, x: float, y: float, speed_x: float, speed_y: float) -> bool:
    """Sends a planner's action, in its own coordinates. Says whether the shield changed it."""
    shield, table, turn = simulation.shields[side], simulation.table, TURN[side]
    shielded = protect(shield, simulation.tracker.physics, table.time, x, y, speed_x, speed_y, FULL_SPEED)
    order = shield.order
    if simulation.movers[side] == IDEAL:
        send_order(table, side, turn * order[X], turn * order[Y], order[SPEED_X], order[SPEED_Y])
    return shielded


@kernel
def _move_mallets(simulation: Record, dt: float) -> None:
    table = simulation.table
    for side in (BLUE, RED):
        if simulation.movers[side] == GANTRY:
            shield = simulation.shields[side]
            x, y = move_carriage(simulation.carriages[side], table.physics, shield, table.time, dt)
        elif simulation.movers[side] == HUMAN:
            x, y = move_person(simulation.people[side], table, side, dt)
        else:
            continue
        table.control[side] = PLACED
        table.orders[side, X], table.orders[side, Y] = TURN[side] * x, TURN[side] * y


@kernel
def step(simulation: Record, serving: bool) -> None:
    """Advances the table by one frame, and tracks it."""
    table, frame = simulation.table, simulation.table.physics.frame
    ideal = simulation.movers[BLUE] == IDEAL and simulation.movers[RED] == IDEAL
    parts = 1 if ideal else math.ceil(frame / _MOVER_STEP)
    for _ in range(parts):
        _move_mallets(simulation, frame / parts)
        advance(table, frame / parts, serving)
    _track_frame(simulation)


@kernel
def _act(box: Record, side: int, x: float, y: float, speed_x: float, speed_y: float) -> bool:
    return act(box[0], side, x, y, speed_x, speed_y)


@kernel
def _step(box: Record, serving: bool) -> None:
    step(box[0], serving)


class Simulation:
    """Sides are BLUE and RED here, not names. The arguments are those of `new_simulation`."""

    def __init__(
        self,
        rules: HockeyRules,
        seed: int | list[int],
        truth: HockeyRules | None = None,
        sides: Collection[str] = SIDES,
        tracked: Collection[str] | None = None,
        machines: Mapping[str, Machine] | None = None,
        people: Collection[str] = (),
    ) -> None:
        self.record = new_simulation(rules, seed, truth, sides, tracked, machines, people)
        self.table: Record = self.record["table"]
        self.dt = 1 / (truth or rules).frame_rate_hz
        self.serving = True
        self._box = boxed(self.record)
        self._states: list[Array] = list(self.record["states"])
        self._orders: list[Array] = list(self.record["shields"]["order"])

    def state(self, side: int) -> Array:
        return self._states[side].copy()

    def executed(self, side: int) -> tuple[float, ...]:
        return tuple(self._orders[side].tolist())

    def act(
        self, side: int, x: float, y: float, speed_x: float = FULL_SPEED, speed_y: float = FULL_SPEED
    ) -> bool:
        return _act(self._box, side, x, y, speed_x, speed_y)

    def step(self) -> None:
        _step(self._box, self.serving)
