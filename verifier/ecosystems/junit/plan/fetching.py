"""Find out which jars and poms a project needs, and get them, with none of its plugins running on this machine.

Maven builds the project in the sandbox, and asks the host for each file (`guest/maven_fetch.py`). The host fetches it
with the user's settings, which the sandbox never sees.
"""

import hashlib
import json
import queue
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from exhibit_format.errors import CannotRun
from exhibit_format.git.objects import CHUNK_BYTES
from exhibit_format.git.trees import Tree
from exhibit_format.rules.junit.runs import MavenRun
from exhibit_format.rules.sides import Sides
from verifier.ecosystems.junit.jobs import GUEST, maven_fields, maven_system, source_fields
from verifier.ecosystems.junit.layout import Artifact, artifact_at, is_version_list
from verifier.ecosystems.junit.maven_settings import MavenSettings
from verifier.ecosystems.junit.repository import RepositoryClient
from verifier.ecosystems.layered.installation import LayeredInstallation
from verifier.ecosystems.layered.jobs import DriverScript, driver_job
from verifier.ecosystems.layered.packages import Package, PackedDependencies, pack_dependencies
from verifier.sandbox.context import Context
from verifier.sandbox.guest import frames
from verifier.sandbox.job import Collect, Terminal, run_job
from verifier.sandbox.job_output import Overflow
from verifier.support.cache import cache_key

_MAX_FILES = 20_000
_MAX_REQUEST_BYTES = 8192


class Fetched(msgspec.Struct, frozen=True):
    """What a build asked for and got, and what became of it. `fault` is why it failed, if not for a test file."""

    paths: list[str]
    missing: list[str]
    skipped_plugins: list[str]
    fault: str | None = None
    log: str = ""
    is_complete: bool = True  # false if some test files did not compile, so that surefire may not have been started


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


def fetch(
    installation: LayeredInstallation,
    run: MavenRun,
    tree: Tree,
    sides: Sides,
    tests: Collection[str],
    source: FileSource,
) -> Fetched:
    """Build a tree with the files that `source` gives, and return which they were."""
    fields = {**maven_fields(run, tests), **source_fields(tree, sides), "args": run.args, "build": run.build}
    script = DriverScript(folder=GUEST, module="maven_fetch", request=fields, env=run.env)
    job = driver_job(maven_system(installation), script, [tree], directory=run.directory, collect=Collect.NEW_FILES)
    relay = _Relay(source)
    try:
        output = run_job(installation.context.sandbox, replace(job, streams=Terminal(relay.answers(), relay.take)))
    finally:
        relay.close()

    def read(name: str) -> str:
        return output.outputs.read(name).decode(errors="replace") if output.outputs.is_file(name) else ""

    log = read("driver.log") + read("build.log")
    try:
        faults = msgspec.json.decode(read("faults.json"), type=dict[str, _Fault])
        skipped = msgspec.json.decode(read("skipped.json"), type=list[str])
    except msgspec.DecodeError:
        cause = f"reached the ceiling on {output.stopped}" if output.stopped else f"ended with status {output.status}"
        return Fetched(relay.given, relay.missing, [], f"the build {cause}", log)
    general = faults.get("")
    is_of_tests = general and general.raised.file and sides.is_test_file(general.raised.file)
    fault = general.raised.message if general and not is_of_tests else None
    skipped = [plugin for plugin in skipped if plugin in run.skipped_plugins]
    return Fetched(relay.given, relay.missing, skipped, fault, log, is_complete=not faults)


def build_key(run: MavenRun, tree: Tree, build_files: Collection[str]) -> str:
    """Return a key for all that decides, in an ordinary project, which files its build asks for."""
    digests = {path: hashlib.sha256(tree.read(path)).hexdigest() for path in sorted(build_files)}
    return cache_key(json.dumps(digests), run.directory, run.modules, run.args, run.env, run.skipped_plugins)


class _Raised(msgspec.Struct):
    message: str
    file: str | None


class _Fault(msgspec.Struct):
    raised: _Raised


class _Relay:
    """Answers the requests that come over a job's terminal. `given` and `missing` are the paths that were asked for."""

    def __init__(self, source: FileSource) -> None:
        self._source = source
        self._unread = b""
        self._answers: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self.given: list[str] = []
        self.missing: list[str] = []

    def take(self, output: bytes) -> None:
        """Take the job's next output, and answer each line that it completes."""
        *lines, self._unread = (self._unread + output).split(b"\n")
        if len(self._unread) > _MAX_REQUEST_BYTES:
            raise Overflow
        for line in lines:
            self._answer(line.decode(errors="replace"))

    def answers(self) -> Iterator[bytes]:
        """Yield the frames for the job's input, until `close`."""
        for answer in iter(self._answers.get, None):
            for start in range(0, len(answer), CHUNK_BYTES):
                yield frames.frame(frames.INPUT, answer[start : start + CHUNK_BYTES])

    def close(self) -> None:
        self._answers.put(None)

    def _answer(self, path: str) -> None:
        if len(self.given) + len(self.missing) >= _MAX_FILES:
            raise CannotRun("too-large", f"the build asks for more than {_MAX_FILES:,} files")
        content = self._source.read(path)
        if content is None:
            self.missing.append(path)
            self._answers.put(b"-1\n")
        else:
            self.given.append(path)
            self._answers.put(b"%d\n%s" % (len(content), content))
