"""`quadgame compare`."""

import argparse
from pathlib import Path

from quadgame.cli.arguments import add_json
from quadgame.cli.experiments import add_force, add_plot, print_report, show_warnings_plainly
from quadgame.errors import InputError
from quadgame.files import check_output, write_atomically
from quadgame.lab.compare.statistics import as_csv, collect, report
from quadgame.lab.figures import check_figure_path, save_figure


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("logs", nargs="+", type=Path, metavar="LOG", help="logs, or folders of them")
    parser.add_argument("--csv", type=Path, metavar="FILE", help="write a row for each game (.csv)")
    add_plot(parser)
    add_force(parser)
    add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    show_warnings_plainly()
    if arguments.csv:
        if arguments.csv.suffix.lower() != ".csv":  # or `--csv *.qglog` would overwrite a log
            raise InputError(f"{arguments.csv}: the table's name must end in .csv")
        check_output(arguments.csv, arguments.force, arguments.logs)
    if arguments.plot:
        check_figure_path(arguments.plot, arguments.force, arguments.logs)
    games = collect(arguments.logs)
    results = report(games)
    try:  # the files come first, since a closed pipe ends the command
        if arguments.csv:
            write_atomically(arguments.csv, as_csv(games), arguments.force)
        if arguments.plot:
            if not results.data["complete"]:
                raise InputError("every game was aborted, so there is nothing to draw; leave --plot out")
            save_figure(results.draw, arguments.plot, force=arguments.force)
    finally:
        print_report(results, arguments.json)
    return 0
