"""A fix whose test needs a server, from the first refusal to each kind of replay."""

import sys

import pytest

from tests.helpers.cli import User
from tests.helpers.repos import make_repo
from tests.helpers.services import needs_redis
from verifier.support.cache import Cache

pytestmark = needs_redis

COUNTER = """
import socket

def add(key, amount):
    with socket.create_connection(("127.0.0.1", 6379)) as link:
        link.sendall(f"INCRBY {key} STEP\\r\\n".encode())
        return int(link.recv(99)[1:])
"""
TEST = "from counter import add\n\ndef test_five():\n    assert add('visits', 5) == 5\n"
BUGGY = {"counter.py": COUNTER.replace("STEP", "1")}
FIXED = {"counter.py": COUNTER.replace("STEP", "{amount}"), "tests/test_counter.py": TEST}


@pytest.fixture(scope="module")
def exhibit(shared_folder, cache):
    """A thin exhibit. Its test passes only on a server that no earlier run has used."""

    def make(folder):
        make_repo(folder / "repo", BUGGY, FIXED)
        done = User(folder / "author", cache).pack(folder / "repo", "--service", "redis", "--thin")
        assert done.data["verdict"] == "VERIFIED", done

    return Cache(shared_folder / "fixtures").entry("packed", "counter", make) / "repo.exf"


def test_a_refused_connection_names_the_option_and_tries_nothing_else(exf, tmp_path):
    older_test = "def test_older():\n    pass\n"
    buggy = BUGGY | {"tests/test_counter.py": older_test, "requirements-test.txt": "six\n"}
    make_repo(tmp_path / "repo", buggy, FIXED | {"tests/test_counter.py": TEST + older_test})
    done = exf("pack", "--repo", tmp_path / "repo", "--reruns", 1, "-o", tmp_path / "x.exf")
    assert "port 6379, where nothing listens: add --service redis" in done.stderr
    trials = [line for line in done.stderr.splitlines() if "Trying" in line and "so far" not in line]
    assert len(trials) == 1


def test_every_view_names_the_service(exf, exhibit, tmp_path):
    shown = exf("show", exhibit, "--json").data
    assert (shown["services"], shown["statement"]["requires"]) == (["redis"], ["layers", "services"])
    assert "the service redis" in " ".join(exf("show", exhibit).stdout.split())
    exf("show", exhibit, "--html", "-o", tmp_path / "case.html")
    assert "redis-server --port 6379" in (tmp_path / "case.html").read_text()


def test_a_thin_exhibit_needs_its_layer_unless_the_replay_is_independent(exf, exhibit, tmp_path):
    stranger = User(tmp_path / "stranger")
    refused = stranger("verify", exhibit, "--any-signer", "--json").data
    layer = exf("show", exhibit, "--json").data["statement"]["environment"]["layers"][0]
    assert refused["reason"] == "missing-blob"
    assert layer["pack"] in refused["details"]["missing"]

    replayed = exf("verify", exhibit, "--any-signer", "--json", "--python", sys.executable).data
    assert (replayed["verdict"], replayed["replay_kind"]) == ("VERIFIED", "independent")


def test_a_shell_has_the_server(exf, exhibit):
    assert "PONG" in exf("shell", exhibit, "--any-signer", "--", "redis-cli", "ping").stdout
