"""No command replaces an input, a log, or a file that it was not told to replace."""

import os
import shutil
from pathlib import Path

import pytest

from quadgame.configs import shipped_configs
from quadgame.errors import InputError
from quadgame.files import check_output, drafted, write_atomically
from quadgame.lab.quad.train import lspe
from quadgame.planners.model_file import load_model
from quadgame.planners.resources import SHIPPED_MODELS
from tests.commands import run_here
from tests.daemon.test_log import record_flight

TRAIN = "train lspe game.yaml --games 2 --iterations 2 --features paper --workers 1 --json"


@pytest.fixture(scope="module")
def flight(tmp_path_factory):
    record_flight(path := tmp_path_factory.mktemp("log") / "flight.qglog", seconds=0.1)
    return path


@pytest.fixture
def lab(folder, flight):
    shutil.copy(flight, "flight.qglog")
    shutil.copy(shipped_configs()["quad"], "game.yaml")
    shutil.copy(SHIPPED_MODELS / "lspe-quad.npz", "start.npz")
    Path("mine.py").write_text("class Mine: pass\n")
    return folder


@pytest.mark.parametrize("link", [os.symlink, os.link, None])
@pytest.mark.parametrize(
    ("victim", "suffix", "line"),
    [
        ("flight.qglog", ".npz", "train lspe quad --from flight.qglog --out"),
        ("flight.qglog", ".npz", "train bc hockey --from flight.qglog --out"),
        ("flight.qglog", ".npz", "train lspe quad --out"),
        ("flight.qglog", ".png", "train lspe quad --from flight.qglog --out new.npz --plot"),
        ("flight.qglog", ".csv", "export flight.qglog --out"),
        ("flight.qglog", ".html", "report flight.qglog --out"),
        ("flight.qglog", ".csv", "compare flight.qglog --csv"),
        ("flight.qglog", ".png", "compare . --plot"),
        ("game.yaml", ".npz", "train lspe game.yaml --out"),
        ("start.npz", ".npz", "train lspe quad --model start.npz --out"),
        ("start.npz", ".npz", "train lspe quad --set players.blue.planner.model=start.npz --out"),
        ("start.npz", ".npz", "train selfplay hockey --resume start.npz --out"),
        ("mine.py", ".npz", "train lspe quad --features mine.py:Mine --out"),
        ("mine.py", ".npz", "train lspe quad --red mine.py:Mine --out"),
    ],
)
def test_force_never_replaces_an_input_or_a_log(lab, capsys, victim, suffix, line, link):
    before, out = Path(victim).read_bytes(), f"link{suffix}" if link else victim
    if link:
        link(victim, out)
    complaint = run_here(capsys, *line.split(), out, "--force", status=2)
    assert not link or "is an input" in complaint or "is a session log" in complaint
    assert Path(victim).read_bytes() == Path(out).read_bytes() == before


def test_a_file_that_appears_meanwhile_is_kept_and_so_is_the_result(folder):
    with pytest.raises(InputError, match=r"a-2\.csv"), drafted(Path("a.csv")) as file:
        file.write(b"result")
        Path("a.csv").write_text("theirs")
    assert {path.name: path.read_text() for path in folder.iterdir()} == {
        "a.csv": "theirs",
        "a-2.csv": "result",
    }
    write_atomically(Path("a.csv"), b"forced", force=True)
    assert Path("a.csv").read_text() == "forced"


def test_a_failed_write_leaves_the_old_file_and_no_draft(folder):
    Path("a.csv").write_text("old")
    with pytest.raises(KeyboardInterrupt), drafted(Path("a.csv"), force=True) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert {path.name: path.read_text() for path in folder.iterdir()} == {"a.csv": "old"}


@pytest.mark.parametrize("name", ["pipe", "x" * 300, "file/under", "dangling/under", "."])
def test_a_path_that_cannot_be_written_is_refused_beforehand(folder, name):
    os.mkfifo("pipe")
    Path("file").touch()
    Path("dangling").symlink_to("nowhere")
    with pytest.raises(InputError):
        check_output(Path(name), force=True)


def after_first_iteration(monkeypatch, action):
    iterate = lspe.iterate

    def disturbed(*arguments):
        iterations = iterate(*arguments)
        yield next(iterations)
        action()
        yield from iterations

    monkeypatch.setattr(lspe, "iterate", disturbed)


def test_training_keeps_a_file_that_appears_at_its_output(lab, capsys, monkeypatch):
    after_first_iteration(monkeypatch, lambda: Path("a.npz").write_text("theirs"))
    assert "a-2.npz" in run_here(capsys, *TRAIN.split(), "--out", "a.npz", status=2)
    assert Path("a.npz").read_text() == "theirs" and load_model("a-2.npz", "lspe")


def test_ctrl_c_of_lspe_keeps_the_best_model_and_any_earlier_checkpoint(lab, capsys, monkeypatch):
    def interrupt():
        raise KeyboardInterrupt

    after_first_iteration(monkeypatch, interrupt)
    for name in ("a-checkpoint.npz", "a-checkpoint-2.npz"):
        assert name in run_here(capsys, *TRAIN.split(), "--out", "a.npz", "--force", status=130)
        assert load_model(name, "lspe")
