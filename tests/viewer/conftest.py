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


@pytest.fixture
def page():
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs `chromium` on PATH")
    expect.set_options(timeout=1000 * PATIENCE_S)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        page, errors = browser.new_page(viewport={"width": 1100, "height": 620}, has_touch=True), []
        page.on("pageerror", lambda error: errors.append(error))
        yield page
        browser.close()
    assert not errors


@pytest.fixture(autouse=True)
def no_desktop(monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def view(folder):
    """Starts `quadgame view ARGUMENTS...`, and returns its address."""
    viewers = []

    def start(*arguments):
        command = [sys.executable, "-m", "quadgame", "view", "--json", *map(str, arguments)]
        viewers.append(subprocess.Popen(command, stdout=subprocess.PIPE))
        return json.loads(viewers[-1].stdout.readline())["url"]

    yield start
    for viewer in viewers:
        viewer.kill()
        viewer.communicate()
