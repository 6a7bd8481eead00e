"""The live page's server and feed, on loopback."""

import socket
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest

from exhibit_format.errors import CannotRun
from verifier.cli.watching import showing_and_serving
from verifier.publish.live import batch, server
from verifier.publish.live.batch import BatchView
from verifier.publish.live.feed import Feed
from verifier.support.progress import SILENT, Progress


@pytest.fixture
def feed(tmp_path):
    with closing(Feed(tmp_path / "page.html", "<beat>")) as feed:
        yield feed


@pytest.fixture
def served(feed, monkeypatch):
    monkeypatch.setattr(server, "_LAST_SEND_SECONDS", 0.1)
    with server.serving(feed, "default-src 'none'") as address, ExitStack() as connections:
        parts = urlsplit(address)

        def ask(method="GET", path=parts.path, **headers):
            connection = connections.enter_context(closing(HTTPConnection(parts.netloc, timeout=60)))
            connection.request(method, path, headers=headers)
            return connections.enter_context(connection.getresponse())

        yield SimpleNamespace(ask=ask, path=parts.path, host=parts.hostname, port=parts.port)


def test_only_a_get_with_the_token_and_a_loopback_name_is_answered(served, feed, capsys):
    feed.append("private")
    feed.close()
    refused = [served.ask(path=path) for path in ("/", served.path[:-1], f"{served.path}/", f"{served.path}?a", "/%ff")]
    refused += [served.ask(Host=host) for host in ("site.example", "127.0.0.1.site.example", "")]
    refused += [served.ask(method) for method in ("POST", "PUT", "DELETE", "HEAD", "OPTIONS")]
    assert [each.status for each in refused] == [404] * 5 + [421] * 3 + [501] * 5
    assert not any(b"private" in each.read() for each in refused)

    answer = served.ask(Host="localhost:8000")
    assert (served.host, answer.status, answer.read()) == ("127.0.0.1", 200, b"private")
    assert answer.headers["Content-Security-Policy"] == "default-src 'none'; frame-ancestors 'none'"
    assert (answer.headers["Referrer-Policy"], answer.headers["Cache-Control"]) == ("no-referrer", "no-store")
    assert capsys.readouterr() == ("", "")


def test_a_late_reader_gets_what_is_settled_and_only_the_latest_status(feed):
    feed.append("one")
    feed.set_status("old")
    feed.set_status("new")
    reader = feed.read()
    assert [next(reader) for _ in range(3)] == [b"one", b"new", b"<beat>"]
    feed.append("two")
    feed.close()
    assert list(reader) == [b"two"]


def test_readers_that_stall_or_leave_hold_nothing_up(served, feed, capsys):
    stalled = served.ask()
    served.ask().close()
    megabyte = "x" * (1 << 20)
    for _ in range(32):  # far more than a socket's buffers take
        feed.append(megabyte)
    feed.close()
    assert len(served.ask().read()) == 32 << 20
    assert stalled.read().count(b"x") == 32 << 20
    assert capsys.readouterr() == ("", "")


def test_connections_are_limited(served, monkeypatch):
    monkeypatch.setattr(server, "MAX_CONNECTIONS", 2)
    assert [served.ask().status for _ in range(2)] == [200, 200]
    with socket.create_connection((served.host, served.port), timeout=60) as third:
        assert third.recv(1) == b""


@pytest.mark.parametrize(
    ("error", "words"),
    [
        (CannotRun("no-git", "https://me:hunter2@site.example/a"), "Stopped (no-git)"),
        (KeyboardInterrupt(), "interrupted"),
    ],
)
def test_a_command_that_stops_says_so_on_the_page_without_credentials(error, words, private_home):
    with pytest.raises(type(error)), showing_and_serving(True, "investigate", "A claim") as progress:
        progress.note("fetching https://site.example/a?token=hunter2")
        raise error
    [page] = private_home.rglob("investigate-*.html")
    assert words in page.read_text() and "fetching" in page.read_text() and "hunter2" not in page.read_text()


def test_a_page_that_cannot_be_written_does_not_stop_the_work(feed):
    notes = []

    class Notes(Progress):
        def note(self, text):
            notes.append(text)

    def fill_the_disk(html):
        raise OSError("No space left on device")

    view = BatchView(Notes(), feed, "fixes.csv")
    feed.append = fill_the_disk
    view.note("one")
    view.note("two")
    assert notes == ["one", "the live view has stopped, and the work goes on: No space left on device", "two"]


def test_a_long_batch_lists_every_fix_but_not_every_case_file(feed, monkeypatch):
    monkeypatch.setattr(batch, "MAX_BYTES_WITH_CASES", 1)
    view = BatchView(SILENT, feed, "fixes.csv")
    view.event("filed", {"name": "late", "verdict": "VERIFIED", "reason": None, "seconds": 1, "file": "late.exf"})
    assert "late" in feed.path.read_text() and "no room for more case files" in feed.path.read_text()
