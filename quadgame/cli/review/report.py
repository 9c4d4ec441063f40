"""`quadgame report`."""

import argparse

from quadgame.cli.arguments import overrides_from, results_only
from quadgame.cli.review.export import add_conversion, print_conversion
from quadgame.cli.review.view import add_replay


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_conversion(parser, "FILE.html, which needs nothing but a browser")
    add_replay(parser)


def run(arguments: argparse.Namespace) -> int:
    from quadgame.lab.viewer.recorded import Recorded
    from quadgame.lab.viewer.report import write_report

    with results_only():
        source = Recorded(arguments.log, overrides_from(arguments), arguments.trust)
        frames = write_report(source, arguments.out, arguments.force)
    print_conversion(arguments, frames, source.tape.flaw)
    return 0
