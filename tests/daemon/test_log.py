"""The session log and replay, on flights from the simulated clock."""

import errno
import importlib.metadata
import json
import random
import tracemalloc
from pathlib import Path

import pytest

from quadgame.config.loading import Overrides, load_config
from quadgame.daemon import log_writer
from quadgame.daemon.log_format import SIGNATURE, LogReader, pack_record
from quadgame.daemon.log_writer import LogWriter
from quadgame.errors import InputError
from quadgame.lab.replay import replay
from quadgame.planners.player import PlannerSpec
from quadgame.sim.rig import Rig
from tests.commands import quadgame_here
from tests.running import wait_for

PLUGIN = (
    "import pathlib\npathlib.Path('imported').touch()\n" + Path(__file__).with_name("planners.py").read_text()
)


def record_flight(path, blue="greedy", seconds=3, during=lambda rig: None, bend=lambda outputs: outputs):
    rig = Rig(load_config("quad", Overrides({"blue": blue, "red": "greedy"})))
    writer = LogWriter(Path(path), rig.config)
    rig.observers.append(
        lambda now, event, outputs: writer.append(pack_record(now, event, bend(outputs), 0.0))
    )
    rig.start()
    during(rig)
    rig.run(seconds)
    writer.close({"state": rig.phase})
    return rig


@pytest.fixture(scope="module")
def flight(tmp_path_factory):
    path = tmp_path_factory.mktemp("log") / "flight.qglog"
    record_flight(path)
    return path


def test_a_log_cut_at_any_byte_opens_up_to_its_last_whole_record(flight, folder):
    data, records, counts = flight.read_bytes(), list(LogReader(flight)), []
    for size in range(7000):
        Path("cut").write_bytes(data[:size])
        reader = LogReader(Path("cut"))
        read = list(reader)
        assert read == records[: len(read)] and not reader.complete and not reader.damage
        counts.append(len(read))
    assert counts == sorted(counts) and set(counts) == set(range(counts[-1] + 1)) and counts[-1] > 5


def test_a_damaged_log_gives_only_records_that_were_written(flight, folder):
    data, records, rng = flight.read_bytes()[:30_000], list(LogReader(flight)), random.Random(0)
    for _ in range(300):
        damaged = bytearray(data)
        damaged[at := rng.randrange(len(SIGNATURE), len(data) - 2000)] ^= rng.randrange(1, 256)
        Path("damaged").write_bytes(damaged)
        read = list(LogReader(Path("damaged")))
        assert read == records[: len(read)] and len(read) < 1 + at / 50


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"time,x,y\n1,2,3\n" * 9, "not a quadgame session log"), (SIGNATURE[:-1] + b"\x09", "upgrade it")],
)
def test_other_files_are_refused(folder, content, message):
    Path("other").write_bytes(content)
    result = quadgame_here("replay", "other")
    assert result.returncode == 2 and message in result.stderr


def test_a_log_is_never_overwritten(flight):
    before = flight.read_bytes()
    with pytest.raises(InputError, match="never overwritten"):
        LogWriter(flight, load_config("quad"))
    assert flight.read_bytes() == before


def test_a_full_disk_drops_records_and_says_so(flight, folder, monkeypatch):
    class FillingDisk:
        room = 5000

        def __init__(self, file):
            self.fileno, self.close, self._file = file.fileno, file.close, file

        def write(self, data):
            if not self.room:
                raise OSError(errno.ENOSPC, "No space left on device")
            self.room -= (written := self._file.write(data[: self.room]))
            return written

    real_open = Path.open
    monkeypatch.setattr(log_writer, "_MAX_QUEUED_BYTES", 20_000)
    with monkeypatch.context() as patch:
        config, disks = load_config("quad", Overrides({"blue": "greedy", "red": "greedy"}, ["mock=true"])), []
        log_writer.build_info()
        patch.setattr(
            Path,
            "open",
            lambda *args, **options: disks.append(FillingDisk(real_open(*args, **options))) or disks[0],
        )
        writer = LogWriter(Path("full.qglog"), config)
    records = list(LogReader(flight))
    for record in records[:500]:
        writer.append(pack_record(*record))
    assert "No space left" in wait_for(lambda: writer.error) and writer.dropped
    disks[0].room = 10**9
    wait_for(lambda: not writer.error)
    writer.append(pack_record(*records[500]))
    writer.close({"state": "idle"})

    reader = LogReader(Path("full.qglog"))
    assert len(list(reader)) + reader.dropped == 501 and not reader.damage
    result = replay(Path("full.qglog"))
    assert (result.differing, result.complete) == (0, False) and "dropped" in result.notes[0]


