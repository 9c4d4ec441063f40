"""What air hockey's trainers share: the seed, players, progress, checkpoints and Ctrl-C."""

import argparse
import math
import signal
import sys
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, cast

import numpy as np

from quadgame.config.schema import Config
from quadgame.errors import InputError
from quadgame.games.api import SIDES
from quadgame.games.hockey.game import GAME
from quadgame.games.hockey.rules import HockeyRules
from quadgame.lab.checkpoint import CheckpointFile
from quadgame.lab.hockey.train.games import NewPlayer
from quadgame.lab.hockey.train.tables import Setup, draw_setups
from quadgame.lab.progress import with_progress
from quadgame.planners.hockey.models import Shape, model_of
from quadgame.planners.hockey.network import Network
from quadgame.planners.hockey.ranges import ANY_FORCES, ANY_SIZE, Range, measures, range_around
from quadgame.planners.player import PlannerSpec, Player
from quadgame.planners.resources import Resources

Checkpoint = tuple[Shape, Mapping[str, Network]]

_STREAM = 4  # part of every seed; `match` uses another value, so that it plays other games
_CHECKPOINT_S = 10.0


def within(least: int, most: int) -> Callable[[str], int]:
    """Returns an argparse type for whole numbers in this range."""

    def whole_number(text: str) -> int:
        if not least <= (value := int(text)) <= most:
            raise argparse.ArgumentTypeError(f"must be from {least:,} to {most:,}, not {text}")
        return value

    return whole_number


def add_any_table(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--any-table", action="store_true", help="also train on other sizes, lags and frame rates, as shipped"
    )


def add_sizes(parser: argparse.ArgumentParser, samples: str, steps: str, layers: str) -> None:
    """Adds --samples, --steps and --layers. Each argument describes that flag's default."""
    parser.add_argument(
        "--samples", type=within(100, 20_000_000), metavar="N", help=f"to simulate ({samples})"
    )
    parser.add_argument("--steps", type=within(1, 10**8), metavar="N", help=f"batches of 512 ({steps})")
    parser.add_argument(
        "--layers", type=within(1, 2048), nargs="+", metavar="N", help=f"hidden sizes ({layers})"
    )


class TrainingRun:
    def __init__(self, config: Config, arguments: argparse.Namespace) -> None:
        self.config, self.arguments, self.rules = config, arguments, cast(HockeyRules, config.rules)
        self.rng = np.random.default_rng([arguments.seed, _STREAM])
        self.span: Range = {}  # what differs between the tables
        if arguments.any_table:
            if arguments.logs:
                raise InputError("logs are of one table; leave out --any-table or --from")
            self.span = ANY_SIZE if arguments.kind == "dynamics" else {**ANY_SIZE, **ANY_FORCES}
        self.summary: dict[str, Any] = {}
        self._checkpoint = CheckpointFile(arguments.out)
        self._resources, self._interrupted, self._next_line_at = Resources(), False, 0.0

    def players(self, spec: PlannerSpec) -> NewPlayer:
        """Makes a planner for each table that it is given, each with a seed of its own."""

        def build(rules: HockeyRules) -> Player:
            seed = int(self.rng.integers(2**63))
            return Player(GAME, rules, "blue", spec, seed, self.config.folder, self._resources)

        def build_quietly(rules: HockeyRules) -> Player:
            with warnings.catch_warnings(action="ignore"):
                return build(rules)

        build(self.rules)  # gives any warning once
        return build_quietly

    def lineup(self, configured: Sequence[str]) -> list[NewPlayer]:
        """Blue's and red's: the configuration's planner for these sides, and `scripted` otherwise."""
        specs = {side: spec for side, spec in self.config.planners.items() if side in configured}
        return [self.players(specs.get(side, PlannerSpec(name="scripted"))) for side in SIDES]

    def setups(self, count: int, exact: bool = False) -> list[Setup]:
        return draw_setups(self.config, self.span, count, self.rng, exact)

    def count(self, total: int, label: str) -> Iterator[int]:
        """`range`, with progress. Ctrl-C takes effect here, rather than in the middle of an update."""
        for number in with_progress(range(total), total, label):
            if time.monotonic() > self._next_line_at and not sys.stderr.isatty():
                print(f"{label}: {number / total:.0%}", file=sys.stderr)
                self._next_line_at = time.monotonic() + _CHECKPOINT_S
            if self._interrupted:
                raise KeyboardInterrupt
            yield number

    def follow(self, training: Iterable[Checkpoint]) -> dict[str, Any]:
        """Runs a training, whose last checkpoint is the result."""
        latest, saved_at, trained = None, -math.inf, range_around(self.rules)
        for name, value in measures(self.rules).items():
            if name in self.span:
                trained[name] = min(self.span[name][0], value), max(self.span[name][1], value)
        handler = signal.signal(signal.SIGINT, self._interrupt)
        try:
            for shape, networks in training:
                latest = model_of(self.arguments.kind, self.rules, trained, shape, networks)
                if time.monotonic() - saved_at > _CHECKPOINT_S:
                    self._checkpoint.update(latest.save)
                    saved_at = time.monotonic()
        except KeyboardInterrupt:
            if latest:
                self._checkpoint.update(latest.save)
            self._checkpoint.announce()
            raise
        finally:
            signal.signal(signal.SIGINT, handler)
        assert latest
        self._checkpoint.finish(latest.save, self.arguments.force)
        return self.summary

    def _interrupt(self, *_: object) -> None:
        self._interrupted = True
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a second Ctrl-C does not wait
