"""The page as one file: its markup, style, scripts and data."""

import base64
import hashlib
from pathlib import Path
from string import Template
from typing import Any

import msgspec

_PAGE = Path(__file__).with_name("page")
_SCRIPTS = ("drawing", "tape", "quad", "hockey", "charts", "timeline", "panel", "main")


def document(data: dict[str, Any]) -> str:
    script = "\n".join((_PAGE / f"{name}.js").read_text("utf-8") for name in _SCRIPTS)
    return Template((_PAGE / "index.html").read_text("utf-8")).substitute(
        style=(_PAGE / "style.css").read_text("utf-8"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        data=msgspec.json.encode(data).decode().replace("<", "\\u003c"),  # so that no name ends its element
    )
