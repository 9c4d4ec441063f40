"""Installs the systemd service: its user, its unit and a first configuration."""

import importlib.metadata
import os
import shlex
import shutil
import stat
import subprocess
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from quadgame.configs import shipped_configs
from quadgame.errors import InputError
from quadgame.files import write_atomically

UNIT = Path("etc/systemd/system/quadgame.service")
USERS = Path("etc/sysusers.d/quadgame.conf")
CONFIG = Path("etc/quadgame/config.yaml")
HIDDEN = [Path(name) for name in ("/home", "/root", "/run/user", "/tmp", "/var/tmp")]  # by the unit

_PACKAGE = Path(__file__).parent.parent
_SHIPPED_PYTHON = "/opt/quadgame/bin/python"  # as the shipped unit has it
_USER_LINES = (
    'u quadgame - "quadgame control daemon" /var/lib/quadgame\nm quadgame dialout\nm quadgame video\n'
)
_REMEDY = """Install quadgame where it can, on the system's Python. In the checkout:
  sudo /usr/bin/python3 -m venv --clear /opt/quadgame
  sudo /opt/quadgame/bin/pip install -c constraints.txt .
  sudo chmod -R a+rX /opt/quadgame
  sudo /opt/quadgame/bin/quadgame install-service"""


def install(root: Path) -> Iterator[str]:
    """Yields what became of each file. One that exists is kept."""
    if not shutil.which("systemd-sysusers"):
        raise InputError("systemd-sysusers was not found; without systemd, use `quadgame run`")
    python = shlex.quote(sys.executable).replace("%", "%%")
    contents = {
        USERS: _USER_LINES,
        UNIT: (_PACKAGE / "systemd" / UNIT.name).read_text().replace(_SHIPPED_PYTHON, python),
        CONFIG: shipped_configs()["quad"].read_text().replace("mock: false", "mock: true "),
    }
    for name, text in contents.items():
        path = root / name
        if not os.path.lexists(path):
            write_atomically(path, text.encode())
            yield f"created {path}"
        elif name == CONFIG or (path.is_file() and path.read_bytes() == text.encode()):
            yield f"kept {path}"
        else:
            yield f"kept {path}, which differs from this installation's; to replace it, remove it and rerun"
    _run("systemd-sysusers", f"--root={root}", USERS.name)
    if root == Path("/") and Path("/run/systemd/system").is_dir():  # systemd is running
        _run("systemctl", "daemon-reload")


def installed_paths() -> list[Path]:
    """Of this Python, its standard library, quadgame and its dependencies."""
    dependency = str(importlib.metadata.distribution("numba").locate_file("numba/__init__.py"))
    return [Path(name) for name in (sys.executable, os.__file__, __file__, dependency)]


def out_of_reach(paths: Iterable[Path]) -> str:
    """Why the service could not read one of these files, and what to do. Empty if it can read them all."""
    for path in (form for given in paths for form in (given, given.resolve())):
        for part in (*reversed(path.parents), path):
            if part in HIDDEN:
                return f"the service cannot see {path}: its unit hides {part}. {_REMEDY}"
            if not part.stat().st_mode & (stat.S_IROTH if part == path else stat.S_IXOTH):
                return f"the service's user cannot read {path}: {part} is closed to others. {_REMEDY}"
    return ""


def _run(*command: str) -> None:
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        raise InputError(f"`{shlex.join(command)}` failed: {result.stderr.strip()}\nMend that, and rerun")
