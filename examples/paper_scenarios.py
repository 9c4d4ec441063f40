"""The paper's six scenarios. Draws one picture for each.

python examples/paper_scenarios.py [FOLDER] [--games N] [--force]
"""

import argparse
import functools
import math
import sys
from pathlib import Path

import numpy as np
from matplotlib.patches import Rectangle

from quadgame.config.loading import Overrides, load_config
from quadgame.errors import InputError
from quadgame.games.quad.constants import OTHER, OWN, pack
from quadgame.games.quad.cost import angle_cost, height_cost, range_cost, stage_costs, train_angles
from quadgame.games.quad.dynamics import Drone, drone_in, step
from quadgame.games.quad.layout import HOVER, MINUS_V, MINUS_YAW, OPPONENT, PLUS_U, PLUS_YAW, YAW, X, Y, Z
from quadgame.games.quad.rules import QuadRules
from quadgame.games.quad.simulation import Simulation
from quadgame.games.quad.starts import draw_gusts
from quadgame.lab.figures import check_figure_path, save_figure
from quadgame.lab.match.runner import Match
from quadgame.lab.quad.simulated_game import Conditions, made_abstract, play
from quadgame.planners.quad.evaluation import Evaluation
from quadgame.planners.quad.value_model import ValueModel

RULES = QuadRules(abstract=True)
CONSTANTS = pack(RULES)
TURNS = np.array([HOVER, PLUS_YAW, MINUS_YAW])
CALM = np.zeros((2, 4))
HOVERING = Drone(-0.7, 1.0, 0.4, 0.0, 0.0, 0.0, 1.3)  # red in scenario 5, with its back to blue


def at_rest(x, y, z=0.4, yaw=0.0):
    return Drone(float(x), float(y), float(z), 0.0, 0.0, 0.0, float(yaw))


def orientation_cost(blue, red):
    return angle_cost(*train_angles(blue, red))


def fly_through(blue, red, choose, steps):
    """The states of a game without disturbances; `choose(state, index)` gives both actions."""
    states = [np.array([*blue, *red])]
    for index in range(steps):
        states.append(step(states[-1], *choose(states[-1], index), CALM, CONSTANTS))
    return np.array(states)


def obstacle_crossing():
    """Scenario 1. Both push along +x; blue, below z_safe, also pushes along -y to slide round the box."""

    def choose(state, index):
        blocked = -0.45 < state[X] < 0 and state[Y] > RULES.obstacle.keep_out[2]
        return (MINUS_V if blocked and index % 2 else PLUS_U), PLUS_U

    return fly_through(at_rest(-1.2, 0, 0.4), at_rest(-1.2, 0.7, 0.8), choose, 100)


def orientation():
    """Scenario 2. S_A as each drone turns full circle, and as red moves sideways at two ranges."""
    angles, offsets = np.linspace(0, math.tau, 73), np.linspace(0, 1, 21)
    turning = {
        "blue turns": [orientation_cost(at_rest(0, 0, yaw=yaw), at_rest(1, 0)) for yaw in angles],
        "red turns": [orientation_cost(at_rest(0, 0), at_rest(1, 0, yaw=yaw)) for yaw in angles],
    }
    sideways = {gap: [orientation_cost(at_rest(0, 0), at_rest(gap, y)) for y in offsets] for gap in (1, 2.5)}
    return angles, turning, offsets, sideways


def range_map():
    """Scenario 3. S_R for blue all over the field, with red at the centre."""
    axis = np.linspace(-1.5, 1.5, 121)
    return axis, np.array([[range_cost(math.hypot(x, y), CONSTANTS) for x in axis] for y in axis])


def height_profile(red_z=0.5):
    """Scenario 4. S_H as blue climbs, in the open and at the obstacle."""
    heights = np.linspace(*RULES.z_range, 81)
    places = {"in the open": -1.2, "at the obstacle": -0.45}
    return heights, {
        name: np.array([height_cost(at_rest(x, 0, z), red_z, CONSTANTS) for z in heights])
        for name, x in places.items()
    }


def best_turns(policy, states):
    """The three features say nothing of position, so only turning and hovering are weighed."""
    return TURNS[policy.action_values(states)[:, TURNS].argmin(axis=1)]


def learning(rounds=180, samples=1000, seed=0):
    """Scenario 5. Red hovers. Blue starts with the policy "always +yaw", and improves it with three features.

    Returns r and the frequencies of twelve yaw sectors after each round, and the improved policy.
    """
    rng, model = np.random.default_rng(seed), ValueModel.blank(RULES, "paper")
    features, evaluation = model.policy().features, Evaluation(len(model.weights))
    states = np.tile([*at_rest(-1, 0), *HOVERING], (samples, 1))
    states[:, YAW] = rng.uniform(-math.pi, math.pi, samples)
    turn, games = np.full(samples, PLUS_YAW), Simulation(RULES, states)
    visits, weights, frequencies = np.zeros(12), [], []
    for number in range(rounds):
        gusts = draw_gusts(RULES, samples, rng) * [[0, 0, 0, 1], [0, 0, 0, 0]]  # both hold their positions
        if number >= 10:  # Algorithm 2's "k is sufficiently large"
            turn = best_turns(model.policy(), states)
        games.restart(states)
        games.act(OWN, turn)
        games.advance(RULES.step_s, gusts)
        following = games.states()
        costs = stage_costs(following, CONSTANTS)
        discount = RULES.discount * (1 - math.exp(-number / 5))
        evaluation.add_steps(features, states, following, costs, discount)
        model = model.changed(weights=next(evaluation.updates(model.weights)), discount=discount)
        visits += np.histogram(states[:, YAW] % math.tau, 12, (0, math.tau))[0]
        states, restarting = following, rng.random(samples) < 0.05
        states[restarting, YAW] = rng.uniform(-math.pi, math.pi, restarting.sum())
        evaluation.fade(0.95)
        weights.append(model.weights)
        frequencies.append(visits / visits.sum())
    return np.array(weights), np.array(frequencies), model.policy()


