import csv
import json
from collections import Counter

import jsonschema
import numpy as np
import pytest
from mcap.reader import make_reader

from quadgame.config.loading import Overrides
from quadgame.daemon.log_format import SIGNATURE, LogReader, sealed
from quadgame.errors import InputError
from quadgame.lab.export.writer import csv_text, export
from quadgame.lab.logs import read_log
from quadgame.lab.viewer import report
from quadgame.lab.viewer.recorded import Recorded
from quadgame.lab.viewer.tape import Block, unpack
from tests.commands import quadgame_here


def test_arrays_agree_with_the_daemon(hockey_log):
    log = read_log(hockey_log)
    frames, players = log.frames, log.summary["players"]
    assert len(frames["time"]) == log.summary["ticks"] and not log.flaw
    assert frames["blue_goals"][-1] == players["blue"]["goals"] >= 1
    assert frames["red_goals"][-1] == players["red"]["goals"] >= 2
    assert frames["blue_latency_ms"][frames["blue_source"] == "planner"] == pytest.approx(0.5)
    assert np.nanmedian(frames["prediction_error_mm"]) < 5
    assert frames["pose_age_ms"][-1] > 500
    assert [mark.text for mark in log.events if mark.kind == "fault"] == [log.summary["fault"]]


def test_match_saves_a_game_whose_costs_are_the_daemons(folder):
    arguments = "match quad --blue greedy --red hover --games 2 --workers 1 --seconds 4 --log game.qglog"
    assert (result := quadgame_here(*arguments.split())).returncode == 0, result.stderr
    log = read_log("game.qglog")
    for side, figures in log.summary["players"].items():
        assert log.frames[f"{side}_mean_cost"][-1] == pytest.approx(figures["mean_cost"], abs=0.05)


def test_csv_has_a_row_for_each_frame(hockey_log, tmp_path):
    export(LogReader(hockey_log), tmp_path / "out.csv", force=False)
    rows, frames = (
        list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines())),
        read_log(hockey_log).frames,
    )
    assert [row["state"] for row in rows] == frames["state"].tolist()
    np.testing.assert_allclose([float(row["blue_x"] or "nan") for row in rows], frames["blue_x"], atol=1e-6)
    with pytest.raises(InputError, match="--force"):
        export(LogReader(hockey_log), tmp_path / "out.csv", force=False)


def test_names_stay_text_in_csv():
    assert next(csv.reader([csv_text('=cmd("a",\n1)')])) == ['\'=cmd("a", 1)']


def test_mcap_messages_follow_their_schemas(hockey_log, tmp_path):
    frames, counts = export(LogReader(hockey_log), tmp_path / "out.mcap", force=False), Counter()
    with (tmp_path / "out.mcap").open("rb") as file:
        for schema, channel, message in make_reader(file, validate_crcs=True).iter_messages():
            counts[channel.topic] += 1
            if counts[channel.topic] % 200 == 1:
                content, shape = json.loads(message.data), json.loads(schema.data)
                jsonschema.Draft7Validator(shape).validate(content)
                assert content.keys() <= shape["properties"].keys()
    assert counts["/frames"] == frames and counts["/poses"] and counts["/events"]


@pytest.mark.parametrize("ending", [b"\x92\xce", b"\xc1", sealed(b"\x95\x01\x02\x03\x04\x05")])
def test_a_broken_log_is_read_up_to_the_break(hockey_log, tmp_path, ending):
    reader = LogReader(hockey_log)
    for _ in range(500):
        next(reader.payloads)
    (tmp_path / "cut").write_bytes(hockey_log.read_bytes()[: len(SIGNATURE) + reader.offset] + ending)
    log = read_log(tmp_path / "cut")
    assert "last whole record" in log.flaw
    assert 0 < (count := len(log.frames["time"])) < 500
    assert log.frames["time"].tolist() == read_log(hockey_log).frames["time"][:count].tolist()


def test_a_thinned_report_keeps_the_frames_before_a_fault(hockey_log, tmp_path, monkeypatch):
    whole = Recorded(hockey_log, Overrides())
    whole.run()
    budget = 0.8 * sum(len(block.data) for block in whole.tape.blocks.values())
    monkeypatch.setattr(report, "BUDGET_BYTES", budget)
    report.write_report(Recorded(hockey_log, Overrides()), tmp_path / "out.html", force=False)
    data = json.loads(
        (tmp_path / "out.html").read_text().split('application/json">')[1].split("</script>")[0]
    )
    (fault,) = (mark["time"] for mark in data["news"]["marks"] if mark["kind"] == "fault")
    times = np.concatenate([unpack(Block(**block))["time"] for block in data["blocks"]])
    assert sum(len(block["data"]) for block in data["blocks"]) <= budget
    assert np.diff(times[(times > fault - 1) & (times < fault)]).max() < 0.006 < np.diff(times).max()
