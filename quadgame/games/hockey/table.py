"""The simulated table: puck, mallets, lag, goals and serves. Python uses `Table`, and kernels its record."""

import math
from collections.abc import Collection, Sequence

import numpy as np

from quadgame.compiled import kernel
from quadgame.games.api import SIDES, Array
from quadgame.games.hockey.layout import BLUE, RED, SPEED_X, SPEED_Y, TURN, VX, VY, X, Y
from quadgame.games.hockey.physics import PHYSICS, drive, glide, in_goal, physics_of, strike, sweep
from quadgame.games.hockey.records import Disc, Record, boxed, clamp, load, new_record, norm, store
from quadgame.games.hockey.rng import new_seed, normal_pair, uniform
from quadgame.games.hockey.rules import MAX_LAG_S, HockeyRules

ABSENT, FOLLOWING, PLACED = range(3)  # what moves a mallet

_SUBSTEP = 0.001  # s
_QUEUE = round(MAX_LAG_S / _SUBSTEP) + 2
_DUE = 4  # a queued order's slot for its time
_GRAZE = 1e-6  # m of overlap that count as touching

TABLE = np.dtype(
    [
        ("physics", PHYSICS),
        ("seed", "u8"),
        ("time", "f8"),
        ("puck", "f8", 4),
        ("mallets", "f8", (2, 4)),
        ("goals", "i8", 2),  # scored by each side
        ("touches", "i8", 2),  # substeps in which each mallet struck the puck
        ("serves", "i8"),
        ("control", "i8", 2),
        ("orders", "f8", (2, 4)),  # in force; a PLACED mallet's X and Y are where the next step ends
        ("queue", "f8", (2, _QUEUE, 5)),
        ("queued", "i8", 2),
        ("obeyed", "i8", 2),
        ("stall_s", "f8"),
        ("rally_s", "f8"),
        ("goal_pause_s", "f8"),
        ("moved_at", "f8"),
        ("serve_at", "f8"),
    ]
)


def new_table(rules: HockeyRules, seed: int | list[int], sides: Collection[str] = SIDES) -> Record:
    """Mallets at home, and the puck just served."""
    table = new_record(
        TABLE,
        physics=physics_of(rules),
        seed=new_seed(seed),
        control=[FOLLOWING if side in sides else ABSENT for side in SIDES],
        stall_s=rules.stall_s,
        rally_s=rules.rally_s,
        goal_pause_s=rules.goal_pause_s,
    )
    table["mallets"][:, X] = table["orders"][:, X] = np.multiply(TURN, rules.home[0])
    serve(table)
    return table


@kernel
def put_puck(table: Record, x: float, y: float, vx: float, vy: float) -> None:
    """Begins a rally."""
    store(table.puck, Disc(x, y, vx, vy))
    table.moved_at = table.time
    table.serve_at = table.time + table.rally_s


@kernel
def serve(table: Record) -> None:
    """Slides the puck from near the centre line into blue's half and red's by turns."""
    physics, turn = table.physics, TURN[table.serves % 2]
    speed, angle = physics.half_length * uniform(table, 0.4, 1.0), uniform(table, -0.3, 0.3)
    x, y = -0.1 * physics.half_length, physics.half_width * uniform(table, -0.4, 0.4)
    put_puck(table, turn * x, y, -turn * speed * math.cos(angle), speed * math.sin(angle))
    table.serves += 1


@kernel
def send_order(table: Record, side: int, x: float, y: float, speed_x: float, speed_y: float) -> None:
    """Queues an order, in table coordinates. The mallet obeys it once the lag has passed."""
    due, physics = table.time + table.physics.lag, table.physics
    newest = table.queue[side, (table.queued[side] - 1) % _QUEUE]
    if table.queued[side] == table.obeyed[side] or due - newest[_DUE] > 0.99 * _SUBSTEP:
        newest = table.queue[side, table.queued[side] % _QUEUE]
        newest[_DUE] = due
        table.queued[side] += 1
    store(newest, Disc(x, y, min(speed_x, physics.speed_x), min(speed_y, physics.speed_y)))
    table.control[side] = FOLLOWING


@kernel(forceinline=True)
def _move_mallet(table: Record, side: int, dt: float, remaining: float) -> Disc:
    """Moves the mallet by one substep, and returns its motion through it."""
    before, order = load(table.mallets[side]), table.orders[side]
    if table.control[side] == PLACED:
        vx, vy = (order[X] - before.x) / remaining, (order[Y] - before.y) / remaining
        after = Disc(before.x + vx * dt, before.y + vy * dt, vx, vy)
    else:
        while table.obeyed[side] < table.queued[side]:
            oldest = table.queue[side, table.obeyed[side] % _QUEUE]
            if oldest[_DUE] > table.time + dt / 2:
                break
            store(order, load(oldest))
            table.obeyed[side] += 1
        after = drive(table.physics, before, (order[X], order[Y], order[SPEED_X], order[SPEED_Y]), dt)
    store(table.mallets[side], after)
    return sweep(before, after, dt)


@kernel
def _within_walls(physics: Record, x: float, y: float) -> tuple[float, float]:
    """The nearest place for the puck that is in no wall or post."""
    radius = physics.puck_radius
    y = clamp(y, radius - physics.half_width, physics.half_width - radius)
    aside = min(max(physics.half_goal - abs(y), 0.0), radius)
    if aside < radius:
        limit = physics.half_length - math.sqrt(radius * radius - aside * aside)
        x = clamp(x, -limit, limit)
    return x, y


