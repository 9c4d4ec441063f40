"""Many simulated games side by side, as they fly or, with `rules.abstract`, as the paper plays them.

In flight, the daemon's own shield moves each drone's reference, and the drone follows that with a lag: its
position as a critically damped loop that is told the reference's velocity, and its heading as a first-order
one. A disturbance or a wind pushes the drone, and not its reference.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quadgame.compiled import kernel
from quadgame.games.api import SIDES, Action, Array, Profile
from quadgame.games.quad.action_follower import nearest_action
from quadgame.games.quad.capture import NOBODY, captor
from quadgame.games.quad.constants import OTHER, OWN, Constants, pack
from quadgame.games.quad.dynamics import AXES, YAW_AXIS, clip, drone_in, fly, put
from quadgame.games.quad.layout import ACTIONS, OPPONENT, STATE_SIZE, YAW, U, X, Y, Z
from quadgame.games.quad.profile import drone_profile
from quadgame.games.quad.rules import QuadRules
from quadgame.games.quad.shield import HIGH, LOW, bounds_for, steer

Games = Any  # an array of _GAME records
_STRIDE = 0.05  # m; the shield acts at least once in the time that the faster drone needs to fly this far

_GAME = np.dtype(
    [
        ("drones", float, (2, OPPONENT)),  # blue's state, in two halves
        ("references", float, (2, OPPONENT)),
        ("sweeps", float, (2, 2, 3)),
        ("orders", float, (2, AXES)),  # a row of ACTIONS, or a velocity and a yaw rate
        ("decided_at", float, (2, 3)),  # the reference's velocity at the last decision
        ("held", float, (2,)),
        ("seconds", float),
        ("winner", int),
        ("continuous", int, (2,)),
        ("overridden", int, (2,)),  # since the last decision
    ],
    align=True,
)


def shields_for(rules: QuadRules, constants: Constants, profiles: Mapping[str, Profile] = {}) -> Any:
    """An array of each player's bounds, with the limits of motion in `constants`."""
    bounds = [bounds_for(rules.seen_by(side), drone_profile(profiles.get(side))) for side in SIDES]
    shields = np.array(bounds, bounds[0].dtype)
    shields["acceleration"], shields["speed"] = constants.acceleration, constants.speed
    return shields


class Simulation:
    """Players are OWN (blue) and OTHER. `constants` is the true plant, where it differs from `rules`."""

    def __init__(
        self,
        rules: QuadRules,
        starts: Array,
        constants: Constants | None = None,
        profiles: Mapping[str, Profile] = {},
    ) -> None:
        self.constants, self._abstract = pack(rules) if constants is None else constants, rules.abstract
        drones = [drone_profile(profiles.get(side)) for side in SIDES]
        self._bounds = shields_for(rules, self.constants, profiles)
        self._lags = np.array([max(rules.flight.lag_s, drone.lag_s, 1e-3) for drone in drones])
        self._tick = _STRIDE / self.constants.speed[:, :Z].max()
        self._games = np.zeros(len(starts), _GAME)
        self.winners: NDArray[np.int64] = self._games["winner"]  # a game that is won stands still
        self.seconds: Array = self._games["seconds"]
        self.overridden: NDArray[np.int64] = self._games["overridden"]
        self.restart(starts)

    def restart(self, starts: Array, which: NDArray[np.intp] | None = None) -> None:
        _restart(self._games, np.arange(len(starts)) if which is None else which, starts)

    def states(self, player: int = OWN) -> Array:
        """A row for each game, as this player's planner sees it."""
        return _states(self._games, player)

    def act(self, player: int, actions: NDArray[Any]) -> None:
        """Takes an int for each game, or a row of four numbers. They stand until the next call."""
        continuous = actions.ndim == 2
        orders = np.ascontiguousarray(actions, float) if continuous else ACTIONS.take(actions, axis=0)
        _act(self._games, player, orders, np.full(len(orders), continuous), self.constants)

    def act_each(self, player: int, actions: Sequence[Action]) -> None:
        """Takes a planner's action for each game, of either kind."""
        continuous = np.array([isinstance(action, tuple) for action in actions])
        orders = np.array([action if isinstance(action, tuple) else ACTIONS[action] for action in actions])
        _act(self._games, player, orders, continuous, self.constants)

    def advance(self, dt: float, gusts: Array) -> None:
        """`gusts` is by game, player and axis. In the abstract game, `dt` must be the rules' step."""
        if self._abstract:
            _step_abstract(self._games, gusts, self.constants)
        else:
            ticks = math.ceil(dt / self._tick - 1e-6)
            _fly(self._games, gusts, dt / ticks, ticks, self._lags, self._bounds, self.constants)

    def executed(self, player: int, game: int, chosen: Action, dt: float) -> Action:
        """What the daemon would tell a planner that chose this `dt` ago."""
        record = self._games[game]
        if isinstance(chosen, tuple):
            *wanted, turn = record["orders"][player].tolist()
            flown = record["references"][player, U:YAW].tolist()
            return (*(flown if record["overridden"][player] else wanted), turn)
        if not record["overridden"][player]:
            return chosen
        change = record["references"][player, U:YAW] - record["decided_at"][player]
        return nearest_action(change / (self.constants.acceleration[player] * dt), ACTIONS[chosen, YAW_AXIS])


