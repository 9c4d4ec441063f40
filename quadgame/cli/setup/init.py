"""`quadgame init`."""

import argparse
from pathlib import Path

from quadgame.configs import shipped_configs
from quadgame.errors import InputError, suggest


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help=f"one of: {', '.join(sorted(shipped_configs()))}")
    parser.add_argument("file", metavar="FILE", type=Path, nargs="?", help="default: NAME.yaml")


def run(arguments: argparse.Namespace) -> int:
    shipped = shipped_configs()
    if arguments.name not in shipped:
        raise InputError(
            f"no shipped configuration is called '{arguments.name}'; {suggest(arguments.name, shipped)}"
        )
    path = arguments.file or Path(f"{arguments.name}.yaml")
    try:
        with path.open("xb") as file:
            file.write(shipped[arguments.name].read_bytes())
    except OSError as error:
        raise InputError(f"cannot create {path}: {error.strerror}; choose another name") from None
    print(path)
    return 0
