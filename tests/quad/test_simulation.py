"""The compiled game of `match`, `train` and Gymnasium, held to the real core, drivers and emulators."""

import numpy as np
import pytest

from quadgame.config.loading import Overrides, load_config
from quadgame.daemon.core.events import Ask, Plan
from quadgame.games.api import SIDES
from quadgame.games.quad.constants import OTHER, OWN
from quadgame.games.quad.dynamics import in_box, step
from quadgame.games.quad.layout import OPPONENT, YAW, U, Z
from quadgame.games.quad.rules import QuadRules
from quadgame.games.quad.simulation import Simulation
from quadgame.games.quad.starts import Starts, draw_gusts
from quadgame.sim.rig import Rig

CALM = np.zeros((1, 2, 4))
SCRIPTS = """
import numpy as np

class Rammer:
    '''Holds each choice for a while, and mostly chooses to fly at the other drone.'''
    def __init__(self, rules, rng, continuous):
        self.rng, self.continuous, self.speed, self.left = rng, continuous, rules.blue.speed[0], 0

    def plan(self, state, budget):
        self.left -= 1
        if self.left < 0:
            way = state[7:10] - state[:3]
            wish = np.append(way / np.linalg.norm(way), 0) + self.rng.normal(0, [0.7, 0.7, 0.2, 0.7])
            axis = abs(wish).argmax()
            self.action = self.speed * wish if self.continuous else 2 * axis + (wish[axis] < 0)
            self.left = 6
        return self.action
"""


def flown(folder, name, continuous, seconds):
    """Returns the rig, blue's state and both references at each decision, and each side's actions."""
    (folder / "scripts.py").write_text(SCRIPTS)
    planner = f"{{name: 'scripts.py:Rammer', continuous: {continuous}}}"
    changes = [f"players.{side}.planner={planner}" for side in SIDES]
    rig = Rig(load_config(name, Overrides({}, [*changes, "rules.capture=null", "rules.flight.starts={}"])))
    states, references, plans = [], [], {side: [] for side in SIDES}

    def note(now, event, outputs):
        for ask in (output for output in outputs if isinstance(output, Ask) and output.side == "blue"):
            states.append(ask.state)
            references.append([rig.core.arena._pilots[side].reference.values for side in SIDES])
        if isinstance(event, Plan):
            plans[event.side].append(event.action)

    rig.observers.append(note)
    rig.start()
    rig.run(seconds)
    return rig, np.array(states), references, plans


def replayed(rules, rig, real, references, plans):
    """Plays the flight's actions again. Returns the errors by step, drone and slot, and the overrides.

    Small errors decide on which side of a corner a drone passes, so it is put right every 12 steps.
    """
    simulation = Simulation(rules, real[:1], profiles=rig.config.lineup.profiles)
    errors, overrides = [], 0
    for number in range(len(real) - 1):
        if number % 12 == 0:
            simulation.restart(real[number][None])
            simulation._games["references"] = references[number]
        for player, side in enumerate(SIDES):
            simulation.act_each(player, [plans[side][number]])
        simulation.advance(rules.step_s, CALM)
        errors.append(simulation.states()[0] - real[number + 1])
        overrides += simulation.overridden.sum()
    return abs(np.reshape(errors, (-1, 2, OPPONENT))), overrides


@pytest.mark.parametrize(
    ("name", "continuous", "seconds"),
    [("quad", False, 30), ("quad-chase", True, 30), ("quad-pursuit", True, 20)],
)
def test_the_same_actions_fly_the_same_paths_as_through_the_real_core(folder, name, continuous, seconds):
    rig, *flight = flown(folder, name, continuous, seconds)
    rules, steps = rig.config.rules, len(flight[0])
    assert steps >= seconds / rules.step_s
    errors, overrides = replayed(rules, rig, *flight)
    abstract_errors, _ = replayed(rules.model_copy(update={"abstract": True}), rig, *flight)
    real_overrides = sum(slot.tally.shield_overrides for slot in rig.core.slots.values())
    speed = rules.blue.speed[0]
    assert errors[..., :Z].mean() < min(0.08 * speed, 0.6 * abstract_errors[..., :Z].mean())
    assert errors[..., U:YAW].mean() < 0.08 * speed
    assert errors[..., YAW].mean() < 0.05
    assert real_overrides > 0.2 * steps
    assert overrides == pytest.approx(real_overrides, rel=0.35)


@pytest.mark.parametrize("name", ["quad", "quad-pursuit"])
def test_drones_that_fly_at_random_keep_apart_and_out_of_the_obstacles(name):
    rules, rng = load_config(name, Overrides({}, ["rules.capture=null"])).rules, np.random.default_rng(0)
    simulation, ranges = Simulation(rules, Starts("random", rules).draw(50, rng)), []
    for number in range(300):
        if number % 20 == 0:
            simulation.act(OWN, rng.integers(9, size=50))
            simulation.act(OTHER, rng.normal(0, 2, (50, 4)))
        simulation.advance(rules.step_s, draw_gusts(rules, 50, rng))
        drones = simulation.states().reshape(50, 2, OPPONENT)
        ranges.append(np.linalg.norm(drones[:, 0, :Z] - drones[:, 1, :Z], axis=1).min())
        if number % 10 == 0:
            assert not any(in_box(*drone[:U], simulation.constants) for drone in drones.reshape(-1, OPPONENT))
    assert rules.flight.separation < min(ranges) < rules.flight.separation + 0.2


def test_the_abstract_game_is_the_papers_step():
    rules, rng = QuadRules(abstract=True), np.random.default_rng(0)
    state = Starts("random", rules).draw(1, rng)
    simulation = Simulation(rules, state)
    for gusts in draw_gusts(rules, 100, rng):
        own, other = rng.integers(9, size=(2, 1))
        simulation.act(OWN, own)
        simulation.act(OTHER, other)
        simulation.advance(rules.step_s, gusts[None])
        state = step(state[0], own[0], other[0], gusts, simulation.constants)[None]
        assert (simulation.states() == state).all()