@kernel
def _restart(games: Games, which: NDArray[np.intp], starts: Array) -> None:
    for row in range(len(which)):
        game = games[which[row]]
        game.seconds, game.winner = 0.0, NOBODY
        for player in range(2):
            game.held[player], game.overridden[player], game.continuous[player] = 0.0, False, False
            for slot in range(OPPONENT):
                game.drones[player, slot] = game.references[player, slot] = starts[
                    row, player * OPPONENT + slot
                ]
            for axis in range(AXES):
                game.orders[player, axis] = 0.0
            for axis in range(3):
                game.sweeps[player, LOW, axis] = game.sweeps[player, HIGH, axis] = game.drones[player, axis]


@kernel
def _states(games: Games, player: int) -> Array:
    states = np.empty((len(games), STATE_SIZE))
    for row in range(len(games)):
        for slot in range(OPPONENT):
            states[row, slot] = games[row].drones[player, slot]
            states[row, OPPONENT + slot] = games[row].drones[1 - player, slot]
    return states


@kernel
def _act(games: Games, player: int, orders: Array, kinds: NDArray[np.bool_], constants: Constants) -> None:
    for row in range(len(games)):
        game, continuous = games[row], kinds[row]
        game.continuous[player], game.overridden[player] = continuous, False
        for axis in range(AXES):
            limit = constants.yaw_rate[player] if axis == YAW_AXIS else constants.speed[player, axis]
            game.orders[player, axis] = (
                clip(orders[row, axis], -limit, limit) if continuous else orders[row, axis]
            )
        for axis in range(3):
            game.decided_at[player, axis] = game.references[player, U + axis]


@kernel(forceinline=True)
def _push(game: np.record, player: int, axis: int, velocity: float, dt: float, constants: Constants) -> float:
    """A player's order along one axis, as a share of the full acceleration or yaw rate."""
    order: float = game.orders[player, axis]
    if not game.continuous[player]:
        return order
    if axis == YAW_AXIS:
        return float(order / constants.yaw_rate[player])
    return clip((order - velocity) / (constants.acceleration[player, axis] * dt), -1.0, 1.0)


@kernel(forceinline=True)
def _judge(game: np.record, dt: float, constants: Constants) -> None:
    game.seconds += dt
    if constants.capture_range > 0:
        blue, red = drone_in(game.drones[OWN], OWN), drone_in(game.drones[OTHER], OWN)
        game.winner = captor(blue, red, dt, game.held, constants)