def test_replay_reproduces_late_plans_restarts_and_reloads(folder):
    def mishaps(rig):
        for seconds in (0.09, float("inf"), 0.001):
            rig.plan_seconds["blue"] = seconds
            rig.run(2)
        rig.load("red", PlannerSpec(name="hover"))

    status = record_flight("rough.qglog", during=mishaps).core.status()
    assert status["late_plans"] > 10 and status["players"]["blue"]["planner_failures"] > 0
    result = replay(Path("rough.qglog"))
    assert (result.ticks, result.differing, result.complete) == (status["ticks"], 0, True)
    assert result.plans_rerun > 40


def test_replay_notices_a_command_that_the_core_would_not_give(folder):
    def bend(outputs):
        return [
            one._replace(target=(0.0,) * 4) if getattr(one, "frame", 0) == 900 else one for one in outputs
        ]

    record_flight("bent.qglog", bend=bend)
    result = replay(Path("bent.qglog"))
    assert result.differing == 1 and result.first_differences[0][1:4] == (900, "blue", "target")


def test_another_planner_shows_where_it_differs(flight):
    result = quadgame_here("replay", flight, "--blue", "hover", "--json")
    found = json.loads(result.stdout)
    assert result.returncode == 1 and found["differing"] == found["plans_differing"] > 0
    assert {(one["side"], one["replayed"]) for one in found["first_differences"]} == {("blue", "hover")}
    assert replay(flight, Overrides({}, ["rules.blue.yaw_rate=0.1"])).differing > 0


def test_code_that_only_the_log_names_is_never_imported(folder):
    Path("mine.py").write_text(PLUGIN)
    record_flight("mine.qglog", blue="mine.py:Turner")
    Path("imported").unlink()
    unnamed = replay(Path("mine.qglog"))
    assert not Path("imported").exists()
    assert unnamed.differing == 0 and "was not run again" in unnamed.notes[0]
    with pytest.raises(InputError, match="--trust"):
        replay(Path("mine.qglog"), Overrides({}, ["players.blue.planner.action=7"]))
    assert not Path("imported").exists()

    named = replay(Path("mine.qglog"), Overrides({"blue": "mine.py:Turner"}))
    assert (named.differing, named.plans_rerun, named.notes) == (0, 2 * unnamed.plans_rerun, [])


@pytest.mark.parametrize("name", ["my_planners:Turner", "turner"])
def test_planners_by_module_and_by_entry_point(folder, monkeypatch, name):
    Path("my_planners.py").write_text(PLUGIN)
    Path("mine-1.dist-info").mkdir()
    Path("mine-1.dist-info/METADATA").write_text("Name: mine\nVersion: 1\n")
    Path("mine-1.dist-info/entry_points.txt").write_text("[quadgame.planners]\nturner = my_planners:Turner\n")
    monkeypatch.syspath_prepend(folder)
    importlib.invalidate_caches()
    assert record_flight("mine.qglog", blue=name).commands["blue"].velocity[3] > 0
    assert (
        replay(Path("mine.qglog")).notes and not replay(Path("mine.qglog"), Overrides({"blue": name})).notes
    )


def test_a_damaged_log_is_no_success(flight, folder):
    data = bytearray(flight.read_bytes())
    data[len(data) // 2 : len(data) // 2 + 600] = bytes(600)
    Path("damaged").write_bytes(data)
    result = quadgame_here("replay", "damaged")
    assert result.returncode == 1 and "is damaged" in result.stdout


def test_a_replayed_planner_gets_its_lists_as_lists(folder):
    Path("mine.py").write_text(
        "class Listed:\n"
        "    def __init__(self, rules, rng, turns): self.turns = turns + [6]\n"
        "    def plan(self, state, budget): return self.turns[-1]\n"
    )
    record_flight(
        "mine.qglog", during=lambda rig: rig.load("blue", PlannerSpec(name="mine.py:Listed", turns=[7]))
    )
    result = replay(Path("mine.qglog"), trusted=["mine.py:Listed"])
    assert (result.differing, result.notes) == (0, [])


def test_replay_streams(flight, folder):
    def peak(path):
        tracemalloc.start()
        replay(path)
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    record_flight("long.qglog", seconds=40)
    assert Path("long.qglog").stat().st_size > flight.stat().st_size + 1_500_000
    peak(flight)
    assert peak(Path("long.qglog")) < peak(flight) + 300_000
