"""`match` and `replay` say when a figure or a verdict does not mean what it seems to."""

import resource
from pathlib import Path

import pytest

from quadgame.config.loading import Overrides, load_config
from quadgame.daemon.log_format import SIGNATURE
from quadgame.daemon.log_writer import LogWriter
from quadgame.lab.logs import read_log
from quadgame.lab.replay import replay
from tests.commands import run_here
from tests.experiments.recorded import MINE, finish, recorded

MATCH = "match", "hockey", "--games=1", "--seconds=1", "--workers=1", "--blue=scripted", "--json"


def test_match_gives_the_saved_games_own_result(folder, capsys):
    saved = run_here(capsys, *MATCH, "--log=a.qglog")["logged"]
    players = read_log("a.qglog").summary["players"]
    assert saved["scores"] == {side: {"goals": player["goals"]} for side, player in players.items()}
    assert (saved["fault"], saved["seconds"]) == (None, pytest.approx(1))


def test_match_fails_if_the_saved_game_faults(folder, capsys):
    complaint = run_here(capsys, *MATCH, "--log=a.qglog", "--set=rules.safety.start_timeout_s=0.01", status=1)
    assert f"broke off after 0.0 s: {read_log('a.qglog').summary['fault']}" in complaint


def test_match_fails_if_the_log_cannot_be_written(folder, capsys):
    run_here(capsys, *MATCH, "--log=whole.qglog")  # whatever compiles does so now
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limits[1]))
    try:
        complaint = run_here(capsys, *MATCH, "--log=a.qglog", status=2)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "a.qglog: the log cannot be written" in complaint and not Path("a.qglog").exists()


def test_match_plays_the_person_rather_than_nobody(folder, capsys):
    data = run_here(capsys, *MATCH, "--seconds=10", "--set=players.red=null")
    assert data["red"]["planner"] == "person"
    assert data["blue"]["share"] == data["blue"]["goals"] / (data["blue"]["goals"] + data["red"]["goals"])


def test_a_log_without_frames_is_not_identical(folder, capsys):
    Path("empty").touch()
    Path("signature").write_bytes(SIGNATURE)
    LogWriter(Path("header"), load_config("quad")).close({})
    for name in ("empty", "signature", "header"):
        assert "nothing" in run_here(capsys, "replay", name, status=2)


def test_replay_says_that_a_trusted_planner_was_edited(folder):
    Path("copy").mkdir()
    for name, text in {"mine.py": MINE, "copy/mine.py": MINE, "y.txt": "0.1"}.items():
        Path(name).write_text(text)
    config = load_config("hockey", Overrides({"blue": "mine.py:Mine"}, ["mock=true", "players.red=null"]))
    with recorded(config, Path("a")) as rig:
        rig.run(0.1)
        finish(rig)
    Path("mine.py").write_text(MINE.replace("-0.3", "-0.2"))
    edited, copied = (replay(Path("a"), trusted=[name]) for name in ("mine.py:Mine", "copy/mine.py:Mine"))
    assert edited.plans_differing and "source of blue's planner has changed" in edited.notes[0]
    assert (copied.plans_rerun, copied.differing, copied.notes) == (edited.plans_rerun, 0, [])
