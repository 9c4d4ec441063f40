"""The wheel works away from the checkout."""

import shlex
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

from quadgame import __version__, extras
from tests.running import quadgame

ROOT = Path(__file__).parent.parent


def test_the_wheel_holds_every_file_and_works_from_anywhere(folder, monkeypatch):
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    shutil.copytree(ROOT / "quadgame", "quadgame", ignore=shutil.ignore_patterns("__pycache__"))
    sources = {str(path) for path in Path("quadgame").rglob("*") if path.is_file()}
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation"], check=True, capture_output=True
    )
    with zipfile.ZipFile(next(Path("dist").glob("*.whl"))) as wheel:
        assert sources - set(wheel.namelist()) == set()
        wheel.extractall("installed")
    shutil.rmtree("quadgame")
    monkeypatch.setenv("PYTHONPATH", str(folder / "installed"))
    assert quadgame("--version").stdout == f"quadgame {__version__}\n"
    assert quadgame("check", "quad", "--blue", "hover").stdout.startswith("quad is valid")
    # This message points into the shipped file, and so shows which copy ran.
    assert str(folder / "installed") in quadgame("check", "quad", "--set", "game=hockey").stderr


def test_the_advice_for_each_extra_installs_its_packages_into_this_python():
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    for extra in declared.keys() - {"test", "bench"} | extras.EXTRAS.keys():
        command = shlex.split(extras.how_to_install(extra, "it").partition("install it with: ")[2])
        wanted = [requirement.partition(";")[0] for requirement in declared[extra]]
        assert command[-len(wanted) :] == wanted and sys.executable in command
