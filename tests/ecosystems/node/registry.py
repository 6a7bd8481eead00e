"""An npm registry on the loopback address, with packages that a test makes up."""

import base64
import hashlib
import json
import os
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

from verifier.ecosystems.node.tarballs import PackageFile, write_tarball


def tarball(name, version, files=None, **fields):
    """Return a package whose code gives its own name and version, followed by those of its dependencies."""
    imports = "".join(f" + '(' + require('{alias}') + ')'" for alias in fields.get("dependencies", ()))
    texts = {
        "package.json": json.dumps({"name": name, "version": version, **fields}),
        "index.js": f"module.exports = '{name}@{version}'{imports}\n",
        **(files or {}),
    }
    return write_tarball({path: PackageFile(text.encode(), False) for path, text in texts.items()})


def integrity_of(content, algorithm="sha512"):
    return f"{algorithm}-{base64.b64encode(hashlib.new(algorithm, content).digest()).decode()}"


class Registry:
    """`requests` has the path and the header Authorization of each request. With a `token`, all must give it."""

    def __init__(self, address):
        self.address = address
        self.token = None
        self.requests = []
        self.files = {}
        self.redirects = {}
        self._listings = {}

    def publish(self, name, version, files=None, *, date="2020-01-01", path=None, **fields):
        content = tarball(name, version, files, **fields)
        path = path or f"{name}/-/{name.rpartition('/')[2]}-{version}.tgz"
        listing = self._listings.setdefault(name, {"name": name, "versions": {}, "time": {}})
        dist = {"tarball": self.address + path, "integrity": integrity_of(content)}
        listing["versions"][version] = {"name": name, "version": version, **fields, "dist": dist}
        listing["time"][version] = f"{date}T00:00:00.000Z"
        listing["dist-tags"] = {"latest": version}
        self.files |= {path: content, name: json.dumps(listing).encode()}

    def integrity(self, package):
        name, _, version = package.rpartition("@")
        return self._listings[name]["versions"][version]["dist"]["integrity"]

    def fetched(self):
        """Return the names of the tarballs that were asked for."""
        return {path.rpartition("/")[2].removesuffix(".tgz") for path, _ in self.requests if path.endswith(".tgz")}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        registry, path = self.server.registry, unquote(self.path[1:])
        registry.requests.append((path, self.headers["Authorization"]))
        body = b""
        if registry.token and self.headers["Authorization"] != f"Bearer {registry.token}":
            self.send_response(401)
        elif path in registry.redirects:
            self.send_response(302)
            self.send_header("Location", registry.redirects[path])
        else:
            body = registry.files.get(path, b"")
            self.send_response(200 if body else 404)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@contextmanager
def serving():
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.registry = Registry(f"http://127.0.0.1:{server.server_port}/")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server.registry
        finally:
            server.shutdown()


@contextmanager
def as_users_registry(folder, monkeypatch):
    """Serve a registry, and make `folder/npmrc`, which names it, the only settings that the user has."""
    for name in list(os.environ):
        if name.lower().startswith("npm_config_"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("npm_config_userconfig", str(folder / "npmrc"))
    monkeypatch.setenv("npm_config_globalconfig", str(folder / "no-npmrc"))
    monkeypatch.setenv("npm_config_cache", str(folder / "npm-cache"))
    with serving() as registry:
        (folder / "npmrc").write_text(f"registry={registry.address}\n")
        yield registry
