"""What an agent left behind, made fit to be hashed, packed and printed."""

import tempfile
import threading
from collections.abc import Iterable
from functools import partial

from exhibit_format.git import paths
from exhibit_format.git.objects import CHUNK_BYTES, ObjectStore
from exhibit_format.git.trees import GITLINK, Entry, Tree, folders_of, lay_over
from verifier.agents.execution.redaction import Filter, Secrets
from verifier.sandbox.job_output import Log

_CACHES = frozenset({"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".tox", ".nox"})
_ADDING = threading.Lock()  # agents that run at once share the store of the tree that they were given


class Transcript:
    """Both streams as they arrive, and standard output alone. Secrets go before any cut can split one."""

    def __init__(self, secrets: Secrets) -> None:
        self._filters = Filter(secrets), Filter(secrets)
        self._secrets = secrets
        self._log, self._stdout = Log(), Log()

    def stdout(self, data: bytes) -> None:
        self._add_stdout(self._filters[0].feed(data))

    def stderr(self, data: bytes) -> None:
        self._log.add(self._filters[1].feed(data))

    def finish(self, host_paths: Iterable[bytes]) -> tuple[bytes, bytes]:
        """The log and the standard output."""
        rest = [each.feed(b"", last=True) for each in self._filters]
        log = self._secrets.remove(self._log.kept() + b"".join(rest))
        for path in sorted(host_paths, key=len, reverse=True):
            log = log.replace(path, b"[host]")
        return log, self._stdout.kept() + rest[0]

    @property
    def held_secret(self) -> bool:
        return any(each.found for each in self._filters)

    def _add_stdout(self, data: bytes) -> None:
        self._log.add(data)
        self._stdout.add(data)


def without_secrets(tree: Tree, objects: ObjectStore, secrets: Secrets) -> tuple[Tree, list[str]]:
    """The tree in `objects`, and the paths whose name or contents held a secret."""
    kept: dict[str, Entry] = {}
    renamed: dict[str, Entry] = {}
    redacted = []
    for path, entry in sorted(tree.files.items()):
        clean = paths.to_text(secrets.remove(paths.to_bytes(path)))
        oid, found = _copy_blob(tree.objects, entry.oid, objects, secrets)
        (kept if clean == path else renamed)[clean] = Entry(entry.mode, oid)
        if found or clean != path:
            redacted.append(clean)
    folders = folders_of(renamed)  # two names can become one
    files = lay_over({path: entry for path, entry in renamed.items() if path not in folders}, kept)
    return Tree(objects, files), redacted


def without_caches(after: Tree, before: Tree) -> Tree:
    kept = (path for path in after.files if path in before.files or _CACHES.isdisjoint(paths.parent(path).split("/")))
    return Tree(after.objects, {path: after.files[path] for path in kept})


def with_absent_submodules(after: Tree, before: Tree) -> Tree:
    """They were given as empty folders, and those do not come back."""
    absent = {path: entry for path, entry in before.files.items() if entry.mode == GITLINK}
    return Tree(after.objects, lay_over(absent, after.files))


def _copy_blob(source: ObjectStore, oid: str, target: ObjectStore, secrets: Secrets) -> tuple[str, bool]:
    stream = Filter(secrets)
    with tempfile.SpooledTemporaryFile(CHUNK_BYTES) as file:
        for chunk in source.chunks(oid):
            file.write(stream.feed(chunk))
        file.write(stream.feed(b"", last=True))
        size = file.tell()
        file.seek(0)
        with _ADDING:
            return target.add_blob(size, iter(partial(file.read, CHUNK_BYTES), b"")), stream.found
