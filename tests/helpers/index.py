"""Tiny wheels and sdists, and indexes that serve them from a folder or over loopback."""

import base64
import hashlib
import html
import io
import json
import os
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import quote, unquote

from packaging.utils import canonicalize_name

# A build back end with no requirements of its own. It takes the wheel's files from `content.json`.
BACKEND = """
import json, os, zipfile

def get_requires_for_build_wheel(config_settings=None):
    return json.load(open("content.json"))["dynamic"]

def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    content = json.load(open("content.json"))
    exec(content["script"])
    with zipfile.ZipFile(os.path.join(wheel_directory, content["filename"]), "w") as wheel:
        for path, text in content["files"].items():
            wheel.writestr(path, text)
    return content["filename"]
"""


def use_only(monkeypatch, **variables):
    """Hide the index settings of whoever runs the tests, and set these variables instead."""
    for name in list(os.environ):
        if name.startswith(("PIP_", "UV_")):
            monkeypatch.delenv(name)
    for name, value in ({"PIP_CONFIG_FILE": os.devnull, "UV_NO_CONFIG": "1"} | variables).items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")


def make_wheel(folder, name, version="1.0", *, requires=(), tag="py3-none-any", files=None) -> Path:
    filename, members = _wheel_content(name, version, requires, tag, files)
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(folder / filename, "w") as wheel:
        for path, text in members.items():
            wheel.writestr(zipfile.ZipInfo(path), text)
    return folder / filename


def source_files(name, version="1.0", *, requires=(), build_requires=(), dynamic=(), script="") -> dict[str, str]:
    """A project that runs `script` while it is built."""
    filename, members = _wheel_content(name, version, requires, "py3-none-any", None)
    return {
        "pyproject.toml": f"[build-system]\nrequires = {json.dumps(list(build_requires))}\n"
        'build-backend = "backend"\nbackend-path = ["."]\n',
        "backend.py": BACKEND,
        "content.json": json.dumps({"filename": filename, "files": members, "script": script, "dynamic": dynamic}),
    }


def make_sdist(folder, name, version="1.0", **options) -> Path:
    stem = f"{name.replace('-', '_')}-{version}"
    folder.mkdir(parents=True, exist_ok=True)
    with tarfile.open(folder / f"{stem}.tar.gz", "w:gz") as archive:
        for path, text in source_files(name, version, **options).items():
            member = tarfile.TarInfo(f"{stem}/{path}")
            member.size = len(text.encode())
            archive.addfile(member, io.BytesIO(text.encode()))
    return folder / f"{stem}.tar.gz"


def sha256_of(path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def folder_index(folder, *files) -> str:
    """An index of plain HTML pages, which has no upload times. Returns its URL."""
    for file in files:
        page = folder / _project_of(file.name) / "index.html"
        page.parent.mkdir(parents=True, exist_ok=True)
        with page.open("a") as text:
            text.write(_anchor(file.as_uri(), file.name, sha256_of(file)))
    return folder.as_uri()


class LoopbackIndex:
    """A context manager. With `json_pages` off it serves HTML, without upload times. `login` is USER:PASSWORD."""

    def __init__(self, folder, *, json_pages=True, login=None):
        self.folder, self.json_pages, self.login = folder, json_pages, login
        self.requests = []
        self._listed = {}
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.index = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/simple"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def wheel(self, name, version="1.0", date="2020-01-01", **options) -> Path:
        return self.publish(make_wheel(self.folder, name, version, **options), date)

    def sdist(self, name, version="1.0", date="2020-01-01", **options) -> Path:
        return self.publish(make_sdist(self.folder, name, version, **options), date)

    def publish(self, path, date="2020-01-01") -> Path:
        self._listed[path.name] = (path, sha256_of(path), f"{date}T00:00:00Z")
        return path

    def answer(self, path):
        """The content type and the bytes, or None."""
        kind, _, name = unquote(path).strip("/").partition("/")
        if kind == "files" and name in self._listed:
            return "application/octet-stream", self._listed[name][0].read_bytes()
        files = [
            {
                "filename": filename,
                "url": f"/files/{quote(filename)}",
                "hashes": {"sha256": sha256},
                "upload-time": time,
            }
            for filename, (_, sha256, time) in self._listed.items()
            if kind == "simple" and _project_of(filename) == name
        ]
        if not files:
            return None
        if self.json_pages:
            page = {"meta": {"api-version": "1.0"}, "name": name, "files": files}
            return "application/vnd.pypi.simple.v1+json", json.dumps(page).encode()
        return "text/html", "".join(_anchor(x["url"], x["filename"], x["hashes"]["sha256"]) for x in files).encode()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        index = self.server.index
        index.requests.append(self.path)
        login = index.login and "Basic " + base64.b64encode(index.login.encode()).decode()
        allowed = not login or self.headers.get("Authorization") == login
        found = index.answer(self.path) if allowed else None
        content_type, body = found or ("text/plain", b"")
        self.send_response(200 if found else 404 if allowed else 401)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def do_HEAD(self):
        self.do_GET()

    def log_message(self, *_):
        pass


def _wheel_content(name, version, requires, tag, files):
    module = name.replace("-", "_")
    info = f"{module}-{version}.dist-info"
    members = dict(files or {f"{module}.py": f"VERSION = {version!r}\n"})
    members[f"{info}/METADATA"] = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n" + "".join(
        f"Requires-Dist: {requirement}\n" for requirement in requires
    )
    members[f"{info}/WHEEL"] = f"Wheel-Version: 1.0\nGenerator: tests\nRoot-Is-Purelib: true\nTag: {tag}\n"
    record = "".join(f"{path},sha256={_digest(text)},{len(text.encode())}\n" for path, text in members.items())
    members[f"{info}/RECORD"] = f"{record}{info}/RECORD,,\n"
    return f"{module}-{version}-{tag}.whl", members


def _digest(text):
    return base64.urlsafe_b64encode(hashlib.sha256(text.encode()).digest()).rstrip(b"=").decode()


def _project_of(filename):
    return canonicalize_name(filename.partition("-")[0])


def _anchor(url, filename, sha256):
    return f'<a href="{html.escape(url)}#sha256={sha256}">{html.escape(filename)}</a>\n'


def releases(resolved) -> list[str]:
    """Like `name-1.0`, with a star on those that were built."""
    return sorted("-".join(wheel.filename.split("-")[:2]) + "*" * wheel.built for wheel in resolved.wheels)
