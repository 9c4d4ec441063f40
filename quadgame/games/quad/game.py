"""The quadrotor game, as the daemon and the lab find it."""

import contextlib
import math
import reprlib
from pathlib import Path

import numpy as np

from quadgame.games.api import SIDES, Action, Array, Body, Game, Trainer
from quadgame.games.quad.layout import ACTION_COUNT
from quadgame.games.quad.rules import QuadRules


def check_action(action: object) -> Action:
    """One of the nine actions as an int, or a wanted velocity as four floats."""
    if type(action) is int and 0 <= action < ACTION_COUNT:
        return action
    with contextlib.suppress(ValueError, TypeError):  # a ragged list, or a tensor that numpy cannot read
        numbers = np.asarray(action).squeeze()
        if numbers.shape == () and numbers.dtype.kind in "iu" and 0 <= numbers < ACTION_COUNT:
            return int(numbers)
        if numbers.shape == (4,) and numbers.dtype.kind in "iuf" and np.isfinite(numbers).all():
            return tuple(numbers.astype(float).tolist())
    raise ValueError(
        "plan() must return an int from 0 to 8, or four finite numbers (u, v, w, yaw_rate), "
        f"not {reprlib.repr(action)}"
    )


def paper_start(rules: QuadRules) -> Array:
    return np.array([-1, 1, 0.4, 0, 0, 0, math.pi / 2, 1, -1, 0.4, 0, 0, 0, math.pi / 2])


GAME = Game(
    name="quad",
    rules=QuadRules,
    deadline_ms=100.0,
    waits_for_plan=False,
    bodies={side: Body(max_speed=3.0, max_turn_rate=4.0) for side in SIDES},
    optional_sides=(),
    arena="quadgame.games.quad.arena:QuadArena",
    check_action=check_action,
    example_state=paper_start,
    action_names=("+u", "-u", "+v", "-v", "+w", "-w", "+yaw", "-yaw", "hover"),
    target_columns=("_x", "_y", "_z", "_yaw"),
    action_columns=("", "_u", "_v", "_w", "_yaw_rate"),
    planners={
        "lspe": "quadgame.planners.quad.lspe:Lspe",
        "star_minimax": "quadgame.planners.quad.star_minimax:StarMinimax",
        "rollout": "quadgame.planners.quad.rollout:Rollout",
        "mppi": "quadgame.planners.quad.mppi.planner:Mppi",
        "pursuit": "quadgame.planners.quad.pursuit:Pursuit",
        "evader": "quadgame.planners.quad.pursuit:Evader",
        "greedy": "quadgame.planners.quad.greedy:Greedy",
        "hover": "quadgame.planners.quad.hover:Hover",
    },
    world="quadgame.sim.flight_room:FlightRoomSettings",
    columns="quadgame.lab.quad.columns:CostColumns",
    find_cost="quadgame.planners.quad.own_cost:find_cost",
    match="quadgame.lab.quad.match",
    match_games=100,
    match_flags={
        "abstract": {"action": "store_const", "const": True, "help": "the paper's game: no shield, no lag"},
        "start": {"choices": ["paper", "random"], "help": "where the drones start (default: random)"},
        "wind": {"nargs": 2, "type": float, "metavar": ("X", "Y"), "help": "a steady push, in m/s^2"},
    },
    trials="quadgame.lab.quad.trials",
    compare="quadgame.lab.quad.compare",
    calibrate="quadgame.lab.calibrate.fit:fit_quad",
    environment="quadgame.lab.quad.environment:QuadEnv",
    picture="quadgame.lab.quad.picture:FieldPicture",
    vector_environment="quadgame.lab.quad.environment:QuadVectorEnv",
    viewer_script=Path(__file__).parents[2] / "lab/viewer/page/quad.js",
    trainers={
        "lspe": Trainer("quadgame.lab.quad.train.lspe", "a value function for the planners lspe and rollout"),
    },
)
