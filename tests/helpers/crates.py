"""Tiny crates, and a real registry for them that wants a token."""

import hashlib
import io
import json
import tarfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.trees import FILE, Entry, Tree

TOKEN = "a-token-that-no-exhibit-may-hold"


def tree_of(files):
    objects = ObjectStore("sha1")
    return Tree(objects, {path: Entry(FILE, objects.add("blob", text.encode())) for path, text in files.items()})


def manifest(name, rest=""):
    return f'[package]\nname = "{name}"\nversion = "1.0.0"\nedition = "2021"\n{rest}'


def archive(files):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as tar:
        for path, text in files.items():
            member = tarfile.TarInfo(path)
            member.size = len(text.encode())
            tar.addfile(member, io.BytesIO(text.encode()))
    return content.getvalue()


def make_crate(name, source):
    """Return version 1.0.0 of a library."""
    return archive({f"{name}-1.0.0/Cargo.toml": manifest(name), f"{name}-1.0.0/src/lib.rs": source})


@contextmanager
def registry(crates):
    """Serve crates, given by names of four or more letters, as a sparse registry. Yield its address."""
    pages = {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status = 200 if self.path in pages else 404
            if self.headers["Authorization"] != TOKEN:
                status = 401
            body = pages[self.path] if status == 200 else b""
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        address = f"http://127.0.0.1:{server.server_port}"
        pages["/config.json"] = json.dumps({"dl": f"{address}/files", "auth-required": True}).encode()
        for name, content in crates.items():
            entry = {"name": name, "vers": "1.0.0", "deps": [], "features": {}}
            entry["cksum"] = hashlib.sha256(content).hexdigest()
            pages[f"/{name[:2]}/{name[2:4]}/{name}"] = json.dumps(entry).encode()
            pages[f"/files/{name}/1.0.0/download"] = content
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"sparse+{address}/"
        finally:
            server.shutdown()
