"""The example driver, installed as another package would be."""

import os
import shutil
import tomllib
from pathlib import Path

from quadgame.daemon.core.events import Telemetry
from quadgame.daemon.log_format import LogReader
from tests.daemon.flights import HOVERING
from tests.daemon.test_guardian import outcome
from tests.running import LENIENT, quadgame

EXAMPLE = Path(__file__).parents[2] / "examples" / "json_drone"
ROBOT = ("--set", "players.blue.robot={driver: json_drone, listen: '127.0.0.1:0', peer: 127.0.0.1}")


def install(site):
    """Writes what pip would: the module, and its metadata with the entry points. Returns the environment."""
    project = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]
    metadata = site / "json_drone-1.0.dist-info"
    metadata.mkdir(parents=True)
    shutil.copy(EXAMPLE / "json_drone.py", site)
    (metadata / "METADATA").write_text(f"Name: {project['name']}\nVersion: {project['version']}\n")
    with (metadata / "entry_points.txt").open("w") as file:
        for group, points in project["entry-points"].items():
            print(f"[{group}]", *(f"{name} = {value}" for name, value in points.items()), sep="\n", file=file)
    return os.environ | {"PYTHONPATH": os.pathsep.join([str(site), os.environ.get("PYTHONPATH", "")])}


def test_it_is_under_100_lines():
    assert len((EXAMPLE / "json_drone.py").read_text().splitlines()) < 100


def test_its_profile_bounds_the_rules(folder):
    run = quadgame(
        "check", *HOVERING, *ROBOT, "--set", "rules.blue.speed=[1.5,1,0.1]", env=install(folder / "site")
    )
    assert run.returncode == 2 and "must be at most 1, since a JSON drone goes no faster" in run.stderr


def test_it_flies_reports_its_battery_and_is_landed_by_the_guardian(run_daemon, folder):
    environment = install(folder / "site")
    daemon = run_daemon(*HOVERING, *ROBOT, "--mock", "--log", "flight.qglog", *LENIENT, env=environment)
    players = daemon.until_state("playing")["players"]
    assert 7 < players["blue"]["telemetry"]["battery_v"] < 8.4
    assert 14 < players["red"]["telemetry"]["battery_v"] < 16.8  # a QDrone 2
    children = daemon.children()
    daemon.process.kill()

    reader, _ = outcome(folder, children)
    assert reader.summary["fault"] == "the daemon died"
    assert reader.summary["emulator"]["flights"] == {"blue": ("landed",), "red": ("landed",)}
    assert not reader.summary["emulator"]["offences"]
    events = [record.event for record in LogReader(folder / "flight.qglog")]
    assert {event.side for event in events if isinstance(event, Telemetry)} == {"blue", "red"}
