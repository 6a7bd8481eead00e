"""Get the files of Maven repositories on the host, and put those that a build used into a dependency tree."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from verifier.ecosystems.junit.layout import Artifact, artifact_at, is_version_list
from verifier.ecosystems.junit.maven_settings import MavenSettings
from verifier.ecosystems.junit.repository import RepositoryClient
from verifier.ecosystems.layered.packages import Package, PackedDependencies, pack_dependencies
from verifier.sandbox.context import Context
from verifier.support.cache import cache_key


@dataclass(frozen=True)
class _File:
    content: Path
    is_installed_locally: bool = False


class _NotPublished(Exception):
    """No repository has a file."""


class FileSource:
    """Gives files by their path in a repository: from exf's cache, the user's repositories, or the local one."""

    def __init__(self, own_artifacts: Collection[Artifact], context: Context) -> None:
        self._settings = MavenSettings()
        self._client = RepositoryClient(self._settings)
        self._own_artifacts = own_artifacts
        self._own_names = {artifact.name for artifact in own_artifacts}
        self._context = context
        self._found: dict[str, bytes | _File | None] = {}
        self.key = cache_key([remote.url for remote in self._client.remotes])

    def read(self, path: str) -> bytes | None:
        """Return a file, or None if there is none or it would stand in for the project's own code."""
        if path not in self._found:
            self._found[path] = self._find(path)
        found = self._found[path]
        return found.content.read_bytes() if isinstance(found, _File) else found

    def pack(self, paths: Collection[str]) -> PackedDependencies | None:
        """Return the dependency tree of these files, or None if one can no longer be had."""
        packages = []
        files: dict[str, bytes | Path] = {}
        for path in paths:
            found = self._found.get(path) or self._find(path)
            if found is None:
                return None
            files[path] = found.content if isinstance(found, _File) else found
            artifact = artifact_at(path)
            if artifact:
                is_built = isinstance(found, _File) and found.is_installed_locally
                packages.append(Package(name=artifact.name, version=artifact.version, path=path, built=is_built))
        return pack_dependencies(packages, files, self._context.cache)

    def _find(self, path: str) -> bytes | _File | None:
        if is_version_list(path):
            return self._client.download(path)
        artifact = artifact_at(path)
        if artifact is None or self._is_own(artifact):
            return None
        local = self._settings.local_repository / path
        if local.is_file():
            return _File(local, is_installed_locally=not _was_downloaded(local))
        if artifact.version.endswith("SNAPSHOT"):
            return self._client.download(path)
        with suppress(_NotPublished):
            return _File(self._cached_release(path))
        return None

    def _is_own(self, artifact: Artifact) -> bool:
        """Return whether an artifact is the project itself. An earlier release is not, and a plugin may need one."""
        is_own_snapshot = artifact.name in self._own_names and artifact.version.endswith("SNAPSHOT")
        return is_own_snapshot or artifact in self._own_artifacts

    def _cached_release(self, path: str) -> Path:
        def download(folder: Path) -> None:
            content = self._client.download(path)
            if content is None:
                raise _NotPublished
            (folder / "file").write_bytes(content)

        return self._context.cache.entry("maven-files", cache_key(self.key, path), download) / "file"


def _was_downloaded(file: Path) -> bool:
    """Return whether Maven's note beside a file of the local repository names a repository that it came from."""
    note = file.with_name("_remote.repositories")
    lines = note.read_text(errors="replace").splitlines() if note.is_file() else []
    return f"{file.name}>=" not in lines
