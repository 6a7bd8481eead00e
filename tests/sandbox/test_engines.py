"""Which container engine is found, and which is turned away."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from exhibit_format.errors import CannotRun
from verifier.sandbox.choose import choose_sandbox

ANSWERS = {
    "version": {"ApiVersion": "1.41", "Components": [{"Name": "Podman Engine", "Version": "5.0.0"}]},
    "info": {"OSType": "linux", "MemoryLimit": True, "PidsLimit": True},
}


class Podman(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(ANSWERS[self.path.rpartition("/")[2]]).encode())


@pytest.fixture
def podman_address(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Podman) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"tcp://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_podman_is_turned_away_by_name(podman_address, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", podman_address)
    with pytest.raises(CannotRun, match="the engine is Podman") as caught:
        choose_sandbox("docker")
    assert caught.value.reason == "no-sandbox"


def test_the_current_docker_context_names_the_engine(podman_address, monkeypatch, tmp_path):
    context = {"Name": "other", "Metadata": {}, "Endpoints": {"docker": {"Host": podman_address}}}
    folder = tmp_path / "contexts/meta" / hashlib.sha256(b"other").hexdigest()
    folder.mkdir(parents=True)
    (folder / "meta.json").write_text(json.dumps(context))
    (tmp_path / "config.json").write_text(json.dumps({"currentContext": "other"}))
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    monkeypatch.setenv("DOCKER_CONTEXT", "other")
    monkeypatch.delenv("DOCKER_HOST", raising=False)
    with pytest.raises(CannotRun, match="the engine is Podman"):
        choose_sandbox("docker")
