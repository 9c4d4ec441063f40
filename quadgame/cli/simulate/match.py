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
from quadgame.cli.simulate.inputs import inputs_of
from quadgame.config.loading import Overrides, load_config
from quadgame.config.schema import Config
from quadgame.errors import InputError
from quadgame.lab.figures import check_figure_path, save_figure
from quadgame.lab.match.runner import Match
from quadgame.lab.results import Results, ResultTable
from quadgame.plugins import anchored, find_game, installed_games

if TYPE_CHECKING:
    from quadgame.sim.rig_log import SavedGame


def add_arguments(parser: argparse.ArgumentParser) -> None:
    games = installed_games()
    counts = ", ".join(f"{game.name} {game.match_games}" for game in games)
    add_config(parser)
    parser.add_argument("--games", type=positive_count, metavar="N", help=f"default: {counts}")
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
    parser.add_argument(
        "--plant",
        action="append",
        metavar="KEY=VALUE",
        help="change a rule without telling the planners: blue.yaw_rate=0.2, or wall_restitution=0.64",
    )
    flags = {flag: (game.name, how) for game in games for flag, how in game.match_flags.items()}
    for flag, (name, how) in flags.items():
        parser.add_argument(f"--{flag}", **{**how, "help": f"{name}: {how.get('help', '')}"})
    parser.set_defaults(game_flags=["plant", *flags])


def run(arguments: argparse.Namespace) -> int:
    show_warnings_plainly()
    overrides = overrides_from(arguments)
    config = load_config(arguments.config, overrides)
    game = find_game(config.game)
    options = {
        flag: value
        for flag in arguments.game_flags
        if (value := vars(arguments).get(flag.replace("-", "_"))) is not None
    }
    for flag in options.keys() - {"plant", *game.match_flags}:
        raise InputError(f"--{flag} does not apply to {game.name}; leave it out")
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
    games = arguments.games or game.match_games
    match = Match(configs, games, arguments.seconds, arguments.seed, arguments.workers, options)
    report = game.part("match").report(match)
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


def _with_saved(report: Results, saved: "SavedGame") -> Results:
    title = (
        f"The game in {saved.log}, on emulated robots and in no figure above: "
        f"{saved.seconds:.1f} s of play{', then it broke off' if saved.fault else ''}"
    )
    header = ["side", *(name.replace("_", " ") for name in saved.scores["blue"])]
    rows = [[side, *(f"{value:.4g}" for value in score.values())] for side, score in saved.scores.items()]
    return report._replace(
        data=report.data | {"logged": saved._asdict()},
        tables=[*report.tables, ResultTable(title, header, rows)],
    )


def _with_blue(name: str, overrides: Overrides, planner: str) -> Config:
    entry = planner if planner.lstrip().startswith("{") else json.dumps({"name": anchored(planner)})
    return load_config(
        name, Overrides(overrides.planners, [*overrides.assignments, f"players.blue.planner={entry}"])
    )
