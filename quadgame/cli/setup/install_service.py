"""`quadgame install-service`."""

import argparse
import os
import sys
from pathlib import Path

from quadgame.errors import InputError
from quadgame.lab.service import install, installed_paths, out_of_reach

_NEXT_STEPS = """Next:
  sudo systemctl enable --now quadgame    # starts disarmed; the first configuration is in mock mode
  sudo usermod -aG quadgame $USER         # then log in again
  quadgame arm"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--root", type=Path, default=Path("/"), metavar="DIR", help="install into a system image at DIR"
    )


def run(arguments: argparse.Namespace) -> int:
    root = arguments.root.resolve()
    this_system = root == Path("/")
    if obstacle := out_of_reach(installed_paths()):
        if this_system:
            raise InputError(obstacle)
        print(f"warning: {obstacle}", file=sys.stderr)  # the image may be laid out otherwise
    if this_system and os.geteuid():
        raise InputError(
            f"only root can install a service: sudo {sys.executable} -m quadgame install-service"
        )
    os.umask(0o022)  # whatever root's is, the service must read its configuration
    for line in install(root):
        print(line)
    if this_system:
        print(_NEXT_STEPS)
    return 0