@kernel
def _step_abstract(games: Games, gusts: Array, constants: Constants) -> None:
    dt = constants.step_s
    for row in range(len(games)):
        game = games[row]
        if game.winner != NOBODY:
            continue
        for player in range(2):
            drone = drone_in(game.drones[player], OWN)
            push = (
                _push(game, player, X, drone.u, dt, constants) + gusts[row, player, X],
                _push(game, player, Y, drone.v, dt, constants) + gusts[row, player, Y],
                _push(game, player, Z, drone.w, dt, constants) + gusts[row, player, Z],
                _push(game, player, YAW_AXIS, 0.0, dt, constants) + gusts[row, player, YAW_AXIS],
            )
            put(fly(drone, push, player, constants), game.drones[player], OWN)
        _judge(game, dt, constants)


@kernel
def _fly(
    games: Games, gusts: Array, dt: float, ticks: int, lags: Array, bounds: Any, constants: Constants
) -> None:
    decays, blue_shield, red_shield = np.exp(-dt / (2 * lags)), bounds[:1], bounds[1:]
    blue, red = (lags[OWN], decays[OWN]), (lags[OTHER], decays[OTHER])
    for row in range(len(games)):
        game = games[row]
        for _ in range(ticks):
            if game.winner != NOBODY:
                break
            blue_before = _steer(game, OWN, dt, blue_shield, constants)
            red_before = _steer(game, OTHER, dt, red_shield, constants)
            _follow_all(game, OWN, blue_before, gusts, row, dt, blue[0], blue[1], constants)
            _follow_all(game, OTHER, red_before, gusts, row, dt, red[0], red[1], constants)
            _judge(game, dt, constants)


@kernel(forceinline=True)
def _follow_all(
    game: np.record,
    player: int,
    before: tuple[float, ...],
    gusts: Array,
    row: int,
    dt: float,
    lag: float,
    decay: float,
    constants: Constants,
) -> None:
    for axis in range(3):
        push = gusts[row, player, axis] * constants.acceleration[player, axis] + constants.wind[axis]
        _follow(game, player, axis, before[axis], push, dt, lag, decay)
    rate = constants.yaw_rate[player] * _push(game, player, YAW_AXIS, 0.0, dt, constants)
    behind = game.references[player, YAW] - game.drones[player, YAW] - rate * lag
    game.references[player, YAW] += rate * dt
    game.drones[player, YAW] = game.references[player, YAW] - (rate * lag + behind * decay**2)


@kernel(forceinline=True)
def _steer(game: np.record, player: int, dt: float, shield: Any, constants: Constants) -> tuple[float, ...]:
    """Moves the reference through the shield, and returns the velocity that it had before."""
    reference, full = game.references[player], constants.acceleration[player]
    u, v, w = reference[U + X], reference[U + Y], reference[U + Z]
    wanted = (
        u + full[X] * dt * _push(game, player, X, u, dt, constants),
        v + full[Y] * dt * _push(game, player, Y, v, dt, constants),
        w + full[Z] * dt * _push(game, player, Z, w, dt, constants),
    )
    sweep, other_sweep = game.sweeps[player], game.sweeps[1 - player]
    game.overridden[player] |= steer(reference, game.drones[player], wanted, dt, shield, other_sweep, sweep)
    return u, v, w


@kernel(forceinline=True)
def _follow(
    game: np.record, player: int, axis: int, before: float, push: float, dt: float, lag: float, decay: float
) -> None:
    """Moves the drone along one axis, exactly, behind a reference that has accelerated from `before`."""
    reference, drone, frequency = game.references[player], game.drones[player], 1 / (2 * lag)
    after = reference[U + axis]
    error, speed_error = reference[axis] - after * dt - drone[axis], before - drone[U + axis]
    reference[axis] -= (after - before) * dt / 2  # in the daemon it gains its speed over many short ticks
    settled = ((after - before) / dt - push) * 4 * lag * lag
    slope = speed_error + frequency * (error - settled)
    drone[axis] = reference[axis] - settled - (error - settled + slope * dt) * decay
    drone[U + axis] = after - (speed_error - frequency * slope * dt) * decay
