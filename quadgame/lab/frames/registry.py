"""What each game adds to the table."""

from typing import NamedTuple


class Layout(NamedTuple):
    target: tuple[str, ...]  # the endings of a target's columns,
    action: tuple[str, ...]  # and of an action's
    # "module:Class", built with the configuration. Called with each block's columns, it returns more.
    analyst: str


LAYOUTS = {
    "quad": Layout(("_x", "_y", "_z", "_yaw"), ("",), "quadgame.lab.quad.columns:Costs"),
    "hockey": Layout(("_x", "_y"), ("_x", "_y"), "quadgame.lab.hockey.columns:PuckWatcher"),
}
