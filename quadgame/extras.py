"""The optional packages, and the one message that says how to install them."""

import importlib.util
import os
import shlex
import sys

from quadgame.errors import InputError

# extra: {module: requirement}, as in pyproject.toml
EXTRAS = {
    "bags": {"rosbags": "rosbags>=0.11"},
    "camera": {"cv2": "opencv-python-headless>=4.10"},
    "crazyflie": {"cflib": "cflib>=0.1.34,<0.2"},
    "mavlink": {"pymavlink": "pymavlink>=2.4.50"},
    "natnet": {"natnet": "natnet>=0.3"},
    "qualisys": {"qtm_rt": "qtm-rt>=3.1"},
    "ros2": {"cyclonedds": "cyclonedds>=11"},
    "train": {"gymnasium": "gymnasium>=1.0", "jax": "jax>=0.6", "optax": "optax>=0.2.4"},
    "vicon": {"motioncapture": "motioncapture>=1.1"},
    "video": {"av": "av>=14"},
}


def installed(module: str) -> bool:
    return importlib.util.find_spec(module) is not None


def has_extra(extra: str) -> bool:
    return all(map(installed, EXTRAS[extra]))


def require_extra(extra: str, needed_by: str) -> None:
    if not has_extra(extra):
        raise InputError(how_to_install(extra, needed_by))


def how_to_install(extra: str, needed_by: str) -> str:
    """Gives a command that works in any folder, however quadgame was installed.

    It names this Python, since a bare `pip` may be another's. It names the packages, and not
    `quadgame[extra]`, since an index may hold someone else's package under that name.
    """
    if installed("pip"):
        command = [sys.executable, "-m", "pip", "install"]
    else:  # uv makes environments without pip
        command = ["uv", "pip", "install", "--python", sys.executable]
    sudo = [] if os.access(sys.prefix, os.W_OK) else ["sudo"]
    line = shlex.join([*sudo, *command, *EXTRAS[extra].values()])
    return f"{needed_by} needs the extra `{extra}`; install it with: {line}"
