"""Compiles the kernels that many test processes would each compile. Give it quad, hockey or camera."""

import sys
import tempfile
from pathlib import Path

from quadgame.config.loading import Overrides, load_config
from quadgame.lab.logs import read_log
from quadgame.planners.player import PlannerSpec
from quadgame.plugins import find_game
from quadgame.sim.rig import Rig
from tests.commands import quadgame_here


def warm_up_game(game, *assignments):
    """Runs its planners, its simulated game, its emulated lab and the analysis of its log."""
    rig = Rig(load_config(game, Overrides({}, assignments)))
    for name in find_game(game).planners:
        rig.load("blue", PlannerSpec(name=name))
    with tempfile.TemporaryDirectory() as folder:
        log, changes = Path(folder, "game.qglog"), [f"--set={each}" for each in assignments]
        match = quadgame_here(
            "match", game, *changes, "--games=1", "--seconds=1", "--workers=1", "--log", log
        )
        assert match.returncode == 0, match.stderr
        read_log(log)


def warm_up_camera():
    from quadgame.drivers.camera.emulator.rendered import RenderedCamera

    RenderedCamera(load_config("hockey").rules, ["blue"], 0)


if __name__ == "__main__":
    match sys.argv[1]:
        case "quad":
            warm_up_game("quad")
        case "hockey":
            warm_up_game("hockey", "players.red=null")  # against the simulated person
        case "camera":
            warm_up_camera()
