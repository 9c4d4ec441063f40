"""What the tests of real flights share."""

import shutil
from pathlib import Path

from quadgame.configs import shipped_configs
from quadgame.daemon.log_format import LogReader
from quadgame.drivers.api import Command
from quadgame.drivers.mocap.message import Frame

HOVERING = ("quad", "--blue", "hover", "--red", "hover")
BOTH_LANDED = {"blue": ["landed"], "red": ["landed"]}


def write_config(blue="{name: lspe}", red="{name: star_minimax, depth: 4}", more=""):
    """The shipped `quad` with other planners, as a user would edit it, beside their planners' file."""
    text = shipped_configs()["quad"].read_text()
    text = text.replace("{name: lspe}", blue).replace("{name: star_minimax, depth: 4}", red)
    Path("game.yaml").write_text(text + more)
    shutil.copy(Path(__file__).with_name("planners.py"), "mine.py")
    return "game.yaml"


def commands_by_frame(log):
    for record in LogReader(Path(log)):
        if isinstance(record.event, Frame):
            yield record.event, [output for output in record.outputs if isinstance(output, Command)]


def assert_every_frame_was_answered(log):
    answers = [
        [(command.side, command.frame) for command in commands]
        == [("blue", frame.number), ("red", frame.number)]
        for frame, commands in commands_by_frame(log)
    ]
    assert answers and all(answers)
