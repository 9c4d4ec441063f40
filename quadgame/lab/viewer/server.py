"""Serves the page on loopback, to pages that came from here and to no others."""

import contextlib
import math
import os
import re
import socketserver
import threading
import webbrowser
from collections.abc import Iterator
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import msgspec

from quadgame.errors import InputError
from quadgame.lab.viewer.document import document
from quadgame.lab.viewer.live import Live
from quadgame.lab.viewer.recorded import Recorded

Source = Live | Recorded

_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")  # any port, for the sake of ssh -L
_MAX_CLIENTS = 128


class Server(socketserver.ThreadingTCPServer):
    daemon_threads = allow_reuse_address = True
    request_queue_size = _MAX_CLIENTS

    def __init__(self, source: Source, port: int) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.source, self.url = source, f"http://127.0.0.1:{self.server_address[1]}/"

    def verify_request(self, request: Any, client_address: Any) -> bool:
        return threading.active_count() < _MAX_CLIENTS

    def show(self) -> None:
        """Until Ctrl-C."""
        if os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"):  # or a text browser might start
            threading.Thread(target=webbrowser.open, args=[self.url], daemon=True).start()
        self.source.run()
        threading.Event().wait()


@contextlib.contextmanager
def serving(source: Source, port: int) -> Iterator[Server]:
    try:
        server = Server(source, port)
    except (OSError, OverflowError) as error:
        raise InputError(f"cannot listen on port {port}: {error}; choose another --port") from None
    with server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    server: Server
    protocol_version = "HTTP/1.1"
    timeout = 10  # s; a stalled client holds its own thread, and only for this long
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with contextlib.suppress(OSError):
            super().handle()

    def log_message(self, format: str, *args: Any) -> None: ...

    def do_GET(self) -> None:
        self._answer()

    def do_POST(self) -> None:
        self._answer()

    def _answer(self) -> None:
        host, origin = self.headers.get("Host", ""), self.headers.get("Origin")
        is_ours = origin == f"http://{host}" or (origin is None and self.command == "GET")
        if not (_OWN_HOST.fullmatch(host) and is_ours):
            self.send_error(HTTPStatus.FORBIDDEN, "Only the viewer's own page may ask")
            return
        try:
            url = urlsplit(self.path)
            numbers = {name: float(text) for name, text in parse_qsl(url.query)}
            if not math.isfinite(sum(numbers.values())):
                raise ValueError
            content = self._content(f"{self.command} {url.path}", numbers)
        except (KeyError, ValueError):
            self.send_error(HTTPStatus.NOT_FOUND)
            return
        is_page = isinstance(content, str)
        body = content.encode() if is_page else msgspec.json.encode(content)
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", "text/html; charset=utf-8" if is_page else "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")
        self.send_header("X-Frame-Options", "DENY")
        self.send_header("X-Content-Type-Options", "nosniff")
        self.end_headers()
        self.wfile.write(body)

    def _content(self, request: str, numbers: dict[str, float]) -> Any:
        source = self.server.source
        match request, source:
            case "GET /", _:
                return document({"about": source.tape.about})
            case "GET /news", _:
                news = source.tape.news(int(numbers["blocks"]), int(numbers["marks"]), numbers["after"])
                return news | {"status": source.status} if isinstance(source, Live) else news
            case "GET /block", _:
                return source.tape.blocks[int(numbers["number"])]._asdict()
            case "POST /stop", Live() as live:
                live.stop_wanted.set()
            case "POST /hand", Live() as live:
                live.move_hand(numbers["x"], numbers["y"])
            case _:
                raise KeyError(request)
        return {}
