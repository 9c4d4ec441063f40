"""Serves a page on loopback, under a secret address, to pages that came from here and to no others."""

import base64
import contextlib
import hashlib
import math
import os
import re
import secrets
import socketserver
import threading
import webbrowser
from collections.abc import Callable, Iterator
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from string import Template
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import msgspec

from quadgame.errors import InputError

# Takes "GET /path", the query and the body. Returns a page's text, or else values for JSON.
# KeyError and ValueError mean that there is no such thing.
Answer = Callable[[str, dict[str, float], bytes], Any]

_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")  # any port, for the sake of ssh -L
_MAX_CLIENTS = 128
_MAX_BODY_BYTES = 10_000


def inline_page(template: Path, script: str, **parts: str) -> str:
    """Fills in `$script`, and `$script_hash` for the page's content security policy."""
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return Template(template.read_text("utf-8")).substitute(parts, script=script, script_hash=digest)


def has_desktop() -> bool:
    return bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


class Server(socketserver.ThreadingTCPServer):
    daemon_threads = allow_reuse_address = True
    request_queue_size = _MAX_CLIENTS

    def __init__(self, answer: Answer, port: int) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.answer, self.secret = answer, secrets.token_urlsafe(16)
        self.tickets: set[str] = set()  # each leads to the secret address, once
        self._root = f"http://127.0.0.1:{self.server_address[1]}"
        self.url = f"{self._root}/{self.secret}/"

    def verify_request(self, request: Any, client_address: Any) -> bool:
        return threading.active_count() < _MAX_CLIENTS

    def open_browser(self) -> None:
        """Gives the browser a ticket, since every user of the computer can read its command line."""
        if has_desktop():  # or a text browser might start
            self.tickets.add(ticket := secrets.token_urlsafe(16))
            threading.Thread(target=webbrowser.open, args=[f"{self._root}/{ticket}"], daemon=True).start()


@contextlib.contextmanager
def serving(answer: Answer, port: int) -> Iterator[Server]:
    try:
        server = Server(answer, port)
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
            self.send_error(HTTPStatus.FORBIDDEN, "Only this server's own page may ask")
            return
        key, slash, rest = self.path[1:].partition("/")
        is_secret = secrets.compare_digest(key.encode(), self.server.secret.encode())
        if is_secret and slash:
            self._send_content(f"/{rest}")
        elif is_secret or key in self.server.tickets:
            self.server.tickets.discard(key)
            self.send_response(HTTPStatus.SEE_OTHER)
            self.send_header("Location", f"/{self.server.secret}/")
            self.send_header("Content-Length", "0")
            self.end_headers()
        else:
            self.send_error(HTTPStatus.FORBIDDEN, "Use the whole address that quadgame printed")

    def _send_content(self, path: str) -> None:
        try:
            url, length = urlsplit(path), int(self.headers.get("Content-Length", 0))
            numbers = {name: float(text) for name, text in parse_qsl(url.query)}
            if not (math.isfinite(sum(numbers.values())) and 0 <= length <= _MAX_BODY_BYTES):
                raise ValueError
            content = self.server.answer(f"{self.command} {url.path}", numbers, self.rfile.read(length))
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
