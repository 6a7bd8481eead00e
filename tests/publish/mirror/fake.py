"""A small InvenioRDM on loopback, with Zenodo's limits, after its documents and source. It fails on request."""

import hashlib
import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

TOKEN = "dummy-token-1234"
GATEWAY_TIMEOUT = (504, b"<html><h1>504 Gateway Time-out</h1></html>")
DROP = None
LICENSES = ("cc0-1.0", "cc-by-4.0", "mit")


@dataclass
class Fault:
    """Answers requests that match `pattern` with `reply`, before the server acts or, if `after`, once it has."""

    pattern: str
    reply: tuple | None = DROP
    after: bool = False
    times: int = 1


@dataclass
class Record:
    id: str
    parent: str
    metadata: dict
    doi: str | None = None
    published: bool = False
    preview: str | None = None
    files: dict = field(default_factory=dict)
    committed: set = field(default_factory=set)

    def shown(self):
        return {
            "id": self.id,
            "is_published": self.published,
            "metadata": self.metadata,
            "access": {"record": "public", "files": "public", "status": "open"},
            "files": {"enabled": True} | ({"default_preview": self.preview} if self.preview else {}),
            "pids": {"doi": {"identifier": self.doi}} if self.doi else {},
            "parent": {"id": self.parent, "pids": {"doi": {"identifier": f"10.5072/fake.{self.parent}"}}},
        }

    def matches(self, query):
        """Of the query language, only `FIELD:"PHRASE"` joined by OR. Descriptions are indexed without punctuation."""
        indexed = {
            "metadata.description": re.sub(r"[^\w\s]", "", self.metadata.get("description", "")).split(),
            "pids.doi.identifier": [self.doi],
            "parent.pids.doi.identifier": [f"10.5072/fake.{self.parent}"],
        }
        terms = (re.fullmatch(r'([\w.]+):"(.*)"', each).groups() for each in query.split(" OR "))
        return any(phrase in indexed.get(name, ()) for name, phrase in terms)

    def entry(self, key):
        if key not in self.committed:
            return {"key": key, "status": "pending"}
        checksum = f"md5:{hashlib.md5(self.files[key]).hexdigest()}"
        return {"key": key, "status": "completed", "checksum": checksum, "size": float(len(self.files[key]))}


