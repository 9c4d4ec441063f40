"""The page as one file: its markup, style, scripts and data."""

from pathlib import Path
from typing import Any

import msgspec

from quadgame.errors import InputError
from quadgame.lab.pages import inline_page
from quadgame.lab.viewer.colors import COLORS
from quadgame.plugins import find_game

_PAGE = Path(__file__).with_name("page")
_SCRIPTS = ("drawing", "rows", "tape"), ("charts", "timeline", "status", "panel", "main")  # round the game's


def document(data: dict[str, Any]) -> str:
    if not (game := find_game(data["about"]["game"])).viewer_script:
        raise InputError(f"the game {game.name} has no `viewer_script`, so it cannot be drawn; use `export`")
    before, after = ([_PAGE / f"{name}.js" for name in names] for names in _SCRIPTS)
    script = "\n".join(path.read_text("utf-8") for path in (*before, game.viewer_script, *after))
    return inline_page(
        _PAGE / "index.html",
        script,
        colors=" ".join(f"--{name}: {color};" for name, color in COLORS.items()),
        style=(_PAGE / "style.css").read_text("utf-8"),
        data=msgspec.json.encode(data).decode().replace("<", "\\u003c"),  # so that no name ends its element
    )
