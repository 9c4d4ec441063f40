import json
import signal
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest

import quadgame.lab.hockey.train
from quadgame.cli.main import main
from quadgame.config.loading import Overrides, load_config
from quadgame.daemon.log_format import pack_record
from quadgame.daemon.log_writer import LogWriter
from quadgame.games.hockey.rules import HockeyRules
from quadgame.lab.hockey.train import optimiser, ppo
from quadgame.lab.hockey.train.tables import draw_setups
from quadgame.planners.hockey.models import load_learned
from quadgame.planners.hockey.observation import FEATURES
from quadgame.planners.hockey.ranges import ANY_FORCES, ANY_SIZE, measures
from quadgame.sim.rig import Rig


@pytest.fixture
def command(folder, monkeypatch, capsys):
    """Runs a command in this process. Returns its JSON, or its complaint."""

    def run(line, status=0):
        monkeypatch.setattr(sys, "argv", ["quadgame", *line.split(), "--json", "--workers", "1"])
        with warnings.catch_warnings():
            assert main() == status
        printed = capsys.readouterr()
        return printed.err if status else json.loads(printed.out)

    return run


def play_with(command, planner, model, status=0, more=""):
    line = f"match hockey --blue {planner} --set players.blue.planner.model={Path(model).absolute()} {more}"
    return command(f"{line} --games 1 --seconds 0.5", status)


def test_a_tiny_step_model_beats_constant_velocity_and_plans(command, folder):
    result = command("train dynamics hockey --out a.npz --samples 32000 --steps 300 --layers 12 12")
    assert result["puck_mm"] < 0.5 * result["puck_constant_velocity_mm"]
    assert result["mallet_mm"] < 0.25 * result["mallet_constant_velocity_mm"]
    play_with(command, "learned_mpc", "a.npz")
    assert [path.name for path in folder.iterdir()] == ["a.npz"]


def test_a_window_model_of_any_shape_plans_with_the_posts_sampler_only(command):
    shape = "--window 3 --horizon 10 --reduction 5 --planned 2 --layers 16"
    result = command(f"train dynamics hockey --out a.npz --samples 8000 --steps 50 {shape}")
    assert (result["network"], result["parameters"], result["ahead_ms"]) == ("32-16-8", 664, 50)
    play_with(command, "learned_mpc", "a.npz")
    assert "window model" in play_with(
        command, "learned_mpc", "a.npz", 2, "--set players.blue.planner.sampler=mpc"
    )


def test_a_seed_fixes_a_clone_and_self_play_goes_on_from_it(command, folder):
    for name in "ab":
        command(
            f"train bc hockey --blue scripted --dagger 1 --samples 999 --steps 40 --layers 8 --out {name}.npz"
        )
    command("train selfplay hockey --clone a.npz --iterations 2 --tables 32 --out c.npz")
    first, second, improved = (
        load_learned(f"{name}.npz", kind, HockeyRules()).network("policy", FEATURES, 2).parameters
        for name, kind in (("a", "bc"), ("b", "bc"), ("c", "selfplay"))
    )
    assert (first == second).all()
    assert 0 < np.abs(improved - first).max() < 0.01
    play_with(command, "selfplay", "c.npz")
    assert "--clone bc.npz" in play_with(command, "selfplay", "c.npz", 2, "--set rules.lag_s=0.1")


def test_logs_are_cloned(command, folder):
    changes = ["rules.rally_s=1.2", "rules.safety.slow_s=0"]
    rig = Rig(load_config("hockey", Overrides({"blue": "scripted"}, changes)))
    writer = LogWriter(folder / "game.qglog", rig.config)
    rig.observers.append(lambda now, event, outputs: writer.append(pack_record(now, event, outputs, 0.0)))
    rig.start()
    rig.run(6)
    writer.close({})
    for preset in ("senses", "post"):
        result = command(
            f"train bc hockey --from game.qglog --preset {preset} --layers 8 --steps 20 --out {preset}.npz"
        )
        assert 1150 < result["samples"] <= 1200
        assert result["episodes"] >= 4
        play_with(command, "bc", f"{preset}.npz")
    assert "without --preset" in command("train selfplay hockey --clone post.npz --out b.npz", 2)
    assert "record more" in command("train dynamics hockey --from game.qglog --out b.npz", 2)
    assert "frames a second" in command(
        "train bc hockey --from game.qglog --set rules.frame_rate_hz=100 --out b.npz", 2
    )


def test_ctrl_c_leaves_a_model_that_plays(command, folder, monkeypatch):
    network = optimiser.Regression.network
    monkeypatch.setattr(
        optimiser.Regression, "network", lambda self: signal.raise_signal(signal.SIGINT) or network(self)
    )
    line = "train bc hockey --blue scripted --samples 400 --layers 8 --steps 30 --out a.npz"
    assert "a-checkpoint.npz" in command(line, 130)
    assert not (folder / "a.npz").exists()
    play_with(command, "bc", "a-checkpoint.npz")


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("dynamics hockey --horizon 50 --reduction 7", "does not divide"),
        ("dynamics hockey --post-table --layers 5", "leave those flags out"),
        ("dynamics hockey --samples 100", "record more"),
        ("bc hockey --preset post --dagger 2", "plain cloning"),
        ("bc hockey --preset post --any-table", "one table"),
        ("bc hockey --from missing.qglog", "missing.qglog"),
        ("selfplay hockey --clone dynamics-hockey", "kind 'dynamics'"),
    ],
)
def test_bad_input_is_refused(command, folder, line, complaint):
    assert complaint in command(f"train {line} --out a.npz", 2)
    assert not list(folder.iterdir())


def test_a_missing_extra_is_named_in_one_line(command, monkeypatch):
    monkeypatch.setitem(sys.modules, "jax", None)
    for name in ("optimiser", "cloning", "ppo"):
        monkeypatch.delitem(sys.modules, f"quadgame.lab.hockey.train.{name}")
        monkeypatch.delattr(quadgame.lab.hockey.train, name)
    (line,) = command("train selfplay hockey --out a.npz", 2).splitlines()
    assert "pip install" in line and "jax>=" in line


def test_tables_drawn_for_any_table_are_valid_and_fill_the_range():
    span = {**ANY_SIZE, **ANY_FORCES}
    setups = draw_setups(load_config("hockey-grbl"), span, 150, np.random.default_rng(0), exact=False)
    drawn = [measures(HockeyRules.model_validate(setup.rules.model_dump())) for setup in setups]
    for name, (low, high) in span.items():
        values, near = [each[name] for each in drawn], 0.2 * (high - low)
        assert min(values) < low + near and max(values) > high - near, name
    assert 0.5 < np.mean([bool(setup.machines) for setup in setups]) < 0.9


def test_advantages_stop_at_a_rallys_end():
    rewards, going_on = np.array([[0.0], [1.0], [5.0]]), np.array([[1.0], [0.0], [0.0]])
    first, second, third = ppo.advantages_of(rewards, going_on, np.full((4, 1), 0.0))[:, 0]
    assert 0.5 < first < second == 1
    assert third == 5
