"""Compiles one game's kernels, before many test processes would each do so. Give it the game's name."""

import sys

from quadgame.config.loading import load_config
from quadgame.drivers.camera.rendered import RenderedCamera
from quadgame.planners.player import PlannerSpec
from quadgame.plugins import find_game
from quadgame.sim.rig import Rig

if __name__ == "__main__":
    rig = Rig(load_config(sys.argv[1]))
    rig.run(0.1)
    for name in find_game(rig.config.game).planners:
        rig.load("blue", PlannerSpec(name=name))
    if rig.config.game == "hockey":
        RenderedCamera(rig.config.rules, ["blue"], 0)
