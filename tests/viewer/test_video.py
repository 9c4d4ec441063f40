import json

import av
import numpy as np
import pytest
from matplotlib.colors import to_rgb

from quadgame.cli.operate.demo import outcome
from quadgame.config.loading import Overrides, load_config
from quadgame.daemon.log_format import LogReader
from quadgame.errors import InputError
from quadgame.lab.export.writer import export
from quadgame.lab.logs import TimeRange, read_log
from quadgame.lab.video.picture import Picture
from quadgame.lab.video.writer import write_video
from quadgame.lab.viewer.colors import COLORS
from quadgame.plugins import find_game
from tests.commands import quadgame_here
from tests.running import quadgame


def pictures(path):
    with av.open(path) as video:
        return [(frame.time, frame.to_ndarray(format="rgb24")) for frame in video.decode()]


def where(rgb, color):
    """The columns and rows of the pixels that have this colour, below the score."""
    near = np.abs(rgb - 255 * np.array(to_rgb(COLORS[color]))).sum(axis=2) < 60
    near[: len(rgb) // 7] = False
    return np.argwhere(near)[:, ::-1]


@pytest.mark.parametrize(("name", "rate"), [("game.mp4", 30), ("game.GIF", 20)])
def test_a_video_shows_the_puck_where_and_when_it_was(hockey_log, tmp_path, name, rate):
    count = write_video(LogReader(hockey_log), tmp_path / name, False, TimeRange(1.5, 1.99), 0.5, 360)
    shown, frames = pictures(tmp_path / name), read_log(hockey_log).frames
    assert len(shown) == count == rate and shown[-1][0] == pytest.approx(1 - 1 / rate, abs=0.011)
    across = [np.median(where(rgb, "puck")[:, 0]) for _, rgb in shown]
    true = np.interp([1.5 + time / 2 for time, _ in shown], frames["time"], frames["puck_x"])
    assert np.ptp(true) > 0.05
    np.testing.assert_allclose(across, 320 + 524 * true, atol=6)


def test_the_command_takes_a_range_and_leaves_out_the_wait_before_arming(quad_log, folder):
    result = quadgame_here("export", quad_log, "--out", "a.gif", "--to", "0:05", "--speed", "4", "--json")
    armed = next(mark.time for mark in read_log(quad_log).events if mark.kind == "state")
    assert json.loads(result.stdout)["frames"] == pytest.approx((5 - armed) * 20 / 4, abs=1), result.stderr
    assert all(len(where(pictures("a.gif")[0][1], side)) for side in ("blue", "red"))


def test_a_range_outside_the_log_leaves_no_file(hockey_log, tmp_path):
    for write, name in [(write_video, "a.mp4"), (export, "a.csv")]:
        with pytest.raises(InputError, match=r"lasts 12\.\d s"):
            write(LogReader(hockey_log), tmp_path / name, False, TimeRange(100, 200))
    assert not list(tmp_path.iterdir())
    assert export(LogReader(hockey_log), tmp_path / "a.csv", False, TimeRange(1.001, 2.001)) == 200


@pytest.mark.parametrize("obstacles", ["null", "[{}, {centre: [1, 1], size: [0.2, 0.2, 3]}]"])
def test_a_picture_needs_no_log(obstacles):
    rules = load_config("quad", Overrides({}, [f"rules.obstacle={obstacles}"])).rules
    rgb = Picture(find_game("quad"), rules, 360).of_poses({"blue": (-1, 1, 0.4, 0), "red": (1, -1, 0.4, 0)})
    assert rgb.shape == (360, 480, 3)
    assert (np.median(where(rgb, "blue"), axis=0) + 100 < np.median(where(rgb, "red"), axis=0)).all()


@pytest.mark.slow
def test_the_demo_flies_lands_names_the_winner_and_leaves_a_report(folder):
    result = quadgame("demo", "--seconds", "0.5", "--json")
    summary = json.loads(result.stdout)
    assert result.returncode == 0 and summary["emulator"]["flights"] == {
        "blue": ["landed"],
        "red": ["landed"],
    }
    assert (
        outcome(summary) in result.stderr and "Try next" in result.stderr and "URI_Host" not in result.stderr
    )
    assert (folder / summary["report"]).stat().st_size
    for side, cost in (("blue", 0.35), ("red", -0.16)):
        summary["players"][side]["mean_cost"] = cost
    assert outcome(summary).startswith(
        "The winner is red (star_minimax), with a mean cost of -0.16 against 0.35"
    )
