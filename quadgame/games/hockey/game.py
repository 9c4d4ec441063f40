"""Air hockey, as the daemon and the lab find it."""

import math
import reprlib
from pathlib import Path
from typing import Any

import numpy as np

from quadgame.games.api import Array, Body, Game, Trainer
from quadgame.games.hockey.rules import HockeyRules
from quadgame.games.hockey.signals import HAND, HIDDEN

_NUMBERS = frozenset(
    {float, int, *(np.dtype(code).type for code in np.typecodes["Float"] + np.typecodes["AllInteger"])}
)


def check_action(action: Any) -> tuple[float, ...]:
    values = action.tolist() if isinstance(action, np.ndarray) else action
    if isinstance(values, (tuple, list)) and len(values) in (2, 4) and _NUMBERS.issuperset(map(type, values)):
        try:
            if all(map(math.isfinite, values)):
                return tuple(map(float, values))
        except OverflowError:
            pass  # an int too large for a float
    raise ValueError(
        f"plan() must return finite numbers, (x, y) or (x, y, speed_x, speed_y), not {reprlib.repr(action)}"
    )


def incoming_puck(rules: HockeyRules) -> Array:
    x, _ = rules.home
    return np.array([0.0, 0.1 * rules.width, -rules.length, 0.0, x, 0.0, 0.0, 0.0, -x, 0.0, 0.0, 0.0])


GAME = Game(
    name="hockey",
    rules=HockeyRules,
    deadline_ms=4.0,
    waits_for_plan=True,
    stops_in_place=True,
    # A puck may be put anywhere by hand, so the tracker judges its jumps.
    bodies={"blue": Body(max_speed=15.0), "red": Body(max_speed=15.0), "puck": Body(max_speed=1e6)},
    signals=(HAND, HIDDEN),
    optional_sides=("red",),
    arena="quadgame.games.hockey.arena:HockeyArena",
    check_action=check_action,
    example_state=incoming_puck,
    planners={
        "scripted": "quadgame.planners.hockey.scripted:Scripted",
        "mpc": "quadgame.planners.hockey.mpc:Mpc",
        "learned_mpc": "quadgame.planners.hockey.learned_mpc:LearnedMpc",
        "bc": "quadgame.planners.hockey.policy:Bc",
        "selfplay": "quadgame.planners.hockey.policy:Selfplay",
        "scripted_banker": "quadgame.planners.hockey.variants:Banker",
        "scripted_forward": "quadgame.planners.hockey.variants:Forward",
        "scripted_rusher": "quadgame.planners.hockey.variants:Rusher",
        "keeper": "quadgame.planners.hockey.opponents.styles:Keeper",
        "counter": "quadgame.planners.hockey.opponents.styles:Counter",
        "triangle": "quadgame.planners.hockey.opponents.styles:Triangle",
        "demo": "quadgame.planners.hockey.demo:Demo",
        "still": "quadgame.planners.hockey.still:Still",
    },
    world="quadgame.sim.table_settings:TableSettings",
    columns="quadgame.lab.hockey.columns:PuckWatcher",
    match="quadgame.lab.hockey.match",
    match_flags={
        "shots": {
            "nargs": "?",
            "const": 2000,
            "type": int,
            "metavar": "N",
            "help": "play no games; blue defends against N shots on goal (default: 2000)",
        },
    },
    compare="quadgame.lab.hockey.compare",
    calibrate="quadgame.lab.calibrate.fit:fit_hockey",
    environment="quadgame.lab.hockey.environment:HockeyEnv",
    picture="quadgame.lab.hockey.picture:TablePicture",
    vector_environment="quadgame.lab.hockey.environment:HockeyVectorEnv",
    viewer_script=Path(__file__).parents[2] / "lab/viewer/page/hockey.js",
    trainers={
        "dynamics": Trainer("quadgame.lab.hockey.train.dynamics", "a model of the table, for learned_mpc"),
        "bc": Trainer("quadgame.lab.hockey.train.bc", "a clone of a planner or a log, for bc"),
        "selfplay": Trainer(
            "quadgame.lab.hockey.train.selfplay", "a policy from its own games, for selfplay"
        ),
    },
)