def turning_to_face(policy, yaw):
    """Blue's angle off red over 15 s: under the improved policy, or the initial one if that is None."""

    def choose(state, index):
        return (int(best_turns(policy, state[None])[0]) if policy else PLUS_YAW), HOVER

    states = fly_through(at_rest(-1, 0, yaw=yaw), HOVERING, choose, 60)
    return np.array([abs(train_angles(drone_in(state, OWN), drone_in(state, OTHER))[0]) for state in states])


def duel(games, workers=-1):
    """Scenario 6. For each blue planner, the states of its games against *-minimax from the paper's start."""
    planners = ("lspe", "star_minimax")
    match = Match(
        [made_abstract(load_config("quad", Overrides({"blue": name}))) for name in planners],
        games,
        workers=workers,
    )
    results = match.play(functools.partial(play, Conditions(RULES, "paper", RULES.game_s)))
    return {name: [game.states for game in played] for name, played in zip(planners, results, strict=True)}


def draw_field(axes, states, every):
    x_low, x_high, y_low, y_high, _ = RULES.obstacle.keep_out
    axes.add_patch(Rectangle((x_low, y_low), x_high - x_low, y_high - y_low, color="0.85"))
    for at, colour in ((0, "tab:blue"), (OPPONENT, "tab:red")):
        x, y, yaw = states[:, at + X], states[:, at + Y], states[::every, at + YAW]
        axes.plot(x, y, color=colour, label=f"from z = {states[0, at + Z]:g} m")
        axes.quiver(x[::every], y[::every], np.cos(yaw), np.sin(yaw), color=colour, scale=16, width=0.005)
        axes.plot(x[0], y[0], "o", color=colour)
    axes.set(xlim=(-1.7, 1.7), ylim=(-1.7, 1.7), aspect="equal", xlabel="x (m)", ylabel="y (m)")


def draw_1(figure):
    axes = figure.subplots()
    draw_field(axes, obstacle_crossing(), every=12)
    axes.legend()


def draw_2(figure):
    angles, turning, offsets, sideways = orientation()
    left, right = figure.subplots(1, 2)
    for (name, costs), style in zip(turning.items(), ("-", "--"), strict=True):
        left.plot(np.degrees(angles), costs, style, label=name)
    for gap, costs in sideways.items():
        right.plot(offsets, costs, label=f"R = {gap} m")
    left.set(xlabel="yaw (degrees), from blue on red's tail", ylabel="$S_A$")
    right.set(xlabel="red's sideways offset (m)")
    left.legend()
    right.legend()


def draw_3(figure):
    axis, costs = range_map()
    axes = figure.subplots()
    contours = axes.contourf(axis, axis, costs, [-1e-9, 1e-9, 0.25, 0.5, 1, 2, 3, 4.5])
    figure.colorbar(contours, label="$S_R$")
    axes.set(aspect="equal", xlabel="x (m)", ylabel="y (m)")


def draw_4(figure):
    heights, profiles = height_profile()
    axes = figure.subplots()
    for name, costs in profiles.items():
        axes.plot(heights, costs, label=name)
    axes.set(xlabel="blue's height (m), with red at 0.5", ylabel="$S_H$")
    axes.legend()


def draw_5(figure):
    weights, frequencies, policy = learning()
    first, second, third = figure.subplots(1, 3)
    first.plot(weights)
    first.set(xlabel="thousands of samples", title="r")
    second.plot(frequencies)
    second.set(xlabel="thousands of samples", title="Frequencies of 12 yaw sectors")
    times = np.arange(61) * RULES.step_s
    for colour, yaw in enumerate((0, -math.pi / 2, math.pi, 2.0)):
        third.plot(times, np.degrees(turning_to_face(policy, yaw)), color=f"C{colour}")
        third.plot(times, np.degrees(turning_to_face(None, yaw)), ":", color=f"C{colour}")
    third.set(xlabel="time (s)", title="Degrees off red (dotted: before)")


def draw_6(games, figure):
    results = duel(games)
    field, comparison = figure.subplots(1, 2, width_ratios=(2, 3))
    draw_field(field, results["lspe"][0], every=16)
    for name, played in results.items():
        costs = [stage_costs(states[1:], CONSTANTS).mean() for states in played]
        comparison.plot(costs, ".-", label=name)
    field.set(title="lspe (blue) against star_minimax")
    comparison.set(xlabel="game", ylabel="blue's mean cost")
    comparison.legend()


def main():
    parser = argparse.ArgumentParser(description="Draw the paper's six scenarios.")
    parser.add_argument("folder", nargs="?", type=Path, default=Path("paper-figures"))
    parser.add_argument("--games", type=int, default=30, help="for scenario 6")
    parser.add_argument("--force", action="store_true", help="replace pictures that exist")
    arguments = parser.parse_args()
    drawings = [draw_1, draw_2, draw_3, draw_4, draw_5, functools.partial(draw_6, max(arguments.games, 1))]
    paths = [arguments.folder / f"scenario-{number}.png" for number in range(1, 7)]
    for path in paths:
        check_figure_path(path, arguments.force)
    for draw, path, width in zip(drawings, paths, (4, 8, 4.6, 5, 10, 9), strict=True):
        save_figure(draw, path, (width, 3.6), force=True, dpi=90)
        print(path)


if __name__ == "__main__":
    try:
        main()
    except InputError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
