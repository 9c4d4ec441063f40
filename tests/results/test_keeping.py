"""What logs and models keep, on the simulated clock."""

import errno
import os
import shutil
from pathlib import Path

import pytest

from quadgame.config.loading import Overrides, load_config
from quadgame.daemon import idle, log_writer
from quadgame.daemon.log_format import LogReader, pack_record
from quadgame.daemon.log_writer import LogWriter
from quadgame.drivers.mocap.message import Frame
from quadgame.errors import InputError
from quadgame.games.api import ARMED
from quadgame.lab.compare.games import read_games
from quadgame.lab.replay import replay
from quadgame.planners.model_file import load_model
from quadgame.planners.resources import Resources, import_named
from quadgame.sim.rig import Rig
from tests.commands import run_here
from tests.quad.test_learned_planners import play, player_of


@pytest.mark.parametrize(("game", "planner"), [("quad", "hover"), ("hockey", "still")])
def test_idle_stretches_are_left_out_and_games_replay_exactly(folder, monkeypatch, game, planner):
    monkeypatch.setattr(idle, "STILL_S", 0.5)
    rig = Rig(load_config(game, Overrides({"blue": planner, "red": planner}, ["mock=true"])))
    writer, armed = LogWriter(Path("a.qglog"), rig.config), []
    kept = idle.IdleFilter(writer.append, lambda: rig.phase in ARMED, mock=True)

    def record(now, event, outputs):
        kept.append(pack_record(now, event, outputs, 0.0))
        armed.extend([now] * (rig.phase in ARMED))

    rig.observers.append(record)
    for _ in range(2):
        rig.run(4)
        rig.order("estop")
        rig.order("reset")
        rig.run(2)
        rig.start()
        rig.run(1)
        rig.order("stop")
        rig.run_until(lambda: rig.phase not in ARMED, 60)
    rig.run(3)
    kept.mark_gap()
    assert not writer.close(rig.core.status())

    reader, result = LogReader(Path("a.qglog")), replay(Path("a.qglog"))
    assert {record.time for record in reader} >= set(armed) and reader.idle_gaps >= 5
    assert (result.ticks, result.differing, result.complete) == (rig.core.ticks, 0, True)
    assert [played.abort for played in read_games(Path("a.qglog"))] == ["", ""]


def test_movement_is_logged_while_disarmed_and_noise_is_not():
    written = []
    kept = idle.IdleFilter(written.append, lambda: False)

    def count_kept(start, place, role="blue"):
        written.clear()
        for time in range(start, start + 1000):
            kept.append(pack_record(time, Frame(time, time, False, {role: place(time)}, 0.0), [], 0.0))
        return len(written)

    flicker = [(1.0, 1.0, 0.0), (1.004, 1.0, 0.0), (0.0, 0.0, 0.0), (float("nan"),) * 3]
    assert count_kept(0, lambda time: flicker[time % 4]) == idle.STILL_S
    assert count_kept(1000, lambda time: (0.01 * time, 1.0, 0.0)) == 1 + 1000  # with the gap's mark
    drifting = count_kept(2000, lambda time: (0.01 * time, 1.0, 0.0), "puck")
    assert drifting == pytest.approx(idle.UNATTENDED_S + idle.STILL_S, abs=5)
    kept.keeps_movement = False
    assert count_kept(3000, lambda time: (0.01 * time, 1.0, 0.0)) == 0


def no_space(*_):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def test_a_log_that_is_moved_is_followed_and_one_that_cannot_be_restored_is_reported(folder, monkeypatch):
    writer = LogWriter(Path("logs/a.qglog"), load_config("quad"))
    Path("logs").rename("old")
    assert not writer.close({"state": "idle"}) and writer.path.samefile("old/a.qglog")
    assert LogReader(writer.path).header and not Path("logs").exists()

    writer = LogWriter(Path("logs/a.qglog"), load_config("quad"))
    monkeypatch.setattr(log_writer, "_copy_and_switch", no_space)
    shutil.rmtree("logs")
    assert "was deleted, and cannot be written again" in writer.close({"state": "idle"})


def test_a_log_that_the_disk_may_not_hold_is_reported(folder, monkeypatch):
    monkeypatch.setattr(log_writer.os, "fdatasync", no_space)
    assert "No space left" in LogWriter(Path("a.qglog"), load_config("quad")).close({"state": "idle"})


def test_an_unwritable_save_to_is_refused_by_check_but_not_by_match(folder, capsys):
    Path("file").touch()
    learner = (
        "--set",
        "players.blue.planner={name: lspe, learn: true, save_to: file/a.npz}",
        "--red",
        "hover",
    )
    assert "`save_to`: cannot write" in run_here(capsys, "check", "quad", *learner, status=2)
    assert run_here(capsys, "match", "quad", *learner, "--games=2", "--seconds=1", "--workers=1", "--json")


def test_a_model_that_cannot_be_saved_is_kept_elsewhere(folder):
    player = player_of("lspe", learn=True, save_to="share/a.npz")
    player.check_save()
    play(player, 210, cap=1)
    Path("share").touch()
    with pytest.raises(InputError, match=r"cannot write .* is kept in") as failure:
        player.save()
    (kept,) = folder.glob("lspe-learned-*.npz")
    assert str(kept) in str(failure.value) and load_model(str(kept), "lspe")


def test_sources_cover_a_package_but_not_its_libraries(folder, monkeypatch):
    files = {
        "lab_x/__init__.py": "",
        "lab_x/planner.py": "import json, numpy, quadgame.errors\nfrom . import a\ndef later(): import lab_y",
        "lab_x/a.py": "from .deep.b import B",
        "lab_x/deep/b.py": "B = 1\ndef never(): from .... import nothing; import absent",
        "lab_x/unused.py": "",
        "lab_y.py": "raise SystemExit",
    }
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    monkeypatch.syspath_prepend(folder)
    for _ in range(2):  # the same when it is imported already
        with (resources := Resources()).in_use():
            import_named("lab_x.planner:later")
        assert sorted(resources.sources) == ["lab_x", "lab_x.a", "lab_x.deep.b", "lab_x.planner", "lab_y"]
