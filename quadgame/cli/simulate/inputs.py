"""The files that a command reads, so that none of its outputs replaces one."""

import argparse
from collections.abc import Iterator
from pathlib import Path

from quadgame.config.loading import find_config
from quadgame.config.schema import Config
from quadgame.planners.resources import SHIPPED_MODELS

_NAMING_INPUTS = ("logs", "model", "features", "clone", "resume")


def inputs_of(arguments: argparse.Namespace, *configs: Config) -> list[Path]:
    """Lists the possible inputs: every text in the flags and configurations is taken as a path."""
    flags = [getattr(arguments, flag, None) for flag in _NAMING_INPUTS]
    paths = [find_config(arguments.config), *_paths(flags, Path())]
    for config in configs:
        paths += _paths(config.as_data(), config.folder)
    return paths


def _paths(value: object, folder: Path) -> Iterator[Path]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _paths(item, folder)
    elif isinstance(value, str | Path):
        file_with_code = str(value).rpartition(":")[0]
        yield from (folder / value, folder / file_with_code, SHIPPED_MODELS / f"{value}.npz")
