import codecs
import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from quadgame.config.loading import Overrides, load_config
from quadgame.config.schema import Config
from quadgame.configs import shipped_configs
from quadgame.errors import InputError
from tests.running import quadgame

QUAD = shipped_configs()["quad"].read_text()
MISTAKES = """\
game: quad
deadline_ms: .nan
rules: {stp_s: 0.5}
mocap: {driver: zmq, connect: "tcp://127.0.0.1:5556"}
mock: true
mock: false
players:
  blue:
    body: one
    planner: {name: mpc}
    robot: {driver: qdrone2, listen: "127.0.0.1:18001", peer: 127.0.0.1}
  red:
    body: one
    planner: {name: gredy}
    robot: {driver: qdrone2, listen: "127.0.0.2:18001", peer: 127.0.0.1}
"""


def load(content, *assignments, **planners):
    Path("game.yaml").write_bytes(content.encode() if isinstance(content, str) else content)
    return load_config("game.yaml", Overrides(planners, assignments))


def test_all_mistakes_are_named_at_once_by_file_line_and_key(folder):
    Path("game.yaml").write_text(MISTAKES)
    result = quadgame("check", "game.yaml")
    assert (result.returncode, result.stdout) == (2, "")
    expected = [
        "game.yaml:2: deadline_ms: should be a finite number",
        "game.yaml:3: rules.stp_s: unknown key; did you mean 'step_s'?",
        "game.yaml:6: mock: repeats line 5",
        "game.yaml:10: players.blue.planner.name: 'mpc' plays hockey, not quad",
        "game.yaml:13: players.red.body: the body 'one' is also used by blue",
        "game.yaml:14: players.red.planner.name: there is no planner 'gredy'; did you mean 'greedy'?",
        "game.yaml:15: players.red.robot.listen: TCP port 18001 is also used by blue",
    ]
    assert [
        line[: len(start)] for line, start in zip(result.stderr.splitlines(), expected, strict=True)
    ] == expected


@pytest.mark.parametrize(
    "content",
    [
        codecs.BOM_UTF8 + QUAD.encode(),
        QUAD.replace("\n", "\r\n").encode(),
        QUAD.replace("\n", "\r\n").encode("utf-16"),
        codecs.BOM_UTF16_BE + QUAD.encode("utf-16-be"),
    ],
    ids=["bom", "crlf", "utf-16", "utf-16-be"],
)
def test_files_as_editors_save_them_load_like_clean_ones(folder, content):
    assert load(content) == load(QUAD)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "holds no keys"),
        ("game: quad\n\tmock: true", "game.yaml:2: not valid YAML"),
        (b"# caf\xe9\n" + QUAD.encode(), "save the file as UTF-8"),
        ("game: !!python/object/apply:os.getcwd []", "not valid YAML"),
        ("a: " + "[" * 5000, "game.yaml"),
        ("a: &a [*a]", "levels"),
        (
            "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(25)),
            "aliases",
        ),
        ("#" * 200_000, "too large"),
        (QUAD.replace("game: quad", "game: Quad"), "did you mean 'quad'"),
        (QUAD.replace("qdrone2", "grbl", 1), "players.blue.robot.listen: unknown key"),
        (QUAD.replace("depth: 4", "dept: 4"), "did you mean 'depth'"),
        (QUAD.replace("    planner: {name: lspe}\n", ""), "players.blue.planner: is missing"),
        (QUAD.partition("  red:")[0], "players.red: is missing"),
        (QUAD.partition("players:")[0] + "players: {}", "players"),
        (QUAD.replace("deadline_ms: 100", "deadline_ms: yes"), "deadline_ms: should be a valid number"),
    ],
    ids=range(15),
)
def test_bad_files_are_refused_with_the_cause(folder, content, message):
    with pytest.raises(InputError) as refusal:
        load(content)
    assert message in str(refusal.value)


def test_overrides_and_paths(folder):
    config = load(QUAD, "rules.step_s=1e-1", "players.red.planner.action=3", red="mine.py:Mine")
    assert config.rules.step_s == 0.1
    assert (config.planners["red"].name, config.planners["red"].options) == (
        f"{folder}/mine.py:Mine",
        {"action": 3},
    )
    assert config.folder == folder


def test_an_override_changes_one_user_of_an_alias(folder):
    shared = QUAD.replace("{name: lspe}", "&both {name: star_minimax}").replace(
        "{name: star_minimax, depth: 4}", "*both"
    )
    planners = load(shared, "players.red.planner.depth=2").planners
    assert (planners["blue"].options, planners["red"].options) == ({}, {"depth": 2})


@pytest.mark.parametrize("name", shipped_configs())
def test_shipped_configurations_survive_the_log(name):
    config = load_config(name)
    assert Config.model_validate(json.loads(json.dumps(config.as_data()))) == config


def test_init_copies_comments_and_never_overwrites(folder):
    assert quadgame("init", "quad").returncode == 0
    assert Path("quad.yaml").read_text() == QUAD
    Path("quad.yaml").write_text("mine")
    assert (quadgame("init", "quad").returncode, Path("quad.yaml").read_text()) == (2, "mine")


def keys_of(data, prefix=""):
    for key, value in data.items():
        yield prefix + key
        if isinstance(value, dict):
            yield from keys_of(value, f"{prefix}{key}.")


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text("az:.0/", max_size=6),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["name", "driver", "a"]), inner)
    ),
    max_leaves=4,
)


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(st.sampled_from(["quad", "hockey-grbl"]), st.data(), VALUES)
def test_any_value_at_any_key_loads_or_is_refused_plainly(name, data, value):
    key = data.draw(st.sampled_from(list(keys_of(load_config(name).as_data()))))
    try:
        config = load_config(name, Overrides({}, [f"{key}={json.dumps(value)}"]))
    except InputError as error:
        assert str(error)
    else:
        assert Config.model_validate(config.as_data()) == config


@pytest.mark.parametrize(
    ("emulator", "rate_hz"), [([], 120), (["emulator.seed=3"], 120), (["emulator.rate_hz=60"], 60)]
)
def test_the_emulated_mocap_follows_the_rules_unless_told_otherwise(emulator, rate_hz):
    config = load_config("hockey", Overrides({}, ["rules.frame_rate_hz=120", *emulator]))
    assert config.world_settings.rate_hz == rate_hz
    assert type(config).model_validate(config.as_data()).world_settings.rate_hz == rate_hz
