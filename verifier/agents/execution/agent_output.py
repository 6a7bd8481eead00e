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

_CACHES = frozenset(
    {"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".tox", ".nox"}
    | {"node_modules", ".nyc_output", ".gradle"}
)
_CACHE_TAG = "CACHEDIR.TAG"  # by which tools such as Cargo mark a folder as theirs
_ADDING = threading.Lock()  # agents that run at once share the store of the tree that they were given


class Transcript:
    """An agent's log, which has both streams as they arrive, and its standard output alone.

    Secrets are removed first, so that shortening the log cannot split one.
    """

    def __init__(self, secrets: Secrets) -> None:
        self._stdout_filter = Filter(secrets)
        self._stderr_filter = Filter(secrets)
        self._secrets = secrets
        self._log = Log()
        self._stdout = Log()

    def stdout(self, data: bytes) -> None:
        self._add_stdout(self._stdout_filter.feed(data))

    def stderr(self, data: bytes) -> None:
        self._log.add(self._stderr_filter.feed(data))

    def finish(self, host_paths: Iterable[bytes]) -> tuple[bytes, bytes]:
        """Return the log, without `host_paths`, and the standard output."""
        rest_of_stdout = self._stdout_filter.feed(b"", last=True)
        rest_of_stderr = self._stderr_filter.feed(b"", last=True)
        log = self._secrets.remove(self._log.kept() + rest_of_stdout + rest_of_stderr)
        for path in sorted(host_paths, key=len, reverse=True):
            log = log.replace(path, b"[host]")
        return log, self._stdout.kept() + rest_of_stdout

    @property
    def held_secret(self) -> bool:
        return self._stdout_filter.found or self._stderr_filter.found

    def _add_stdout(self, data: bytes) -> None:
        self._log.add(data)
        self._stdout.add(data)


def without_secrets(tree: Tree, objects: ObjectStore, secrets: Secrets) -> tuple[Tree, list[str]]:
    """Return a copy of the tree in `objects`, and the paths whose name or contents held a secret."""
    kept: dict[str, Entry] = {}
    renamed: dict[str, Entry] = {}
    redacted = []
    for path, entry in sorted(tree.files.items()):
        clean = paths.to_text(secrets.remove(paths.to_bytes(path)))
        oid, found = _copy_blob(tree.objects, entry.oid, objects, secrets)
        if clean == path:
            kept[path] = Entry(entry.mode, oid)
        else:
            renamed[clean] = Entry(entry.mode, oid)
        if found or clean != path:
            redacted.append(clean)
    folders = folders_of(renamed)  # two names can become one
    files = lay_over({path: entry for path, entry in renamed.items() if path not in folders}, kept)
    return Tree(objects, files), redacted


def without_caches(after: Tree, before: Tree) -> Tree:
    """Return `after` without the files that tools added to their cache folders."""
    new_tags = [path for path in after.files.keys() - before.files.keys() if paths.name(path) == _CACHE_TAG]
    tagged = set(map(paths.parent, new_tags)) - folders_of(before.files)
    kept = {}
    for path, entry in after.files.items():
        has_cache_name = not _CACHES.isdisjoint(paths.parent(path).split("/"))
        in_a_cache = has_cache_name or not tagged.isdisjoint(paths.ancestors(path))
        if path in before.files or not in_a_cache:
            kept[path] = entry
    return Tree(after.objects, kept)


def with_absent_submodules(after: Tree, before: Tree) -> Tree:
    """Return `after` with the submodules of `before`. They were given as empty folders, which do not come back."""
    absent = {path: entry for path, entry in before.files.items() if entry.mode == GITLINK}
    return Tree(after.objects, lay_over(absent, after.files))


def with_withheld_files(after: Tree, before: Tree) -> Tree:
    """Return `after` with the withheld files of `before`, in place of any that were made there: no side has those."""
    if not before.withheld:
        return after
    files = {path: entry for path, entry in after.files.items() if path not in before.withheld}
    return Tree(after.objects, files, before.withheld)


def _copy_blob(source: ObjectStore, oid: str, target: ObjectStore, secrets: Secrets) -> tuple[str, bool]:
    """Copy a blob without secrets. Return its new id, and whether it held one."""
    stream = Filter(secrets)
    with tempfile.SpooledTemporaryFile(CHUNK_BYTES) as file:
        for chunk in source.chunks(oid):
            file.write(stream.feed(chunk))
        file.write(stream.feed(b"", last=True))
        size = file.tell()
        file.seek(0)
        with _ADDING:
            return target.add_blob(size, iter(partial(file.read, CHUNK_BYTES), b"")), stream.found
