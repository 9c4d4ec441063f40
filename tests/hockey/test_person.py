import numpy as np

from quadgame.config.loading import Overrides, load_config
from quadgame.games.hockey.layout import BLUE, OPPONENT, RED
from quadgame.games.hockey.table import put_puck
from quadgame.lab.hockey.simulated_game import simulation_of
from quadgame.sim.rig import Rig

FULL = load_config("hockey-full", Overrides({"blue": "still"}, []))


def test_a_shot_is_noticed_after_200_to_250_ms():
    for seed in range(5):
        simulation = simulation_of(FULL, seed)
        simulation.serving, hand = False, simulation.table["mallets"][RED]
        put_puck(simulation.table, -0.5, 0.0, 0.0, 0.0)
        for _ in range(90):
            simulation.step()
        put_puck(simulation.table, -0.5, 0.0, 3.0, 0.28)
        start = simulation.table["time"]
        while abs(hand[1]) < 0.001:
            simulation.step()
        assert 0.2 < simulation.table["time"] - start < 0.29  # to move a millimetre, and the next frame


def test_a_person_uses_the_whole_half_strikes_hard_scores_and_is_not_tracked():
    simulation, frames = simulation_of(FULL, 0), []
    for _ in range(18_000):
        simulation.step()
        frames.append([*simulation.table["mallets"][RED, :2], *simulation.table["puck"]])
    hand_x, hand_y, _, puck_y, puck_vx, puck_vy = np.transpose(frames)
    assert 0 < hand_x.min() < 0.1 and np.abs(hand_y).max() > 0.4 and np.abs(puck_y).max() > 0.4
    assert 5 < np.hypot(puck_vx, puck_vy)[puck_vx < 0].max() < 7.5  # a hit adds to the puck's own speed
    assert simulation.table["goals"][RED] > 15 > 3 * simulation.table["goals"][BLUE]
    assert not simulation.state(BLUE)[OPPONENT + 1 :].any()


def test_mock_mode_has_the_same_person_and_shows_the_mallet_only_if_asked():
    for changes, seen in (([], False), (["players.red={body: red}"], True)):
        world = Rig(load_config("hockey-full", Overrides({"blue": "still"}, changes))).world
        world.table.put_puck(0.4, 0.1)
        for step in range(1, 600):
            world.advance(step / 500)
        assert world.table.record["touches"][RED] > 0
        assert ("red" in world.poses()) == seen
