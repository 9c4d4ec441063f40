import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from quadgame.config.loading import Overrides, load_config
from quadgame.lab import service
from quadgame.lab.service import CONFIG, UNIT, USERS
from tests.running import quadgame

pytestmark = pytest.mark.skipif(
    not (shutil.which("systemd-sysusers") and shutil.which("systemd-analyze")), reason="needs systemd's tools"
)


@pytest.fixture
def root(tmp_path):
    result = quadgame("install-service", "--root", tmp_path, umask=0o077)
    assert result.returncode == 0, result.stderr
    return tmp_path


def analyze(*arguments):
    command = ["systemd-analyze", *map(str, arguments)]
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True).stdout


def test_it_sets_up_a_user_with_serial_access_and_a_mock_configuration_that_it_can_read(root):
    assert re.search(r"^quadgame:x:[1-9].*nologin$", (root / "etc/passwd").read_text(), re.MULTILINE)
    assert re.search(r"^dialout:.*:quadgame$", (root / "etc/group").read_text(), re.MULTILINE)
    assert load_config(str(root / CONFIG), Overrides({}, [])).mock
    assert [path.stat().st_mode & 0o777 for path in (root / CONFIG, root / CONFIG.parent)] == [0o644, 0o755]
    (start,) = re.findall(r"^ExecStart=(.*)", (root / UNIT).read_text(), re.MULTILINE)
    assert start.endswith(f" run /{CONFIG} --log-per-game --json")  # no --mock, which would arm


def test_nothing_is_overwritten(root):
    (root / CONFIG).write_text("mine")
    (root / USERS).unlink()
    (root / USERS).symlink_to(os.devnull)
    (root / UNIT).unlink()
    (root / UNIT).symlink_to("on-another-disk")
    lines = list(service.install(root))
    assert (root / CONFIG).read_text() == "mine"
    assert [(root / name).readlink().name for name in (USERS, UNIT)] == ["null", "on-another-disk"]
    assert [line.split()[0] for line in lines] == ["kept"] * 3
    assert ["differs" in line for line in lines] == [True, True, False]


def test_a_root_that_cannot_be_written_is_a_clear_error(tmp_path):
    (tmp_path / "file").touch()
    result = quadgame("install-service", "--root", tmp_path / "file")
    assert result.returncode == 2
    assert "cannot write" in result.stderr


def test_systemd_has_nothing_to_say_about_the_unit_even_with_an_odd_path(tmp_path, monkeypatch):
    python = tmp_path / "my 100%u venv" / "python"
    python.parent.mkdir()
    python.symlink_to(sys.executable)
    monkeypatch.setattr(sys, "executable", str(python))
    list(service.install(tmp_path))
    assert analyze("verify", tmp_path / UNIT) == ""
    python.unlink()
    assert "not executable" in analyze("verify", tmp_path / UNIT)


def test_the_unit_is_hardened(root):
    verdict = analyze("security", "--offline=true", root / UNIT).splitlines()[-1]
    assert float(re.search(r": (\d+\.\d) ", verdict)[1]) <= 3.0


@pytest.mark.parametrize("folder", ["/home", "/root", "/tmp"])
def test_an_install_that_the_unit_hides_is_noticed(folder):
    text = service.out_of_reach([Path(folder, "venv/bin/python")])
    assert f"hides {folder}" in text
    assert "-m venv" in text


def test_a_link_into_a_hidden_folder_or_a_closed_one_is_noticed(tmp_path, monkeypatch):
    monkeypatch.setattr(service, "HIDDEN", [Path("/home")])
    assert "is closed to others" in service.out_of_reach([tmp_path / "python"])  # pytest's are mode 0700
    shell = Path(shutil.which("sh", path=os.defpath))
    assert service.out_of_reach([shell]) == ""
    monkeypatch.setattr(Path, "resolve", lambda _: Path("/home/me/.pyenv/python"))
    assert "hides /home" in service.out_of_reach([shell])
