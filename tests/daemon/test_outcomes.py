"""What the core reports in typed outputs reaches the table of frames, and agrees with its status."""

import numpy as np

from quadgame.config.loading import Overrides, load_config
from quadgame.daemon.core.events import Correction
from quadgame.games.api import Phase
from quadgame.lab.logs import read_log
from quadgame.planners.player import PlannerSpec
from quadgame.sim.rig_log import logged_rig


def test_a_troubled_game_reads_as_the_daemon_saw_it(tmp_path):
    config = load_config("hockey", Overrides({"blue": "still", "red": "still"}))
    with logged_rig(config, tmp_path / "game.qglog") as rig:
        rig.start()
        rig.world.table.put_puck(0.3, 0.063, 1.0, 0.0)
        rig.run(0.16)
        rig.tamper = lambda frame: []  # the goal falls in this gap
        rig.run(0.33)
        rig.tamper = lambda frame: [frame._replace(poses={**frame.poses, "red": (0.0, 0.0, 0.0)})]
        rig.run(0.05)
        rig.tamper = lambda frame: [frame]
        rig.load("red", PlannerSpec(name="still"))
        rig.run(1.5)
        rig.plan_seconds["blue"] = 0.0045
        rig.run(0.05)
        rig.order("stop")
        assert rig.run_until(lambda: rig.phase is Phase.STOPPED, 10)
        rig.feed(Correction("red", 3))  # after the last frame
    log = read_log(tmp_path / "game.qglog")
    frames, players = log.frames, log.summary["players"]

    assert [frames[f"{side}_goals"][-1] for side in players] == [1, 3]
    assert [players[side]["goals"] for side in players] == [1, 3]
    assert [(mark.kind, mark.side) for mark in log.events if mark.side][2:] == [
        ("goal", "blue"),
        ("reload", "red"),
        ("correction", "red"),
    ]
    triggers = [mark.event.trigger for mark in log.events if mark.kind == "state"]
    assert triggers == ["arm", "settled", "stop", "settled"]

    on_timer = frames["timer"] == 1
    assert (~on_timer).sum() == log.summary["ticks"] and 29 <= on_timer.sum() <= 32
    assert set(frames["blue_mode"][on_timer]) == {"run"} and np.isnan(frames["blue_x"][on_timer]).all()
    rejected = sum(np.nansum(frames[f"{role}_rejected"]) for role in config.bodies)
    assert rejected == log.summary["rejected_poses"] and np.nansum(frames["red_rejected"]) == 10
    assert np.nansum(frames["blue_late_plan"]) == players["blue"]["late_plans"] > 30
    too_slow = frames["blue_plan_ms"] > config.deadline_ms
    assert too_slow.sum() >= 9 and (frames["blue_plan_dropped"][too_slow] == 1).all()
    assert not np.nansum(frames["red_plan_dropped"])
