"""Matches to `first_to` goals between each level of `hockey-demo` and the simulated person."""

import statistics

from quadgame.cli.experiments import print_table
from quadgame.config.loading import Overrides, load_config
from quadgame.games.hockey.layout import BLUE, RED
from quadgame.lab.hockey.simulated_game import simulation_of
from quadgame.lab.match.runner import SeededGame

MATCHES = 50


def play_match(config, number):
    """Returns its minutes of play, and whether the person won."""
    simulation, robot = simulation_of(config, number), SeededGame(config, 0, number).player("blue")
    goals, frames = simulation.table["goals"], 0
    while max(goals[BLUE], goals[RED]) < config.rules.first_to:
        executed = simulation.executed(BLUE) if frames else None
        simulation.act(BLUE, *robot.decide(simulation.state(BLUE), executed, simulation.dt))
        simulation.step()
        frames += 1
    return frames * simulation.dt / 60, goals[RED] > goals[BLUE]


def row(level):
    config = load_config("hockey-demo", Overrides({}, [f"players.blue.planner.level={level}"]))
    minutes, won = zip(*(play_match(config, number) for number in range(MATCHES)), strict=True)
    return [level, f"{sum(won)} of {MATCHES}", f"{statistics.mean(minutes):.1f}", f"{max(minutes):.1f}"]


if __name__ == "__main__":
    headings = ["level", "the person wins", "minutes, mean", "longest"]
    print_table(
        "hockey-demo against the simulated person", headings, list(map(row, ("easy", "medium", "hard")))
    )
