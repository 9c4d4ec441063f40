"""Games and sources from other packages, and what a log that names them may run."""

import json
import sys
from pathlib import Path

import pytest

from quadgame.config.loading import Overrides, amend, load_config
from quadgame.config.schema import Config
from quadgame.configs import shipped_configs
from quadgame.daemon.log_writer import LogWriter
from quadgame.errors import InputError
from quadgame.lab.logs import read_log
from tests.commands import run_here
from tests.mocap.harness import RunningBridge
from tests.running import LENIENT, quadgame, wait_for

GAME = """
import numpy as np

from quadgame.games.api import Body, Game
from quadgame.games.hockey.game import check_action
from quadgame.games.hockey.rules import HockeyRules
from quadgame.lab.results import Results

class DrillRules(HockeyRules):
    spot: float = 0.1

class Spot:
    def __init__(self, rules, rng, sign: int = 1):
        self.target = (rules.home[0], sign * rules.spot)

    def plan(self, state, budget):
        return self.target

def aim(game):
    return game.player("blue").decide(np.zeros(12), None, 0.0)[1]

def report(match):
    return Results({"aims": match.play(aim)[0], **match.options}, [], None)

GAME = Game(
    name="drill",
    rules=DrillRules,
    deadline_ms=50.0,
    waits_for_plan=True,
    bodies={"blue": Body(15.0), "red": Body(15.0), "puck": Body(1e6)},
    optional_sides=("red",),
    check_action=check_action,
    example_state=lambda rules: np.zeros(12),
    arena="quadgame.games.hockey.arena:HockeyArena",
    world="quadgame.sim.table_settings:TableSettings",
    robots_of="hockey",
    planners={"spot": "lab_game:Spot"},
    match="lab_game",
    match_games=2,
    match_flags={"coach": {"help": "a name"}},
)
"""
SOURCE = """
import itertools
import time
from pathlib import Path

from quadgame.drivers.mocap.api import Capture, MocapSettings

Path("imported").touch()

class Fixed(MocapSettings):
    x: float = 0.5

    def captures(self):
        for number in itertools.count(1):
            time.sleep(0.01)
            yield Capture(number, number / 100, [("blue", (self.x, 0.25, 0.0))])
"""
ROBOT = """
from pathlib import Path

from quadgame.drivers.zmq_robot.driver import ZmqRobotSettings

Path("imported").touch()

class Mine(ZmqRobotSettings):
    colour: str = "green"
"""
DRILL = """
game: {game}
rules: {{spot: 0.15}}
mocap: {{driver: {source}}}
players:
  blue: {{body: blue, planner: {{name: spot, sign: -1}}, robot: {{driver: zmq, bind: "tcp://127.0.0.1:*"}}}}
"""
MODULES = {"lab_game": GAME, "lab_source": SOURCE, "lab_robot": ROBOT}


def forget_modules():
    for name in MODULES:
        sys.modules.pop(name, None)


@pytest.fixture
def package(folder, monkeypatch):
    """The plugins' files, in a folder that is not on the import path."""
    monkeypatch.setattr(sys, "path", sys.path.copy())
    (folder / "package").mkdir()
    for name, text in MODULES.items():
        (folder / "package" / f"{name}.py").write_text(text)
    yield folder / "package"
    forget_modules()


def install(package, monkeypatch):
    (info := package / "lab-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: lab\nVersion: 1\n")
    (info / "entry_points.txt").write_text(
        "[quadgame.games]\ndrill = lab_game:GAME\nbroken = absent:GAME\n"
        "[quadgame.sources]\nfixed = lab_source:Fixed\n"
    )
    monkeypatch.syspath_prepend(package)
    monkeypatch.setenv("PYTHONPATH", str(package), prepend=":")


def write_log(name, config):
    LogWriter(Path(name), config).close({})
    forget_modules()
    Path("imported").unlink(missing_ok=True)


