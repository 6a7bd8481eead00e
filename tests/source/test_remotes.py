import base64
import ipaddress
import os
import ssl
import subprocess
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from exhibit_format.errors import CannotRun
from tests.helpers.cli import BUGGY, FIXED, call
from tests.helpers.repos import git, make_repo
from tests.helpers.source import commits_of, refused
from verifier.source.intake.remotes import fetch_repository, public_url
from verifier.support.cache import Cache
from verifier.support.progress import SILENT, Progress


class GitHandler(BaseHTTPRequestHandler):
    """Git's smart protocol, by `git http-backend`."""

    def do_GET(self):
        server = self.server
        if server.login and self.headers["Authorization"] != f"Basic {base64.b64encode(server.login).decode()}":
            return self.reply(401, [("WWW-Authenticate", "Basic")])
        if server.moved_to:
            return self.reply(302, [("Location", server.moved_to + self.path)])
        path, _, query = self.path.partition("?")
        env = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(server.root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
        }
        request = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        output = subprocess.run(["git", "http-backend"], input=request, env=env, capture_output=True).stdout
        head, _, body = output.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return self.reply(int(headers.pop("Status", "200")[:3]), headers.items(), body)

    do_POST = do_GET

    def reply(self, status, headers, body=b""):
        self.send_response_only(status)
        for name, value in [*headers, ("Content-Length", len(body))]:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


def write_certificate(path):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=127.0.0.1")
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(days=1), now + timedelta(days=1))
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]), False)
        .sign(key, hashes.SHA256())
    )
    secret = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    path.write_bytes(certificate.public_bytes(Encoding.PEM) + secret)
    return path


@pytest.fixture
def server(tmp_path, monkeypatch):
    certificate = write_certificate(tmp_path / "server.pem")
    monkeypatch.setenv("GIT_SSL_CAINFO", str(certificate))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    with ThreadingHTTPServer(("127.0.0.1", 0), GitHandler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        server.root, server.login, server.moved_to = tmp_path, None, None
        server.url = f"https://127.0.0.1:{server.server_port}/repo"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("hash_format", ["sha1", "sha256"])
@pytest.mark.slow
def test_a_clone_is_kept_and_refreshed(take, repo, server, tmp_path, hash_format):
    git(tmp_path, "init", f"--object-format={hash_format}", repo)
    commits = make_repo(repo, {"a": "1"}, {"a": "2"})
    intake = take(server.url)
    assert (commits_of(intake), intake.root, intake.repository) == (commits, None, None)
    git(repo, "branch", "--move", "trunk")
    commits += make_repo(repo, {"a": "3"})
    assert commits_of(take(server.url)) == commits[1:]

    server.login, progress, notes = b"now:closed", Progress(), []
    progress.note = notes.append
    assert commits_of(take(server.url, progress=progress)) == commits[1:]
    assert "fetched earlier" in notes[0]


def test_a_lock_that_a_killed_git_left_does_not_keep_a_clone_out_of_date(repo, server, tmp_path):
    cache = Cache(tmp_path / "cache")
    make_repo(repo, {"a": "1"})
    clone = fetch_repository(server.url, cache, SILENT).git_folder
    [branch] = git(clone, "for-each-ref", "--format=%(refname)").split()
    (clone / f"{branch}.lock").touch()
    [newer] = make_repo(repo, {"a": "2"})
    fetch_repository(server.url, cache, SILENT)
    assert git(clone, "rev-parse", "HEAD") == newer


def test_a_commit_on_no_branch_is_fetched_by_its_id(take, repo, server):
    commits = make_repo(repo, {"a": "1"}, {"a": "2"})
    git(repo, "update-ref", "refs/pull/1/head", commits[1])
    git(repo, "reset", "--hard", commits[0])
    assert commits_of(take(server.url, fixed=commits[1])) == commits


def test_credentials_are_used_but_never_kept_shown_or_asked_for(take, repo, server, tmp_path, monkeypatch):
    make_repo(repo, {"a": "1"}, {"a": "2"})
    server.login = b"alice:s3cret"
    asker = tmp_path / "ask"
    asker.write_text(f"#!/bin/sh\ntouch {tmp_path}/asked\n")
    asker.chmod(0o755)
    monkeypatch.setenv("SSH_ASKPASS", str(asker))
    for login in ("", "alice:wr0ng@", "t0ken@"):
        with refused("clone-failed", kind=CannotRun) as caught:
            take(server.url.replace("//", f"//{login}"))
        assert "wr0ng" not in caught.value.message and "t0ken" not in caught.value.message
    assert not (tmp_path / "asked").exists()
    for _ in ("cloned", "refreshed"):
        take(server.url.replace("//", "//alice:s3cret@"))
    assert not any(b"s3cret" in path.read_bytes() for path in (tmp_path / "cache").rglob("*") if path.is_file())


def test_an_address_is_mined_and_its_password_stays_out_of_the_manifest(repo, server, tmp_path, monkeypatch):
    monkeypatch.setenv("EXF_HOME", str(tmp_path / "home"))
    make_repo(repo, BUGGY, FIXED)
    git(repo, "commit", "--quiet", "--amend", "--message", "Fix the stock")
    server.login = b"ann:hunter2"
    manifest = tmp_path / "fixes.csv"
    done = call("mine", server.url.replace("//", "//ann:hunter2@"), "-o", manifest, "--json")
    assert f"repo-{git(repo, 'rev-parse', 'HEAD')[:12]},{server.url}," in manifest.read_text()
    assert "hunter2" not in manifest.read_text() + done.stdout + done.stderr


def test_only_trusted_https_is_spoken(take, repo, server, monkeypatch):
    make_repo(repo, {"a": "1"}, {"a": "2"})
    plain = server.url.replace("https", "http")
    for url in (plain, repo.as_uri(), "ext::true", f"git@127.0.0.1:{repo}", "https://[", "https://"):
        with refused("unsupported-url"):
            take(url)
    server.moved_to = plain
    with refused("clone-failed", "Protocol", kind=CannotRun):
        take(server.url)
    server.moved_to = None
    monkeypatch.delenv("GIT_SSL_CAINFO")
    monkeypatch.setenv("GIT_SSL_NO_VERIFY", "1")
    with refused("clone-failed", "certificate", kind=CannotRun):
        take(server.url)


@pytest.mark.parametrize(
    "remote",
    [
        "https://user:token@Example.org/team/tool.git/?token=x#y",
        "git@example.org:team/tool.git",
        "ssh://git@example.org:2222/team/tool",
    ],
)
def test_public_remotes_become_plain_addresses(remote):
    assert public_url(remote) == "https://example.org/team/tool"


@pytest.mark.parametrize(
    "remote",
    [
        "/home/alice/tool",
        "../tool.example.org/x",
        "file://example.org/home/alice/tool",
        "alice@example.org:/data/alice/tool",
        "ssh://example.org/home/alice/tool",
        "ssh://example.org/~alice/tool",
        "work:team/tool",
        "https://10.0.0.1/team/tool",
        "https://git.company.internal/team/tool",
        "https://example.org:8443/team/tool",
        "https://example.org:123/secret@example.org/tool",
    ],
)
def test_other_remotes_are_not_named(remote):
    assert public_url(remote) is None
