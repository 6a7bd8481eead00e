"""Serve one feed to browsers on this machine that know its address."""

import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any

from verifier.publish.live.feed import Feed

MAX_CONNECTIONS = 32  # each has a thread
_LOOPBACK = "127.0.0.1"
_REQUEST_SECONDS = 10
_SEND_SECONDS = 120  # a reader that takes nothing for this long is dropped
_LAST_SEND_SECONDS = 3  # how long the command's exit waits for readers that lack the end
_POLL_SECONDS = 0.1
_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


@contextmanager
def serving(feed: Feed, policy: str) -> Iterator[str]:
    """Serve a feed under a Content-Security-Policy, and yield its address. Leaving the block closes the feed."""
    with _Server(feed, policy) as server:
        threading.Thread(target=server.serve_forever, args=(_POLL_SECONDS,), daemon=True).start()
        try:
            yield f"http://{_LOOPBACK}:{server.server_address[1]}{server.secret_path}"
        finally:
            feed.close()
            server.wait_for_readers(_LAST_SEND_SECONDS)
            server.shutdown()


class _Server(ThreadingTCPServer):
    """Listens on a free port of the loopback, and keeps count of its connections."""

    daemon_threads = True

    def __init__(self, feed: Feed, policy: str) -> None:
        super().__init__((_LOOPBACK, 0), _Handler)
        self.feed = feed
        self.policy = f"{policy}; frame-ancestors 'none'"
        self.secret_path = f"/{secrets.token_urlsafe(32)}"
        self._connections: set[object] = set()
        self._readers = 0
        self._reader_left = threading.Condition()

    def verify_request(self, request: Any, client_address: Any) -> bool:
        if len(self._connections) >= MAX_CONNECTIONS:
            return False
        self._connections.add(request)
        return True

    def close_request(self, request: Any) -> None:
        self._connections.discard(request)
        super().close_request(request)

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Print nothing. A browser may leave at any moment, and that is no concern of the command's."""

    @contextmanager
    def counting_reader(self) -> Iterator[None]:
        with self._reader_left:
            self._readers += 1
        try:
            yield
        finally:
            with self._reader_left:
                self._readers -= 1
                self._reader_left.notify_all()

    def wait_for_readers(self, seconds: float) -> None:
        with self._reader_left:
            self._reader_left.wait_for(lambda: not self._readers, seconds)


class _Handler(BaseHTTPRequestHandler):
    """Answers GET for the one page. The base class refuses every other method."""

    server: _Server
    timeout = _REQUEST_SECONDS

    def do_GET(self) -> None:
        if not self._names_loopback():
            self.send_error(HTTPStatus.MISDIRECTED_REQUEST)
        elif not secrets.compare_digest(self.path.encode(), self.server.secret_path.encode()):
            self.send_error(HTTPStatus.NOT_FOUND)
        else:
            with self.server.counting_reader():
                self._send_page()

    def _names_loopback(self) -> bool:
        """Return whether the request is for this machine, and not for a site whose name was pointed at it.

        The port may be any, since a tunnel changes it.
        """
        hosts = self.headers.get_all("Host", [])
        return len(hosts) == 1 and hosts[0].partition(":")[0].lower() in (_LOOPBACK, "localhost")

    def _send_page(self) -> None:
        self.connection.settimeout(_SEND_SECONDS)
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.end_headers()
        for chunk in self.server.feed.read():
            self.wfile.write(chunk)

    def end_headers(self) -> None:
        self.send_header("Content-Security-Policy", self.server.policy)
        for name, value in _HEADERS.items():
            self.send_header(name, value)
        super().end_headers()

    def version_string(self) -> str:
        return "exf"

    def log_message(self, format: str, *args: Any) -> None:
        """Log nothing, since a request holds the token."""
