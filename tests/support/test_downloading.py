"""The session and the limit that the clients of all package registries share."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from verifier.support.downloading import read_within, retrying_session

BODY = b"0123456789"


@pytest.fixture
def server():
    """Yield a server that answers with each of its `statuses` in turn."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(self.server.statuses.pop(0))
            self.end_headers()
            self.wfile.write(BODY)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def get(server, statuses):
    server.statuses = list(statuses)
    session = retrying_session(backoff_seconds=0)
    session.trust_env = False
    return session.get(f"http://127.0.0.1:{server.server_port}/", stream=True, timeout=30)


@pytest.mark.parametrize(
    ("statuses", "expected"),
    [([503, 500, 429, 200], 200), ([503, 503, 503, 502, 200], 502), ([404, 200], 404)],
)
def test_only_a_temporary_failure_is_tried_again_and_at_most_three_times(server, statuses, expected):
    with get(server, statuses) as response:
        assert response.status_code == expected


@pytest.mark.parametrize(("limit", "expected"), [(len(BODY), BODY), (len(BODY) - 1, None)])
def test_a_body_is_read_only_up_to_the_limit(server, limit, expected):
    with get(server, [200]) as response:
        assert read_within(response, limit) == expected