def test_a_game_in_a_file_runs_in_every_process_and_its_log_needs_trust(package, monkeypatch):
    (package / "drill.yaml").write_text(DRILL.format(game="lab_game.py:GAME", source="lab_source.py:Fixed"))

    result = quadgame("run", "package/drill.yaml", "--mock", "--duration", "1", *LENIENT)
    assert result.returncode == 0, result.stderr
    (log,) = Path("logs").glob("drill-*.qglog")
    with pytest.raises(InputError, match="QUADGAME_TRUST"):
        read_log(log)
    assert "lab_game" not in sys.modules

    monkeypatch.setenv("QUADGAME_TRUST", "package/lab_game.py:GAME")
    frames = read_log(log).frames
    assert set(frames["blue_action_y"][frames["blue_source"] == "planner"]) >= {-0.15}
    assert "lab_source" not in sys.modules


def test_an_installed_game_brings_its_planners_and_its_match(package, monkeypatch, capsys):
    install(package, monkeypatch)
    Path("drill.yaml").write_text(DRILL.format(game="drill", source="fixed"))
    result = quadgame("match", "drill.yaml", "--coach", "kim", "--workers", "2", "--json")
    assert json.loads(result.stdout) == {"aims": [-0.15, -0.15], "coach": "kim"}, result.stderr
    assert "--coach does not apply to hockey" in run_here(
        capsys, "match", "hockey", "--coach", "kim", status=2
    )
    with pytest.raises(InputError, match="did you mean 'sign'"):
        load_config("drill.yaml", Overrides({}, ["players.blue.planner.sig=1"]))
    write_log("drill.qglog", load_config("drill.yaml"))
    assert read_log("drill.qglog").config == load_config("drill.yaml")


@pytest.mark.parametrize("name", ["fixed", "package/lab_source.py:Fixed"])
def test_the_bridge_reads_a_source_from_another_package(package, folder, monkeypatch, name):
    if name == "fixed":
        install(package, monkeypatch)
    with RunningBridge.alone(folder, name, "0.75") as bridge:
        assert wait_for(bridge.receive)["bodies"]["blue"][:2] == [0.75, 0.25]


@pytest.mark.parametrize("form", ["package/{}.py", "{}"])
def test_a_log_opens_without_importing_the_drivers_that_it_names(package, monkeypatch, form):
    monkeypatch.syspath_prepend(package)
    robot, source = f"{form.format('lab_robot')}:Mine", f"{form.format('lab_source')}:Fixed"
    changes = [f"players.blue.robot={{driver: '{robot}', bind: 'ipc://x'}}", f"mocap={{driver: '{source}'}}"]
    config = load_config("hockey", Overrides({}, changes))
    write_log("mine.qglog", config)
    logged = read_log("mine.qglog").config
    assert logged.as_data() == config.as_data() and logged.robots["blue"].colour == "green"
    assert amend(logged, Overrides({}, ["deadline_ms=9"])).deadline_ms == 9
    assert not Path("imported").exists()


def test_a_log_opens_where_its_driver_is_not_installed():
    data = load_config("hockey").as_data() | {"mocap": {"driver": "elsewhere", "port": 7}}
    data["players"]["blue"]["robot"] = {"driver": "theirs", "gain": 2}
    data["emulator"] = {"seed": 3, "theirs": {"friction": 0.1}}
    config = Config.from_log(data)
    assert (config.mocap.port, config.robots["blue"].gain, config.emulator.seed) == (7, 2, 3)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("mocap.driver=vikon", "there is no source 'vikon'; did you mean 'vicon'"),
        ("mocap.driver=lab_source.py", "names no class"),
        ("mocap.driver=absent.py:Fixed", "there is no file .*package/absent.py"),
        ("mocap.driver=lab_source.py:Fixd", "has no 'Fixd'"),
        ("mocap.driver=lab_robot.py:Mine", "is no source; name a subclass of MocapSettings"),
        ("mocap.driver=json.py:Fixed", "another module is already called 'json'; rename the file"),
        ("mocap.driver=raises.py:Fixed", "failed to load: ZeroDivisionError"),
        ("game=lab_source.py:Fixed", "is no game"),
    ],
)
def test_a_bad_reference_is_explained(package, change, message):
    (package / "hockey.yaml").write_text(shipped_configs()["hockey"].read_text())
    (package / "json.py").write_text(SOURCE)
    (package / "raises.py").write_text("1 / 0")
    with pytest.raises(InputError, match=message):
        load_config("package/hockey.yaml", Overrides({}, [change]))
