"""Logs in format 1, written by release 0.1.0 on its emulators at 50 Hz.

hockey: eight goals by blue, three of them in gaps of 0.33 s in the poses; a reload; corrections of +2, -5
(refused) and, after the last frame, -1 for red. quad: a pause, a reload, and a landing without poses.
guardian: the landing after a daemon's death.
"""

import csv
import lzma
from pathlib import Path

import msgpack
import numpy as np
import pytest

from quadgame.config.loading import Overrides
from quadgame.daemon.core.events import CallHook, Notice, ScoreChanged
from quadgame.daemon.log_format import SIGNATURE, LogReader, pack_mark, sealed
from quadgame.drivers.api import Command
from quadgame.lab.calibrate.sources import read_session
from quadgame.lab.compare.games import read_games
from quadgame.lab.export.writer import export
from quadgame.lab.logs import read_log, read_steps
from quadgame.lab.replay import replay
from quadgame.lab.viewer.recorded import Recorded
from quadgame.lab.viewer.report import write_report

TICKS = {"hockey": 362, "quad": 862, "guardian": 161}


@pytest.fixture
def old(tmp_path):
    def unpack(name):
        path = tmp_path / f"{name}.qglog"
        path.write_bytes(lzma.decompress((Path(__file__).parent / f"format1/{name}.qglog.xz").read_bytes()))
        return path

    return unpack


def payloads(path):
    with path.open("rb") as file:
        signature, *envelopes = msgpack.Unpacker(file)
    assert signature == ["quadgame-log", 1]
    return [payload for _, payload in envelopes]


def marks(log, *kinds):
    return [mark for mark in log.events if mark.kind in kinds]


@pytest.mark.parametrize("name", TICKS)
def test_every_record_and_output_is_read(old, name):
    stored = [one for one in map(msgpack.unpackb, payloads(old(name))) if len(one) == 5]
    reader = LogReader(old(name))
    for (kind, when, _, outputs, _), (time, event, read, _) in zip(stored, reader, strict=True):
        assert (kind, when) == (type(event).__name__, time)
        for (output_kind, fields), output in zip(outputs, read[len(read) - len(outputs) :], strict=True):
            assert type(output).__name__ == output_kind or (output_kind, type(output)) == ("Tell", CallHook)
            assert msgpack.unpackb(msgpack.packb(output))[: len(fields)] == fields
    assert reader.complete and not reader.damage


@pytest.mark.parametrize("name", TICKS)
def test_export_and_report_hold_every_frame(old, name, tmp_path):
    rows = export(LogReader(old(name)), tmp_path / "out.csv", force=False)
    with (tmp_path / "out.csv").open() as file:
        assert [row["timer"] for row in csv.DictReader(file)].count("0") == TICKS[name] == rows
    assert export(LogReader(old(name)), tmp_path / "out.mcap", force=False) == rows
    source = Recorded(old(name), Overrides())
    assert write_report(source, tmp_path / "out.html", force=False) == rows and not source.tape.flaw


def test_a_game_with_gaps_that_ended_8_to_1_says_so(old):
    log = read_log(old("hockey"))
    assert (log.frames["blue_goals"][-1], log.frames["red_goals"][-1]) == (8, 1)
    assert [(int(mark.time), mark.side) for mark in marks(log, "goal")] == [(n, "blue") for n in range(8)]
    assert [mark.event for mark in marks(log, "correction")] == [("red", 2, 2, True), ("red", 1, -1, True)]
    assert [(mark.side, mark.text) for mark in marks(log, "reload")] == [("red", "still")]
    (game,) = read_games(old("hockey"))
    assert (game.figures["blue"]["goals"], game.figures["red"]["goals"], game.abort) == (8, 1, "")
    assert game.seconds == pytest.approx(8.0)


def test_the_daemons_final_score_overrules_the_count(old, tmp_path):
    *records, end = payloads(old("hockey"))
    summary = msgpack.unpackb(end)[1]
    summary["players"]["blue"]["goals"] = 9
    path = tmp_path / "nine.qglog"
    path.write_bytes(SIGNATURE[:-1] + b"\1" + b"".join(map(sealed, [*records, pack_mark("end", summary)])))
    assert list(LogReader(path))[-1].outputs == [ScoreChanged("blue", 9, 1, True)]
    assert read_log(path).frames["blue_goals"][-1] == 9


def test_states_have_their_triggers_and_causes(old):
    log, lost = read_log(old("quad")), "blue is not tracked; check its markers and the mocap"
    assert [mark.event for mark in marks(log, "state", "fault")] == [
        ("starting", "arm", "arm"),
        ("playing", "settled", ""),
        ("holding", "pause", "pause"),
        ("playing", "resume", "resume"),
        (lost,),
        ("landing", "fault", lost),
        ("fault", "settled", ""),
    ]
    assert set(log.frames["blue_mode"][log.frames["timer"] == 1]) == {"run", "land"}
    (game,) = read_games(old("quad"))
    assert (game.planners, game.abort) == ({"blue": "greedy", "red": "hover"}, lost)
    assert marks(read_log(old("guardian")), "state")[0].event == ("landing", "take_over", "the daemon died")


def test_scripts_from_the_released_manual_still_run(old):
    outputs = [output for time, event, outputs, took in LogReader(old("quad")) for output in outputs]
    assert Notice("info", "holding: pause") in outputs
    assert {output.mode for output in outputs if type(output) is Command} == {"off", "run", "land"}
    log = read_log(old("quad"))
    assert np.isfinite(log.frames["blue_latency_ms"][log.frames["state"] == "playing"].max())


def test_calibrate_and_train_get_their_data(old):
    session = read_session(old("hockey"))
    assert len(session.traces["blue"].times) == TICKS["hockey"] and session.stretches["blue"]
    assert sum(step.side == "blue" for step in read_steps(old("hockey"), "hockey")) == 353
    assert sum(step.side == "blue" for step in read_steps(old("quad"), "quad")) == 11


def test_replay_first_says_that_another_build_made_it(old):
    result = replay(old("hockey"))
    assert "another build" in result.notes[0] and "'0.1.0'" in result.notes[0]
    assert (result.ticks, result.plans_differing) == (TICKS["hockey"], 0)
