"""Compiles one game's kernels, before many test processes would each do so. Give it the game's name."""

import sys

from quadgame.config.loading import load_config
from quadgame.planners.player import PlannerSpec
from quadgame.planners.registry import BUILT_IN
from quadgame.sim.rig import Rig

if __name__ == "__main__":
    rig = Rig(load_config(sys.argv[1]))
    rig.run(0.1)
    for name in BUILT_IN[rig.config.game]:
        rig.load("blue", PlannerSpec(name=name))
