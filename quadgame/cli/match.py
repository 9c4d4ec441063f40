"""`quadgame match`."""

import argparse
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from quadgame.cli.arguments import (
    add_config,
    add_json,
    overrides_from,
    positive_count,
    positive_number,
    results_only,
)
from quadgame.cli.experiments import add_experiment, add_plot, print_report, show_warnings_plainly
from quadgame.cli.inputs import inputs_of
from quadgame.config.loading import Overrides, load_config
from quadgame.config.schema import Config
from quadgame.errors import InputError
from quadgame.lab.figures import check_figure_path, save_figure
from quadgame.lab.match.runner import Match, Report, Table
from quadgame.plugins import anchored, find_game

if TYPE_CHECKING:
    from quadgame.sim.rig_log import SavedGame

_GAME_FLAGS = ("start", "wind", "plant", "shots")  # each belongs to some games only, and has no default here


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config(parser)
    parser.add_argument("--games", type=positive_count, metavar="N", help="default: quad 100, hockey 10")
    parser.add_argument("--seconds", type=positive_number, metavar="S", help="each game's length")
    parser.add_argument(
        "--compare",
        nargs="+",
        action="extend",
        default=[],
        metavar="PLANNER",
        help="also play these as blue, in the same games: a name, or '{name: lspe, learn: true}'",
    )
    add_plot(parser)
    parser.add_argument(
        "--log", type=Path, metavar="FILE", help="save one more game, on emulated robots, for `quadgame view`"
    )
    add_experiment(parser)
    add_json(parser)
    quad = parser.add_argument_group("quad")
    quad.add_argument("--start", choices=["paper", "random"], help="default: random")
    quad.add_argument("--wind", nargs=2, type=float, metavar=("X", "Y"), help="a steady push, in m/s^2")
    quad.add_argument(
        "--plant",
        action="append",
        metavar="KEY=VALUE",
        help="change a rule without telling the planners: blue.yaw_rate=0.2",
    )
    hockey = parser.add_argument_group("hockey", "--plant applies too: wall_restitution=0.64")
    hockey.add_argument(
        "--shots",
        nargs="?",
        const=2000,
        type=positive_count,
        metavar="N",
        help="play no games: blue defends against N shots on goal (default: 2000)",
    )


def run(arguments: argparse.Namespace) -> int:
    show_warnings_plainly()
    overrides = overrides_from(arguments)
    config = load_config(arguments.config, overrides)
    game = find_game(config.game).part("match")
    options = {flag: value for flag in _GAME_FLAGS if (value := getattr(arguments, flag)) is not None}
    for flag in options.keys() - game.OPTIONS:
        raise InputError(f"--{flag} does not apply to {config.game}; leave it out")
    configs = [config, *(_with_blue(arguments.config, overrides, entry) for entry in arguments.compare)]
    if arguments.plot:
        check_figure_path(arguments.plot, arguments.force, inputs_of(arguments, *configs))
    saved = None
    if arguments.log:
        if options:
            raise InputError(f"--{min(options)} does not reach the game that --log saves; leave one out")
        from quadgame.sim.rig_log import save_game

        with results_only():
            saved = save_game(config, arguments.log, arguments.seconds or 60.0, arguments.seed)
    games = arguments.games or game.GAMES
    report = game.report(Match(configs, games, arguments.seconds, arguments.seed, arguments.workers, options))
    try:  # the file comes first, since a closed pipe ends the command
        if arguments.plot:
            save_figure(report.draw, arguments.plot, force=arguments.force)
    finally:
        print_report(_with_saved(report, saved) if saved else report, arguments.json)
    if saved and saved.fault:
        print(
            f"the game in {saved.log} broke off after {saved.seconds:.1f} s: {saved.fault}", file=sys.stderr
        )
        return 1
    return 0


def _with_saved(report: Report, saved: "SavedGame") -> Report:
    title = (
        f"The game in {saved.log}, on emulated robots and in no figure above: "
        f"{saved.seconds:.1f} s of play{', then it broke off' if saved.fault else ''}"
    )
    header = ["side", *(name.replace("_", " ") for name in saved.scores["blue"])]
    rows = [[side, *(f"{value:.4g}" for value in score.values())] for side, score in saved.scores.items()]
    return report._replace(
        data=report.data | {"logged": saved._asdict()}, tables=[*report.tables, Table(title, header, rows)]
    )


def _with_blue(name: str, overrides: Overrides, planner: str) -> Config:
    entry = planner if planner.lstrip().startswith("{") else json.dumps({"name": anchored(planner)})
    return load_config(
        name, Overrides(overrides.planners, [*overrides.assignments, f"players.blue.planner={entry}"])
    )
