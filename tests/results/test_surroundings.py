"""Commands in odd surroundings give a result or a remedy, never a traceback."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from quadgame.config.loading import Overrides, load_config
from quadgame.configs import shipped_configs
from quadgame.errors import InputError
from tests.commands import run_here
from tests.daemon.test_log import record_flight
from tests.running import quadgame

LATIN_1 = os.fsdecode("café".encode("latin-1"))


def run_into(stdout, *arguments, unbuffered=""):
    return subprocess.run(
        [sys.executable, "-m", "quadgame", *arguments],
        stdout=stdout,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"PYTHONUNBUFFERED": unbuffered},
    )


@pytest.mark.parametrize(("unbuffered", "status"), [("", 0), ("1", 141)])
def test_a_closed_pipe_ends_a_command_quietly(folder, unbuffered, status):
    reading, writing = os.pipe()
    os.close(reading)
    result = run_into(writing, "init", "quad", unbuffered=unbuffered)
    assert not run_into(writing, "--help", unbuffered=unbuffered).stderr
    os.close(writing)
    assert (result.returncode, result.stderr) == (status, "") and Path("quad.yaml").exists()


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_output_that_a_full_disk_refuses_is_a_failure(folder, unbuffered):
    with Path("/dev/full").open("w") as full:
        result = run_into(full, "init", "quad", unbuffered=unbuffered)
    assert result.returncode == 2 and result.stderr.startswith("cannot write the output: No space")


def test_a_deleted_working_directory_is_named_but_does_not_hinder_an_estop(folder, monkeypatch):
    Path("gone").mkdir()
    monkeypatch.chdir("gone")
    (folder / "gone").rmdir()
    result = quadgame("run", "quad", "--mock")
    assert result.returncode == 2 and result.stderr.startswith("the working directory has been deleted")
    assert quadgame("estop").stderr.startswith("no daemon answers")


def test_names_in_latin_1(folder, capsys):
    record_flight(f"{LATIN_1}.qglog", seconds=0.1)
    for command, suffix in (("report", "html"), ("export", "csv"), ("export", "mcap")):
        assert run_here(capsys, command, f"{LATIN_1}.qglog", "--out", f"{LATIN_1}.{suffix}", "--json")[
            "frames"
        ]
    assert quadgame("init", "quad", f"{LATIN_1}.yaml").returncode == 0
    Path(LATIN_1).mkdir()
    with pytest.raises(InputError, match="not UTF-8; rename it"):
        load_config(str(Path(f"{LATIN_1}.yaml").rename(f"{LATIN_1}/game.yaml")))


@pytest.mark.parametrize("odd", ["\u00a0", "\u200b", "\u202f"])
def test_an_invisible_space_is_blamed_on_its_own_line(folder, odd):
    lines = shipped_configs()["quad"].read_text().splitlines()
    for number, line in enumerate(lines, 1):
        if ":" not in line.partition("#")[0]:
            continue
        for changed in (odd + line, line.replace(":", f":{odd}", 1)):
            Path("a.yaml").write_text("\n".join([*lines[: number - 1], changed, *lines[number:]]))
            with pytest.raises(InputError, match=rf"^a.yaml:{number}: holds a .*U\+{ord(odd):04X}"):
                load_config("a.yaml")
    assert load_config("quad", Overrides({}, [f"label=a{odd}b"])).label == f"a{odd}b"
