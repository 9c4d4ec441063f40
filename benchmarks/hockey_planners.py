"""Air hockey's speed on one core: the physics beside pymunk, the planners, the arena's tick and `match`."""

import json
import math
import os
import subprocess
import sys
import time
import timeit

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import harness
import numpy as np
import pymunk

from quadgame.cli.experiments import print_table
from quadgame.games.api import Lineup, Phase, RobotPhase
from quadgame.games.hockey.arena import HockeyArena
from quadgame.games.hockey.game import GAME
from quadgame.games.hockey.layout import BLUE, RED
from quadgame.games.hockey.rules import HockeyRules
from quadgame.games.hockey.simulation import Simulation
from quadgame.games.hockey.table import Table
from quadgame.planners.budget import Budget
from quadgame.planners.hockey.batch import LANES, STEP_S, STEPS
from quadgame.planners.player import PlannerSpec, Player

RULES = HockeyRules()


def best_time(work, number):
    return min(timeit.repeat(work, timer=time.thread_time, number=number, repeat=7)) / number


def warm_player(name):
    player = Player(GAME, RULES, "blue", PlannerSpec(name=name), 0)
    player.warm_up()
    return player


def pymunk_steps_per_second(tables):
    """Tables side by side in one space, each with a puck and a mallet. Nothing is steered or read back."""
    space, rng = pymunk.Space(), np.random.default_rng(0)
    x, y = RULES.length / 2, RULES.width / 2
    for offset in range(tables):
        corners = [(-x, offset - y), (x, offset - y), (x, offset + y), (-x, offset + y)]
        shapes = [
            pymunk.Segment(space.static_body, corners[side - 1], corners[side], 0.01) for side in range(4)
        ]
        puck, mallet = pymunk.Body(1, math.inf), pymunk.Body(body_type=pymunk.Body.KINEMATIC)
        puck.position, mallet.position = (0, offset), (RULES.home[0], offset)
        puck.velocity = rng.uniform(-1, 1, 2).tolist()
        shapes += [pymunk.Circle(puck, RULES.puck_radius), pymunk.Circle(mallet, RULES.mallet_radius)]
        for shape in shapes:
            shape.elasticity = 1
        space.add(puck, mallet, *shapes)
    return tables / best_time(lambda: space.step(STEP_S), 20_000 // tables)


def physics_rows():
    mpc = warm_player("mpc").planner
    mpc.plan(GAME.example_state(RULES), Budget(1))
    ours = LANES * STEPS / best_time(mpc.roll_out, 200)
    single, *batched = (pymunk_steps_per_second(tables) for tables in (1, 16, LANES))
    best = max(batched)
    return [
        ["batched physics, steps a second", f"{ours:,.0f}"],
        ["pymunk, one table: steps a second (ratio; target: 100)", f"{single:,.0f} ({ours / single:.0f})"],
        ["pymunk, many tables in one space: the same", f"{best:,.0f} ({ours / best:.0f})"],
    ]


def planner_rows():
    """Over 20 s of a game between the two."""
    players = {BLUE: warm_player("mpc"), RED: warm_player("scripted")}
    simulation, times, candidates = Simulation(RULES, 0), {BLUE: [], RED: []}, []
    for frame in range(4000):
        for side, player in players.items():
            state, budget = simulation.state(side), Budget(player.work_cap)
            if frame:
                player.planner.observe(state, simulation.executed(side), simulation.dt)
            start = time.perf_counter()
            action = player.planner.plan(state, budget)
            times[side].append(time.perf_counter() - start)
            simulation.act(side, *action)
        candidates.append(players[BLUE].planner.diagnostics["candidates"])
        simulation.step()
    searching = np.array(times[BLUE])[np.nonzero(candidates)]
    return [
        [f"mpc, new candidates of {STEPS * STEP_S:g} s a tick", f"{max(candidates):,}"],
        [
            "mpc, ms for such a tick: median, p99",
            "{:.2f}, {:.2f}".format(*np.quantile(searching, [0.5, 0.99]) * 1e3),
        ],
        ["mpc, share of ticks with the puck in range", f"{len(searching) / len(candidates):.0%}"],
        [
            "scripted, us a tick: median, p99",
            "{:.1f}, {:.1f}".format(*np.quantile(times[RED], [0.5, 0.99]) * 1e6),
        ],
    ]


def arena_rows():
    arena, table, times = HockeyArena(RULES, Lineup(("blue",), ("blue", "red"), {}, False)), Table(RULES), []
    arena.see(0.0, 0.0, table.poses())
    arena.robot_changed(0.0, "blue", RobotPhase.ACTIVE)
    arena.enter(0.0, Phase.PLAYING)
    home = RULES.home
    for now in np.arange(0.005, 20, 0.005).tolist():
        table.advance(0.005)
        poses, start = table.poses(), time.perf_counter()
        arena.see(now, now, poses)
        arena.alarms(now)
        arena.state("blue")
        arena.executed("blue")
        arena.choose("blue", home)
        arena.setpoint(now, "blue")
        times.append(time.perf_counter() - start)
    return [["tracker, checks and shield, us a tick", f"{np.median(times) * 1e6:.1f}"]]


def match_rows():
    command = [
        sys.executable,
        "-m",
        "quadgame",
        "match",
        "hockey-grbl",
        "--blue",
        "scripted",
        "--workers",
        "1",
        "--json",
    ]
    subprocess.run([*command, "--games", "1"], check=True, capture_output=True)  # compiles
    start = time.perf_counter()
    result = json.loads(subprocess.run([*command, "--games", "60"], check=True, capture_output=True).stdout)
    speed = result["games"] * result["seconds"] / (time.perf_counter() - start)
    return [["`match hockey-grbl` with scripted, times real time, start-up included", f"{speed:.0f}"]]


if __name__ == "__main__":
    harness.print_processor()
    rows = [*physics_rows(), *planner_rows(), *arena_rows(), *match_rows()]
    print_table("Air hockey on one core", ["what", "measured"], rows)
