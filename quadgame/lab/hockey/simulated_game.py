"""One simulated game of air hockey, and one series of shots on goal."""

import math
from collections.abc import Iterator
from typing import NamedTuple, cast

import numpy as np

from quadgame.compiled import kernel
from quadgame.config.schema import Config
from quadgame.drivers.emulation.api import Mallet
from quadgame.errors import InputError
from quadgame.games.api import SIDES, Array
from quadgame.games.hockey.layout import BLUE, RED, VX, X
from quadgame.games.hockey.motion import Controller
from quadgame.games.hockey.movers.carriage import Machine
from quadgame.games.hockey.physics import glide, physics_of
from quadgame.games.hockey.records import Disc, Record, boxed
from quadgame.games.hockey.rules import HockeyRules
from quadgame.games.hockey.simulation import Simulation
from quadgame.games.hockey.table import put_puck, serve
from quadgame.lab.match.runner import SeededGame, SimulatedPlayer

SHOT_SPEEDS = (1.0, 10.0)  # m/s
SHOTS_PER_BATCH = 100

_AIMING_S = 0.4  # the puck lies still this long before a shot
_LONGEST_SHOT_S = 2.0  # for each metre of table
_ATTEMPTS = 10_000


class Shot(NamedTuple):
    x: float
    y: float
    speed: float
    angle: float  # from straight at blue's end
    banked: bool

    @property
    def velocity(self) -> tuple[float, float]:
        return -self.speed * math.cos(self.angle), self.speed * math.sin(self.angle)


def _gantries(config: Config, rules: HockeyRules) -> Iterator[tuple[str, Controller, float]]:
    """Each gantry's side, controller and firmware's lag."""
    world = config.world_settings
    for side, robot in config.robots.items():
        envelope = rules.envelope(side)
        if controller := robot.controller(envelope, world.options_of(robot)):
            firmware = world.device(robot, Mallet(envelope, rules.home, lambda *_: None, lambda: None))
            yield side, controller, firmware.lag_s


def machines_of(config: Config, rules: HockeyRules, plant: HockeyRules) -> dict[str, Machine]:
    """The configuration's gantries, built for `rules` and delayed as in mock mode. Ideal robots have none."""
    latency_s = config.world_settings.latency_ms / 1000
    return {
        side: Machine(controller, max(plant.lag_s - lag_s, latency_s))
        for side, controller, lag_s in _gantries(config, rules)
    }


def least_lag_s(config: Config) -> float:
    """What its gantries' firmware and its mocap add up to. Ideal robots can have any lag."""
    latency_s, rules = config.world_settings.latency_ms / 1000, cast(HockeyRules, config.rules)
    return max((lag_s + latency_s for *_, lag_s in _gantries(config, rules)), default=0.0)


def simulation_of(config: Config, seed: int | list[int], plant: HockeyRules | None = None) -> Simulation:
    """A game as a lab would get it: on the configured gantries, and a side with no planner is a person."""
    rules = cast(HockeyRules, config.rules)
    machines, people = machines_of(config, rules, plant or rules), set(SIDES) - config.planners.keys()
    return Simulation(rules, seed, plant, SIDES, config.lineup.tracked, machines, people)


def play(plant: HockeyRules, seconds: float, game: SeededGame) -> Array:
    """Plays one game, and returns each side's goals."""
    config = game.config
    simulation = simulation_of(config, _seed(game), plant)
    if game.number % 2:
        serve(simulation.table)  # so that each side has the first puck in half the games
    players = {SIDES.index(side): game.player(side) for side in config.planners}
    for frame in range(math.ceil(seconds / simulation.dt)):
        _play_frame(simulation, players, frame)
    return np.array(simulation.table["goals"], float)


def _seed(game: SeededGame) -> int:
    return int(game.rng().integers(2**63))


def _play_frame(simulation: Simulation, players: dict[int, SimulatedPlayer], frame: int) -> None:
    for side, player in players.items():
        executed = simulation.executed(side) if frame else None
        action = player.decide(simulation.state(side), executed, simulation.dt)
        simulation.act(side, *cast("tuple[float, ...]", action))
    simulation.step()


@kernel
def _bounces_into_goal(physics_box: Record, x: float, y: float, vx: float, vy: float) -> int:
    """How often a shot meets a side wall on its way into blue's empty goal; -1 if it does not go in."""
    physics, puck, bounces = physics_box[0], Disc(x, y, vx, vy), 0
    while puck.vx < -0.2:
        before, puck = puck, glide(physics, puck, 0.001)
        bounces += before.vy * puck.vy < 0 and abs(puck.y) > physics.half_goal
        if puck.x < -physics.half_length:
            return bounces
    return -1


def draw_shots(plant: HockeyRules, rng: np.random.Generator, count: int) -> list[Shot]:
    """Draws shots from red's half that would enter an empty goal. Every other one banks off a wall."""
    physics, shots = boxed(physics_of(plant)), []
    widest = math.atan2(3 * plant.width, plant.length)
    for number in range(count):
        for _ in range(_ATTEMPTS):
            x, y = (
                plant.length * rng.uniform(0.1, 0.4),
                (plant.width / 2 - plant.puck_radius) * rng.uniform(-0.8, 0.8),
            )
            speed = rng.uniform(SHOT_SPEEDS[0], min(SHOT_SPEEDS[1], plant.max_puck_speed))
            shot = Shot(x, y, speed, rng.uniform(-widest, widest), bool(number % 2))
            if _bounces_into_goal(physics, x, y, *shot.velocity) == shot.banked:
                shots.append(shot)
                break
        else:
            raise InputError("hardly any shot reaches the goal of this table; check its drag and its walls")
    return shots


def defend(plant: HockeyRules, total: int, game: SeededGame) -> list[tuple[Shot, bool]]:
    """Plays one batch of `total` shots, with red's mallet unseen. Returns each, and whether it went in."""
    count = min(SHOTS_PER_BATCH, total - game.number * SHOTS_PER_BATCH)
    player, results, rules = game.player("blue"), [], cast(HockeyRules, game.config.rules)
    machines = machines_of(game.config, rules, plant)
    for number, shot in enumerate(draw_shots(plant, game.rng(1), count)):
        simulation = Simulation(rules, [_seed(game), number], plant, ["blue"], machines=machines)
        player.player.reset()
        results.append((shot, _lets_in(simulation, player, shot, _LONGEST_SHOT_S * plant.length)))
    return results


def _lets_in(simulation: Simulation, player: SimulatedPlayer, shot: Shot, longest_s: float) -> bool:
    """Plays one shot until the puck leaves blue's half. Returns whether it went in, own goals included."""
    simulation.serving = False
    puck, goals, launch = (
        simulation.table["puck"],
        simulation.table["goals"],
        round(_AIMING_S / simulation.dt),
    )
    put_puck(simulation.table, shot.x, shot.y, 0.0, 0.0)
    for frame in range(launch + math.ceil(longest_s / simulation.dt)):
        if frame == launch:
            put_puck(simulation.table, shot.x, shot.y, *shot.velocity)
        _play_frame(simulation, {BLUE: player}, frame)
        if goals[RED] or (puck[X] > 0 and puck[VX] > 0):
            break
    return bool(goals[RED])