@kernel
def _is_free(table: Record, x: float, y: float) -> bool:
    for side in (BLUE, RED):
        distance = norm(x - table.mallets[side, X], y - table.mallets[side, Y])
        if table.control[side] != ABSENT and distance < table.physics.contact - _GRAZE:
            return False
    return True


@kernel(forceinline=True)
def _squeeze_out(table: Record, puck: Disc) -> Disc:
    """A puck caught between a mallet and a wall slips to the nearest free place, and gains no speed."""
    x, y = _within_walls(table.physics, puck.x, puck.y)
    free_x, free_y, distance, attempt = x, y, 0.0, 0
    while not _is_free(table, free_x, free_y) and distance < table.physics.half_width:
        attempt += 1  # a golden-angle spiral tries all directions, nearest first
        distance, angle = 1e-5 * attempt, 2.399963 * attempt
        free_x, free_y = _within_walls(
            table.physics, x + distance * math.cos(angle), y + distance * math.sin(angle)
        )
    return Disc(free_x, free_y, puck.vx, puck.vy)


@kernel
def _substep(table: Record, dt: float, remaining: float) -> None:
    physics, puck = table.physics, load(table.puck)
    in_play = not in_goal(physics, puck)
    for side in (BLUE, RED):
        if table.control[side] != ABSENT:
            mallet = _move_mallet(table, side, dt, remaining)
            if in_play:
                puck, hit = strike(physics, puck, mallet, dt)
                table.touches[side] += hit
    table.time += dt
    if not in_play:
        return
    puck = glide(physics, puck, dt)
    if not (in_goal(physics, puck) and abs(puck.y) < physics.half_goal):
        puck = _squeeze_out(table, puck)
    speed = norm(puck.vx, puck.vy)
    if speed > physics.max_puck_speed:
        kept = physics.max_puck_speed / speed
        puck = Disc(puck.x, puck.y, kept * puck.vx, kept * puck.vy)
    store(table.puck, puck)
    if speed >= physics.stall_speed:
        table.moved_at = table.time
    if in_goal(physics, puck):
        table.goals[BLUE if puck.x > 0 else RED] += 1
        table.puck[VX] = table.puck[VY] = 0.0
        table.moved_at, table.serve_at = math.inf, table.time + table.goal_pause_s


@kernel
def advance(table: Record, dt: float, serving: bool) -> None:
    substeps = math.ceil(dt / _SUBSTEP - 1e-6)
    for done in range(substeps):
        _substep(table, dt / substeps, dt * (substeps - done) / substeps)
    if serving and table.time >= min(table.serve_at, table.moved_at + table.stall_s):
        serve(table)


@kernel
def measure(table: Record, x: float, y: float) -> tuple[float, float]:
    error_x, error_y = normal_pair(table, table.physics.noise)
    return x + error_x, y + error_y


@kernel
def _advance_boxed(box: Record, dt: float, serving: bool) -> None:
    advance(box[0], dt, serving)


@kernel
def _send_order_boxed(box: Record, side: int, x: float, y: float, speed_x: float, speed_y: float) -> None:
    send_order(box[0], side, x, y, speed_x, speed_y)


@kernel
def _pose_boxed(box: Record, body: Array) -> tuple[float, float, float]:
    x, y = measure(box[0], body[X], body[Y])
    return x, y, 0.0


class Table:
    """A table for an emulator, in table coordinates. `rules` are the truth, whatever the planners are told.

    Before each `advance`, a mallet may be given an order (`follow`) or be positioned by a machine (`place`).
    Each stays in force until the next.
    """

    def __init__(self, rules: HockeyRules, seed: int | list[int] = 0, sides: Collection[str] = SIDES) -> None:
        self.record = new_table(rules, seed, sides)
        self._box = boxed(self.record)
        self.serving = True  # False leaves a stalled puck where it is, and a scored one in the goal
        self.puck: Array = self.record["puck"]  # x, y, vx, vy: live views of the truth
        self.mallets: dict[str, Array] = {side: self.record["mallets"][SIDES.index(side)] for side in sides}

    @property
    def goals(self) -> dict[str, int]:
        return dict(zip(SIDES, self.record["goals"].tolist(), strict=True))

    def follow(self, side: str, target: Sequence[float], speed: Sequence[float] = (1e9, 1e9)) -> None:
        """After `rules.lag_s` the mallet heads for the target, within the rules' speed and acceleration.

        Nothing keeps it within reach: that is the shield's job. A speed of 0 brakes it.
        """
        order = map(float, (target[X], target[Y], speed[X], speed[Y]))
        _send_order_boxed(self._box, SIDES.index(side), *order)

    def place(self, side: str, position: Sequence[float], jump: bool = False) -> None:
        """The mallet moves steadily to `position` during the next `advance`; with `jump`, it is there now."""
        index = SIDES.index(side)
        self.record["control"][index] = PLACED
        self.record["obeyed"][index] = self.record["queued"][index]
        self.record["orders"][index] = position[X], position[Y], 0.0, 0.0
        if jump:
            self.mallets[side][:] = self.record["orders"][index]

    def put_puck(self, x: float, y: float, vx: float = 0.0, vy: float = 0.0) -> None:
        put_puck(self.record, float(x), float(y), float(vx), float(vy))

    def advance(self, dt: float) -> None:
        """Simulates `dt` seconds, with all contacts, goals and serves."""
        _advance_boxed(self._box, dt, self.serving)

    def poses(self) -> dict[str, tuple[float, float, float]]:
        """One noisy frame, by role. A puck in a goal is hidden."""
        bodies = dict(self.mallets)
        if abs(self.puck[X]) <= self.record["physics"]["half_length"]:
            bodies["puck"] = self.puck
        return {role: _pose_boxed(self._box, body) for role, body in bodies.items()}
