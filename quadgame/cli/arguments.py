"""Arguments that several commands share."""

import argparse
import contextlib
import math
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from quadgame.config.loading import Overrides
    from quadgame.config.schema import Config


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def add_config(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", metavar="CONFIG", help="a YAML file, or a shipped one's name such as quad")
    add_overrides(parser)


def add_set(parser: argparse.ArgumentParser, purpose: str = "change a dotted key") -> None:
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help=purpose)


def add_overrides(parser: argparse.ArgumentParser) -> None:
    add_set(parser)
    parser.add_argument("--blue", metavar="PLANNER", help="blue's planner")
    parser.add_argument("--red", metavar="PLANNER", help="red's planner")


def overrides_from(arguments: argparse.Namespace) -> "Overrides":
    from quadgame.config.loading import Overrides

    planners = {side: name for side in ("blue", "red") if (name := getattr(arguments, side))}
    return Overrides(planners, arguments.set)


def config_from(arguments: argparse.Namespace) -> "Config":
    from quadgame.config.loading import load_config

    return load_config(arguments.config, overrides_from(arguments))


def results_only() -> contextlib.AbstractContextManager[object]:
    """Sends what users' planners print to stderr, so that stdout holds only the result."""
    return contextlib.redirect_stdout(sys.stderr)


def positive_number(text: str) -> float:
    if not 0 < (value := float(text)) < math.inf:
        raise argparse.ArgumentTypeError(f"must be above 0, not {text}")
    return value


def positive_count(text: str) -> int:
    if (value := int(text)) < 1:
        raise argparse.ArgumentTypeError(f"must be 1 or more, not {text}")
    return value
