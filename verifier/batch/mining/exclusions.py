"""Find which changes and which repositories earlier manifests hold."""

import hashlib
import os
import re
from collections.abc import Sequence
from pathlib import Path

from verifier.batch.manifest import Fix, read_manifest
from verifier.batch.mining.history import Change, History
from verifier.batch.mining.repositories import Source
from verifier.batch.selection import ExcludedManifest, rows_digest
from verifier.pack.request import PackRequest
from verifier.source.intake.remotes import is_url
from verifier.support.credentials import redact
from verifier.support.files import real_path

_SHORTEST_ID = 7
_COMMIT_ID = re.compile(rf"[0-9a-f]{{{_SHORTEST_ID},64}}")


class EarlierManifest:
    """The rows of a manifest whose commits or repositories are to be left out."""

    def __init__(self, path: Path) -> None:
        manifest = read_manifest(path, PackRequest(), may_be_empty=True)  # as it is when `exf mine` chose nothing
        self.summary = ExcludedManifest(sha256=_digest(path, manifest.fixes), rows=len(manifest.fixes))
        self._fixes_by_repo: dict[str, list[Fix]] = {}
        for fix in manifest.fixes:
            self._fixes_by_repo.setdefault(_place(fix.request.repo or ".", manifest.folder), []).append(fix)

    def has_repository(self, source: Source, history: History) -> bool:
        """Return whether a row names the repository, or a commit of it. So another clone or a fork counts too."""
        finder = _CommitFinder(source, history)
        for place, fixes in self._fixes_by_repo.items():
            if finder.is_named_by(place):
                return True
            if any(finder.by_id(fix.request.fixed) or finder.by_id(fix.request.buggy) for fix in fixes):
                return True
        return False

    def changes_among(self, source: Source, history: History) -> set[str]:
        """Return the commits of those changes that a row names, in whole or in part."""
        finder = _CommitFinder(source, history)
        fixed_commits = set()
        bases = set()
        pull_requests = set()
        for place, fixes in self._fixes_by_repo.items():
            is_this_repository = finder.is_named_by(place)
            find = finder.by_any_name if is_this_repository else finder.by_id
            for fix in fixes:
                if fix.request.fixed or not fix.request.buggy:
                    fixed_commits.add(find(fix.request.fixed or "HEAD"))
                    continue
                # A row with patches has no fixed commit. Its id ends in the number of its pull request.
                base = find(fix.request.buggy)
                bases.add(base)
                number = re.search(r"__.+-(\d{1,9})$", fix.name)
                if number and (base or is_this_repository):
                    pull_requests.add(int(number[1]))

        def is_named(change: Change) -> bool:
            commit = change.commit
            if commit.oid in fixed_commits or not change.parts.isdisjoint(fixed_commits):
                return True
            return commit.parents[0] in bases or commit.message.pull_request in pull_requests

        return {change.commit.oid for change in history.changes if is_named(change)}


class _CommitFinder:
    """Finds what a manifest's cells stand for in one repository."""

    def __init__(self, source: Source, history: History) -> None:
        self._repository = source.repository
        self._places = {str(real_path(source.repository.folder)), str(real_path(source.repository.git_folder))}
        self._places.add(source.name.lower())  # a manifest for `batch --repos` may give no more than that
        origin = source.repository.ask("config", "--get", "remote.origin.url")
        if origin and is_url(origin):
            self._places.add(_owner_and_name(origin))
        self._by_start: dict[str, list[str]] = {}
        for oid in history.commits:
            self._by_start.setdefault(oid[:_SHORTEST_ID], []).append(oid)

    def is_named_by(self, place: str) -> bool:
        return place in self._places

    def by_id(self, name: str | None) -> str | None:
        """Return the commit of the history that has this id, which may be shortened."""
        start = (name or "").lower()
        if not _COMMIT_ID.fullmatch(start):
            return None
        candidates: Sequence[str] = self._by_start.get(start[:_SHORTEST_ID], ())
        return next((oid for oid in candidates if oid.startswith(start)), None)

    def by_any_name(self, name: str) -> str | None:
        """Return the commit that an id, a branch or a tag stands for."""
        return self.by_id(name) or self._repository.find_commit(name)


def _digest(path: Path, fixes: Sequence[Fix]) -> str:
    """Return the digest of a file's bytes. A folder of tasks or a pipe has none to read again, so its rows stand in."""
    if not path.is_file():
        return rows_digest({fix.name: fix.digest} for fix in fixes)
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _place(repo: str, manifest_folder: Path) -> str:
    """Return a row's repository as the real path of its folder, or else as `owner/name`."""
    folder = manifest_folder / os.path.expanduser(repo)
    return str(real_path(folder)) if os.path.isdir(folder) else _owner_and_name(repo)


def _owner_and_name(address: str) -> str:
    """Return the last two parts of an address, which are the same over HTTPS and SSH."""
    parts = re.split("[/:]", redact(address).lower().rstrip("/").removesuffix(".git"))
    return "/".join(parts[-2:])