class Fake(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.records, self.faults, self.requests = {}, [], []
        self.index_lags, self.spoil_uploads, self.break_uploads, self.publications = False, 0, 0, 0
        self.checks = []  # what a community's checks add to the errors of every draft
        self.quota = 10 * 10**9  # bytes in a record
        self.dois_are_optional = False  # Zenodo requires them

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def count(self, pattern):
        return sum(bool(re.search(pattern, line)) for line, _ in self.requests)

    def answer(self, method, parts, query, body, headers):
        needs_token = method != "GET" or "draft" in parts or "user" in parts
        if needs_token and headers["Authorization"] != f"Bearer {TOKEN}":
            return 403, {"status": 403, "message": f"Permission denied for {headers['Authorization']}"}
        if "files" not in "/".join(parts) and headers["Accept"] != "application/vnd.inveniordm.v1+json":
            return 200, {"id": 1, "conceptrecid": "the older shape"}
        if parts[-1] in ("records", "draft") and body and _has_unknown_license(json.loads(body)["metadata"]):
            return _refusal(400, "Invalid value.")
        match method, parts:
            case "GET", ["vocabularies", "licenses", name] if name in LICENSES:
                return 200, {"id": name}
            case "GET", ["user", "records"]:
                return _hits([] if self.index_lags else self.records.values(), query)
            case "GET", ["records"]:
                published = [each for each in self.records.values() if each.published]
                latest = {each.parent: each for each in published}.values()
                return _hits(published if query.get("allversions") == ["true"] else latest, query)
            case "POST", ["records"]:
                return 201, self._new(f"p{len(self.records)}", json.loads(body)["metadata"]).shown()
            case _, ["records", name, "draft", *rest] if name in self.records and not self.records[name].published:
                return self._draft(self.records[name], method, rest, body, headers)
            case _, ["records", name, *rest] if name in self.records and self.records[name].published:
                return self._published(self.records[name], method, rest, headers)
        return _refusal(404)

    def _new(self, parent, metadata):
        name = str(100 + len(self.records))
        return self.records.setdefault(name, Record(name, parent, metadata))

    def _versions(self, record, published):
        return [each for each in self.records.values() if (each.parent, each.published) == (record.parent, published)]

    def _published(self, record, method, rest, headers):
        match method, rest:
            case "GET", []:
                return 200, record.shown()
            case "GET", ["versions", "latest"]:
                return 301, b"", {"Location": f"{self.url}/api/records/{self._versions(record, True)[-1].id}"}
            case "POST", ["versions"]:
                kept = {name: value for name, value in record.metadata.items() if name != "publication_date"}
                return 201, (self._versions(record, False) or [self._new(record.parent, kept)])[0].shown()
            case "GET", ["files", key, "content"] if key in record.files:
                return _content(record.files[key], headers)
        return _refusal(404)

    def _draft(self, record, method, rest, body, headers):
        match method, rest:
            case "GET", []:
                return 200, record.shown()
            case "PUT", []:
                sent = json.loads(body)
                record.metadata, record.preview = sent["metadata"], sent["files"].get("default_preview")
                return 200, record.shown() | {"errors": self._errors(record)}
            case "POST", ["pids", "doi"] if not record.doi:
                record.doi = f"10.5072/fake.{record.id}"
                return 201, record.shown()
            case "POST", ["actions", "files-import"] if not record.files:
                earlier = self._versions(record, True)[-1]
                record.files, record.preview = dict(earlier.files), earlier.preview
                record.committed = set(record.files)
                return 201, {}
            case "POST", ["actions", "publish"] if record.files and record.committed == record.files.keys():
                if record.metadata.keys() >= {"resource_type", "title", "publication_date", "creators", "publisher"}:
                    record.published, self.publications = True, self.publications + 1
                    return 202, record.shown()
            case _, ["files", *rest]:
                return self._files(record, method, rest, body, headers)
        return _refusal(400)

    def _errors(self, record):
        errors = []
        if not record.metadata.get("creators"):
            errors.append({"field": "metadata.creators", "messages": ["Missing data for required field."]})
        if self.dois_are_optional and not record.doi and any(each.doi for each in self._versions(record, True)):
            errors.append({"field": "pids.doi", "messages": ["This version must also use a DOI."]})
        return errors + self.checks

    def _files(self, record, method, rest, body, headers):
        match method, rest:
            case "GET", []:
                return 200, {"entries": [record.entry(key) for key in record.files]}
            case "POST", [] if len(record.files) < 100 and (key := json.loads(body)[0]["key"]) not in record.files:
                record.files[key] = b""
                return 201, {"entries": [record.entry(key)]}
            case _, [key, *_] if key not in record.files:
                return _refusal(404)
            case "PUT", [key, "content"] if sum(map(len, record.files.values())) + len(body) > self.quota:
                return _refusal(400, "Bucket quota exceeded.")
            case "PUT", [key, "content"] if self.break_uploads:
                self.break_uploads -= 1
                del record.files[key]
                return 200, {"key": key, "errors": "File upload transfer failed."}
            case "PUT", [key, "content"] if body and key not in record.committed:
                record.files[key] = body[::-1] if self.spoil_uploads > 0 else body
                self.spoil_uploads -= 1
                return 200, record.entry(key)
            case "POST", [key, "commit"] if record.files[key]:
                record.committed.add(key)
                return 200, record.entry(key)
            case "GET", [key, "content"]:
                return _content(record.files[key], headers)
            case "DELETE", [key]:
                del record.files[key]
                record.committed.discard(key)
                return 204, b""
        return _refusal(400)


class _Handler(BaseHTTPRequestHandler):
    def serve(self):
        fake, url = self.server, urlsplit(self.path)
        line, length = f"{self.command} {url.path}", int(self.headers["Content-Length"] or 0)
        fake.requests.append((line, {"url": self.path, **self.headers}))
        fault = next((each for each in fake.faults if each.times and re.search(each.pattern, line)), None)
        if fault:
            fault.times -= 1
            if fault.reply is DROP and not fault.after:
                self.rfile.read(length // 2)
                return
        body = self.rfile.read(length)
        if not fault or fault.after:
            reply = fake.answer(self.command, url.path.split("/")[2:], parse_qs(url.query), body, self.headers)
        if fault and fault.reply is DROP:
            self.send(*reply, cut=True)
        else:
            self.send(*(fault.reply if fault else reply))

    do_GET = do_POST = do_PUT = do_DELETE = serve

    def send(self, code, body, headers=None, cut=False):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(code)
        for name, value in {"Content-Length": len(data), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data[: len(data) // 2] if cut else data)

    def log_message(self, *_):
        pass


def _hits(records, query):
    if int(query["size"][0]) > 25:  # Zenodo's most for a guest
        return _refusal(400)
    return 200, {"hits": {"hits": [each.shown() for each in records if each.matches(query["q"][0])]}}


def _has_unknown_license(metadata):
    return any("id" in each and each["id"] not in LICENSES for each in metadata.get("rights", ()))


def _refusal(code, message="Refused."):
    return code, {"status": code, "message": message}


def _content(data, headers):
    start = re.fullmatch(r"bytes=(\d+)-", headers["Range"] or "")
    return (206, data[int(start[1]) :]) if start else (200, data)
