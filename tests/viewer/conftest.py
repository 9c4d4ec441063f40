import json
import os
import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import expect, sync_playwright

from quadgame.config.loading import Overrides, load_config
from quadgame.daemon.core.events import Correction
from quadgame.games.api import Phase
from quadgame.lab.viewer.recorded import Recorded
from quadgame.lab.viewer.report import write_report
from quadgame.planners.player import PlannerSpec
from quadgame.sim.rig_log import logged_rig
from tests.running import PATIENCE_S

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="session")
def hockey_log(tmp_path_factory):
    """A goal, a correction, a reload and then a fault."""
    path = tmp_path_factory.mktemp("viewer") / "hockey.qglog"
    hidden = "emulator.faults=[{kind: hide_mallet, at_s: 12}]"
    label = 'label="</script><img src=x>"'
    config = load_config("hockey", Overrides({"blue": "still", "red": "still"}, [hidden, label]))
    with logged_rig(config, path) as rig:
        rig.start()
        rig.world.table.put_puck(0.3, 0.063, 1.0, 0.0)  # between the mallet and the post
        rig.run(1.0)
        rig.feed(Correction("red", 2))
        rig.load("red", PlannerSpec(name="still"))
        assert rig.run_until(lambda: rig.phase is Phase.FAULT, 20)
    return path


@pytest.fixture(scope="session")
def quad_log(tmp_path_factory):
    """Late plans, then a frozen pose, then no poses at all, and red's link breaks during the landing."""
    path = tmp_path_factory.mktemp("viewer") / "quad.qglog"
    boxes = "rules.obstacle=[{}, {centre: [1.2, 1.2], size: [0.1, 0.1, 2]}]"
    config = load_config("quad", Overrides({"blue": "greedy", "red": "star_minimax"}, [boxes]))
    with logged_rig(config, path) as rig:
        rig.start()
        rig.run(3.0)
        rig.plan_seconds["blue"] = 0.15
        rig.run(0.6)
        rig.plan_seconds["blue"] = 0.0005
        rig.run(1.0)
        frozen = rig.world.poses()["blue"]
        rig.tamper = lambda frame: [frame._replace(poses={**frame.poses, "blue": frozen})]
        rig.run(0.08)
        rig.tamper = lambda frame: [frame]
        rig.run(1.0)
        rig.tamper = lambda frame: []
        assert rig.run_until(lambda: rig.phase is Phase.LANDING, 2)
        rig.robots["red"].closed("reset by peer")
        rig.run(2.0)
    return path


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs `chromium` on PATH")
    expect.set_options(timeout=1000 * PATIENCE_S)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def page(browser):
    page, errors = browser.new_page(viewport={"width": 1100, "height": 620}, has_touch=True), []
    page.set_default_timeout(1000 * PATIENCE_S)
    page.on("pageerror", lambda error: errors.append(error))
    yield page
    page.close()
    assert not errors


@pytest.fixture
def show(page, tmp_path):
    """Opens the report of a log."""

    def open_report(log, planners=None, assignments=()):
        write_report(
            Recorded(log, Overrides(planners or {}, assignments)), tmp_path / "game.html", force=True
        )
        page.goto((tmp_path / "game.html").as_uri())
        expect(page.locator("#clock")).to_contain_text("frame")

    return open_report


@pytest.fixture(autouse=True)
def no_desktop(monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def view(folder):
    """Starts `quadgame view ARGUMENTS...`, and returns its address. `.processes` lists those started."""
    viewers = []

    def start(*arguments):
        command = [sys.executable, "-m", "quadgame", "view", "--json", *map(str, arguments)]
        viewers.append(subprocess.Popen(command, stdout=subprocess.PIPE))
        return json.loads(viewers[-1].stdout.readline())["url"]

    start.processes = viewers
    yield start
    for viewer in viewers:
        viewer.kill()
        viewer.communicate()
