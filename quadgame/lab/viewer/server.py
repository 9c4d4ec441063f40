"""What the viewer's page may ask for."""

import contextlib
import functools
import threading
from typing import Any

from quadgame.lab import pages
from quadgame.lab.viewer.document import document
from quadgame.lab.viewer.live import Live
from quadgame.lab.viewer.recorded import Recorded

Source = Live | Recorded


def serving(source: Source, port: int) -> contextlib.AbstractContextManager[pages.Server]:
    return pages.serving(functools.partial(_content, source), port)


def show(server: pages.Server, source: Source) -> None:
    """Until Ctrl-C."""
    server.open_browser()
    source.run()
    threading.Event().wait()


def _content(source: Source, request: str, numbers: dict[str, float], body: bytes) -> Any:
    match request, source:
        case "GET /", _:
            return document({"about": source.tape.about})
        case "GET /news", _:
            news = source.tape.news(int(numbers["blocks"]), int(numbers["marks"]), numbers["after"])
            return news | {"status": source.present()} if isinstance(source, Live) else news
        case "GET /block", _:
            return source.tape.blocks[int(numbers["number"])]._asdict()
        case "POST /stop" | "POST /start", Live() as live:
            return {"refusals": live.order(request.removeprefix("POST /"))}
        case "POST /hand", Live() as live:
            live.move_hand(numbers["x"], numbers["y"])
        case _:
            raise KeyError(request)
    return {}
