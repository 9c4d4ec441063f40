"""The page of a log, in a browser."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from quadgame.config.loading import Overrides, load_config
from quadgame.daemon.core.events import Correction
from quadgame.errors import InputError
from quadgame.games.api import Phase
from quadgame.lab.logs import read_log
from quadgame.lab.viewer import report
from quadgame.lab.viewer.recorded import Recorded
from quadgame.planners.player import PlannerSpec
from quadgame.sim.rig_log import logged_rig
from tests.commands import quadgame_here
from tests.running import wait_for

RAISES = """
class Raises:
    def __init__(self, rules, rng): ...

    def observe(self, state, executed, dt):
        raise ZeroDivisionError("oops")

    def plan(self, state, budget):
        return 8
"""


def seek(page, time):
    page.evaluate("time => seek(time)", time)
    wait_for(lambda: page.evaluate("!drawing && Boolean(rowsAtCursor())"))


def card(page, side):
    cells = page.locator(f"#{side}-card dl > *").all_text_contents()
    return dict(zip(cells[::2], cells[1::2], strict=True))


def score(page):
    return [page.inner_text(f"#{side}-score") for side in ("blue", "red")]


def hockey(*assignments):
    return load_config("hockey", Overrides({"blue": "still", "red": "still"}, assignments))


def shoot(rig):
    rig.world.table.put_puck(0.3, 0.063, 1.0, 0.0)
    rig.run(0.9)


def test_a_log_is_scrubbed_to_its_fault(page, view, hockey_log):
    log = read_log(hockey_log)
    (fault,) = (mark for mark in log.events if mark.kind == "fault")
    page.goto(view(hockey_log))
    expect(page.locator("#events .fault")).to_be_visible()
    expect(page.locator("#note")).to_have_text("")
    box = page.locator("#timeline").bounding_box()
    page.mouse.move(box["x"] + 100, box["y"] + 30)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"], box["y"] + 30)
    page.mouse.up()
    expect(page.locator("#banner")).to_have_text(f"Fault: {fault.text}")
    page.click("#events .fault button")
    frame = int(log.frames["frame"][log.frames["time"] <= fault.time][-1])
    expect(page.locator("#clock")).to_contain_text(f"frame {frame}")
    for _ in range(2):
        page.keyboard.press("ArrowLeft")
    expect(page.locator("#clock")).to_contain_text(f"frame {frame - 2}")
    expect(page.locator("#state")).to_have_text("playing")
    expect(page.locator("#red-score")).to_have_text(str(log.summary["players"]["red"]["goals"]))


def test_a_report_stands_alone_and_shows_a_replay(page, folder, hockey_log):
    assert quadgame_here("report", hockey_log, "--out", "game.html", "--blue", "scripted").returncode == 0
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((folder / "game.html").as_uri())
    page.click("#events .fault button")
    expect(page.locator("#replay-caption")).to_contain_text(
        re.compile(r"scripted: \d\d? %.*still: 100 %", re.S)
    )
    expect(page.locator("#title")).to_contain_text("</script><img src=x>")
    times = [text.split()[0] for text in page.locator("#events li").all_inner_texts()]
    assert page.locator("#events .goal").count() and times == sorted(times, reverse=True)
    assert len(requests) == 1 and not page.locator("img").count()


def test_a_page_says_that_its_viewer_has_ended(page, view, hockey_log):
    page.goto(view(hockey_log))
    expect(page.locator("#events .fault")).to_be_visible()
    view.processes[0].kill()
    expect(page.locator("#banner")).to_contain_text("The viewer has ended")


def test_the_score_is_the_daemons_through_gaps_corrections_and_a_guardian(page, show, tmp_path):
    with logged_rig(hockey(), tmp_path / "gaps.qglog") as rig:
        rig.start()
        for _ in range(3):
            rig.tamper = lambda frame: []
            rig.run(0.33)
            rig.tamper = lambda frame: [frame]
            shoot(rig)
        rig.feed(Correction("blue", -1))
        rig.order("stop")
        assert rig.run_until(lambda: rig.phase is Phase.STOPPED, 5)
        rig.tamper = lambda frame: []
        rig.run(0.5)
        rig.feed(Correction("red", 4))
    goals = [player["goals"] for player in rig.core.status()["players"].values()]
    assert goals[0] >= 2 and goals[1] >= 4
    show(tmp_path / "gaps.qglog")
    seek(page, rig.now)
    assert score(page) == list(map(str, goals))
    assert page.locator("#events .goal").count() == sum(goals) + 1 - 4
    expect(page.locator("#events .correction")).to_contain_text(["red's score +4", "blue's score -1"])

    with logged_rig(hockey(), tmp_path / "guardian.qglog") as rig:
        observers, rig.observers = rig.observers, []
        rig.start()
        rig.feed(Correction("blue", 8))
        rig.run(0.1)
        rig.observers = observers
        rig.take_over("the daemon died")
        rig.run(0.5)
    show(tmp_path / "guardian.qglog")
    assert score(page) == ["8", "0"] and "the guardian's log" in page.inner_text("#title")
    assert read_log(tmp_path / "guardian.qglog").frames["blue_goals"][-1] == 8


def test_a_won_match_names_its_winner_and_twin_frames_can_be_stepped_over(page, show, tmp_path):
    with logged_rig(hockey("rules.first_to=1"), tmp_path / "won.qglog") as rig:
        rig.start()
        rig.tamper = lambda frame: [frame, frame]
        rig.run(0.02)
        rig.tamper, twins_until = lambda frame: [frame], rig.now
        shoot(rig)
    show(tmp_path / "won.qglog")
    seek(page, twins_until)
    times = [page.keyboard.press("ArrowLeft") or page.evaluate("cursor") for _ in range(8)]
    assert (np.diff(times) < 0).all() and times[0] - times[-1] < 0.021
    seek(page, rig.now)
    assert page.inner_text("#banner") == "blue wins 1\N{EN DASH}0"


def test_only_believed_poses_and_used_plans_are_shown_as_such(page, show, quad_log):
    log = read_log(quad_log)
    frames, (fault,) = log.frames, [mark for mark in log.events if mark.kind == "fault"]
    show(quad_log)
    dropped = frames["time"][frames["blue_plan_dropped"] == 1][0]
    seek(page, dropped + 0.02)
    assert (card(page, "blue")["action"], card(page, "blue")["from"][:8]) == ("\N{EN DASH}", "fallback")
    assert card(page, "red")["from"].startswith("planner") and card(page, "red")["action"] != "\N{EN DASH}"

    rejected = frames["blue_rejected"] == 1
    seek(page, frames["time"][rejected][-1])
    assert (card(page, "blue")["pose"], card(page, "red")["pose"]) == ("pose rejected", "tracked")
    assert frames["pose_age_ms"][rejected][-1] > 50

    landing = np.flatnonzero(frames["blue_mode"] == "land")[0]
    seek(page, frames["time"][landing] + 0.02)
    blue, seen = card(page, "blue"), np.flatnonzero(np.isfinite(frames["blue_x"]))[-1]
    assert [blue[name] for name in ("mode", "from", "action", "pose")] == [
        "land",
        "safety",
        "\N{EN DASH}",
        "not tracked",
    ]
    shown = [float(number.replace("\N{MINUS SIGN}", "-")) for number in blue["x y z"].split()]
    assert shown == pytest.approx([frames[f"blue_{axis}"][seen] for axis in "xyz"], abs=0.006)
    seek(page, fault.time + 0.01)
    assert "red's robot is lost" in page.inner_text("#banner") and card(page, "red")["robot"] == "lost"
    expect(page.locator("#events .warning", has_text="red's robot is lost: its link broke")).to_have_count(1)
    banner, stage = (page.locator(name).bounding_box() for name in ("#banner", "#stage"))
    assert banner["y"] + banner["height"] <= stage["y"]


def test_a_thinned_report_keeps_the_score_at_a_goal_and_the_trails(
    page, show, hockey_log, quad_log, monkeypatch
):
    monkeypatch.setattr(report, "BUDGET_BYTES", 15_000)
    show(hockey_log)
    assert page.evaluate("ABOUT.stride") > 3
    page.locator("#events .goal button").last.click()
    expect(page.locator("#blue-score")).to_have_text("1")
    show(quad_log)
    seek(page, page.evaluate("cursor") + 2)
    trail = page.evaluate("pathOf(rowsAtCursor(), 'blue', 0.04)")
    assert page.evaluate("ABOUT.stride") > 3 and len(trail) > 10 and np.isfinite(trail).all()
    assert card(page, "red")["action"] != "\N{EN DASH}"


def test_a_replay_marks_differences_and_failures_and_follows_reloads(page, show, quad_log, tmp_path):
    show(quad_log, {"blue": "hover"})
    first = page.evaluate("tape.marks.find((mark) => mark.kind === 'difference').time")
    seek(page, first - 0.001)
    page.keyboard.press("PageDown")
    assert page.evaluate("cursor") == first
    plans = np.isfinite(read_log(quad_log).frames["red_action"]).sum()
    assert f"red star_minimax: 100 % the same in all {plans} plans" in page.inner_text("#replay-caption")

    (tmp_path / "raises.py").write_text(RAISES)
    show(quad_log, {"blue": f"{tmp_path}/raises.py:Raises"})
    assert "it failed in" in page.inner_text("#replay-caption") and "oops" in page.inner_text("#events")

    show(quad_log, assignments=["rules.costs.far_range=3"])
    assert "with rules.costs.far_range=3" in page.inner_text("#replay-caption")
    assert page.locator("#events .difference").count()
    with pytest.raises(InputError, match="would change nothing"):
        Recorded(quad_log, Overrides({}, ["deadline_ms=50"]))

    with logged_rig(hockey(), tmp_path / "reload.qglog") as rig:
        rig.start()
        rig.load("red", PlannerSpec(name="scripted"), after=0.2)
        rig.run(0.4)
    show(tmp_path / "reload.qglog", {"blue": "scripted"})
    assert "red still:" in page.inner_text("#replay-caption")
    seek(page, rig.now)
    assert "red scripted:" in page.inner_text("#replay-caption")


def test_the_page_fits_a_projector_a_small_window_and_a_phone(page, show, quad_log):
    show(quad_log)
    page.keyboard.press("Shift+P")
    page.reload()
    expect(page.locator("aside")).to_be_hidden()
    expect(page.locator("#red-name")).to_have_text("star_minimax")
    assert page.locator("#red-name").evaluate("name => name.scrollWidth <= name.clientWidth")
    assert "lower is better" in page.inner_text("#score-kind")
    page.keyboard.press("p")
    page.locator("#stop").evaluate("stop => stop.hidden = false")  # as on a live page
    for width in (880, 390):
        page.set_viewport_size({"width": width, "height": 700})
        page.locator("#events .fault button").click()
        expect(page.locator("#red-card")).to_be_visible()
        expect(page.locator("#stop")).to_be_in_viewport()
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    stop, score, title = (page.locator(name).bounding_box() for name in ("#stop", "#blue-score", "h1"))
    assert stop["width"] >= 80 and stop["height"] >= 44 and score["height"] > 1.5 * title["height"]
