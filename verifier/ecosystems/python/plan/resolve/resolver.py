"""Resolving, and building what has no wheel. A package's own code runs only in the sandbox."""

import hashlib
import shutil
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple
from datetime import UTC, datetime
from pathlib import Path

import msgspec
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from exhibit_format.errors import CannotRun, UsageError
from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.trees import Tree, read_tree
from exhibit_format.model.blobs import Blob
from exhibit_format.model.environment import Project, Wheel
from exhibit_format.model.fields import WheelName
from exhibit_format.version import __version__
from verifier.ecosystems.interfaces import BuildError
from verifier.ecosystems.python.index.client import PARALLEL_REQUESTS, IndexClient, IndexFile
from verifier.ecosystems.python.index.settings import read_index_settings
from verifier.ecosystems.python.install.capture import CapturedRuntime
from verifier.ecosystems.python.install.layers import prepare_system
from verifier.ecosystems.python.plan.declared.model import name_of
from verifier.ecosystems.python.plan.resolve import store
from verifier.ecosystems.python.plan.resolve.cutoffs import Cutoffs
from verifier.ecosystems.python.plan.resolve.failures import Failure
from verifier.ecosystems.python.plan.resolve.requirements import Request, direct_file, last_wins, read_request
from verifier.ecosystems.python.plan.resolve.search import Search
from verifier.ecosystems.python.plan.resolve.store import Resolution, Resolved
from verifier.ecosystems.python.plan.resolve.uv_compile import Pick, UvFailed, uv_identity
from verifier.ecosystems.python.plan.target_python import TargetPython
from verifier.ecosystems.python.wheels import dynamic_build_requirements, static_build_requirements
from verifier.ecosystems.python.wheels.hooks import build_project
from verifier.sandbox.base import System
from verifier.sandbox.context import Context
from verifier.source.intake import read_sdist
from verifier.support.cache import cache_key
from verifier.support.scratch import scratch_folder
from verifier.support.wording import abridged

# What old set-up scripts import without declaring it, by module.
UNDECLARED_BUILD_TOOLS = {
    "Cython": "cython",
    "numpy": "numpy",
    "pip": "pip",
    "pkg_resources": "setuptools<81",
    "wheel": "wheel",
}


def release_date(name: str, version: str) -> datetime | None:
    """When the user's index got this release. None if it does not say, or does not answer."""
    try:
        return IndexClient(read_index_settings()).release_date(name, Version(version))
    except (InvalidVersion, CannotRun):
        return None


class Resolver:
    """A soft date is one that the user did not choose, so it gives way, with a warning, where nothing fits."""

    def __init__(
        self,
        runtime: CapturedRuntime,
        context: Context,
        *,
        exclude_newer: datetime | None,
        date_is_soft: bool,
    ) -> None:
        self._runtime, self._sandbox, self._cache, self._progress = (
            runtime,
            context.sandbox,
            context.cache,
            context.progress,
        )
        self._date = exclude_newer and exclude_newer.replace(tzinfo=exclude_newer.tzinfo or UTC).astimezone(UTC)
        self._soft = date_is_soft
        self._target = TargetPython.of_runtime(runtime)
        self._client = IndexClient(read_index_settings())
        self._building: list[str] = []

    def resolve(
        self,
        requirements: Sequence[str],
        *,
        constraints: Sequence[str] = (),
        leave_out: Collection[str] = (),
        overrides: Sequence[str] = (),
    ) -> Resolved:
        request = read_request(requirements, constraints, leave_out, self._target, overrides)
        if not request.requirements:
            return Resolved()
        return store.remembered(self._cache, self._key(request), lambda: self._resolve(request))

    def build_system(
        self, sources: Sequence[tuple[Tree, Project]], *, extra: Sequence[str] = ()
    ) -> tuple[System, Resolved]:
        """One set of build wheels for all sources. Where they disagree, the last one wins."""
        static = [static_build_requirements(*source) for source in sources]
        resolved = self._resolve_for_all(static, extra)
        system = self._system(resolved)
        dynamic = [dynamic_build_requirements(*source, system, self._sandbox, self._cache) for source in sources]
        if any(dynamic):
            resolved = self._resolve_for_all([a + b for a, b in zip(static, dynamic, strict=True)], extra)
            system = self._system(resolved)
        return system, resolved

    def _resolve_for_all(self, wishes: Sequence[Sequence[str]], extra: Sequence[str]) -> Resolved:
        everything = [requirement for wish in wishes for requirement in wish]
        try:
            return self.resolve([*everything, *extra])
        except CannotRun as error:
            if error.reason != "unresolvable" or len(wishes) < 2:
                raise
            return self.resolve([*last_wins(wishes, self._target), *extra])

    def _system(self, resolved: Resolved) -> System:
        blobs = resolved.blobs | {self._runtime.blob.blob.sha256: self._runtime.blob}
        return prepare_system(
            self._runtime.runtime, resolved.wheels, blobs, self._sandbox, self._cache, self._progress, toolchain=True
        )

    def _key(self, request: Request) -> str:
        now, settings = datetime.now(UTC), self._client.settings
        is_settled = self._date is not None and self._date <= now
        return cache_key(
            [__version__, uv_identity(), astuple(self._target), self._runtime.runtime.pack, self._building],
            ascii([sorted(map(str, request.requirements)), request.constraints, request.leave_out, request.warnings]),
            ascii(request.overrides),
            [str(self._date), self._soft, is_settled or str(now.date())],
            ascii(astuple(settings)),
            store.local_listing(settings, [direct_file(item)[0].url for item in request.requirements if item.url]),
        )

    def _resolve(self, request: Request) -> Resolution:
        predates_python = self._soft and self._date is not None and self._date < self._target.supported_since
        try:
            if predates_python and self._target.tool_constraints:
                try:
                    return self._search(request, self._target.tool_constraints)
                except UvFailed as error:
                    if not Failure(error.log).mentioned(
                        {name_of(Requirement(x)) for x in self._target.tool_constraints}
                    ):
                        raise
            return self._search(request, ())
        except UvFailed as error:
            raise Failure(error.log).error(set(map(name_of, request.requirements)), self._cache) from None

    def _search(self, request: Request, floors: Sequence[str]) -> Resolution:
        with scratch_folder() as folder:
            scratch = folder.resolve()
            built: set[str] = set()
            lines = [self._line(requirement, scratch / "direct", built) for requirement in request.requirements]
            self._progress.step("Resolving dependencies")
            cutoffs = Cutoffs(self._date, soft=self._soft, fallback=self._target.supported_since)
            search = Search(self._target, self._client, cutoffs, self._build, scratch, self._cache.folder / "uv")
            picks = search.run(lines, [*request.constraints, *floors], request.leave_out, request.overrides)
            blobs = self._keep(picks)
        wheels = tuple(
            _wheel(pick, blob, built=search.is_built(pick) or pick.name in built)
            for pick, blob in zip(picks, blobs, strict=True)
        )
        warnings = (*request.warnings, *self._date_warnings(picks, cutoffs), *search.failed_builds)
        return Resolution(wheels, blobs, warnings, lasting=not search.failed_builds)

    def _line(self, requirement: Requirement, folder: Path, built: set[str]) -> str:
        """What uv is told. An archive named by address is fetched here, so uv sees only local wheels."""
        if not requirement.url:
            return str(requirement)
        name = name_of(requirement)
        file, subfolder = direct_file(requirement)
        folder = folder / hashlib.sha256(ascii(requirement.url).encode()).hexdigest()
        folder.mkdir(parents=True, exist_ok=True)
        if file.is_wheel:
            wheel = store.download(file, self._client, folder)
        else:
            wheel = Path(shutil.copy(self._build(name, file, subfolder), folder))
            built.add(name)
        return f"{name}[{','.join(sorted(requirement.extras))}] @ {wheel.as_uri()}"

    def _keep(self, picks: Sequence[Pick]) -> tuple[Blob, ...]:
        def keep(pick: Pick) -> Blob:
            blob = store.keep_wheel(pick.file, self._client, self._cache)
            self._progress.advance()
            return blob

        self._progress.step("Fetching wheels", len(picks))
        with ThreadPoolExecutor(PARALLEL_REQUESTS) as pool:
            return tuple(pool.map(keep, picks))

    def _date_warnings(self, picks: Sequence[Pick], cutoffs: Cutoffs) -> list[str]:
        if self._date is None:
            return []
        later = [
            f"{pick.name} {pick.version}"
            for pick in picks
            if cutoffs.of(pick.name) != self._date and (pick.file.uploaded is None or pick.file.uploaded > self._date)
        ]
        listing = abridged(later)
        return [f"nothing fits as of {self._date:%Y-%m-%d}, so these are later or undated: {listing}"] if later else []

    def _build(self, name: str, sdist: IndexFile, subfolder: str = "") -> Path:
        if name in self._building:
            message = f"{name} has no wheel, and building it needs {name} itself"
            raise BuildError("build-failed", message, "give a wheel of it with --with PATH", {"packages": [name]})
        self._building.append(name)
        try:
            wheel = self._build_tree(name, self._read_source(sdist), Project(path=subfolder))
        except (CannotRun, UsageError) as error:
            message = f"{sdist.filename} had to be built: {error.message.replace('the project', 'it', 1)}"
            log = f"; the full log is {error.details['log']}" if "log" in error.details else ""
            hint = f"choose another version with --with {name}==VERSION, give a wheel with --with PATH, or try --python"
            hint = error.hint or hint if error.reason == "index-unreachable" else hint + log
            kind = type(error) if isinstance(error, CannotRun) else CannotRun
            raise kind(error.reason, message, hint, error.details | {"packages": [name]}) from None
        finally:
            self._building.pop()
        made = IndexFile(wheel.absolute().as_uri()).release
        if made is None or made[0] != canonicalize_name(name):
            message = f"{sdist.filename} built {wheel.name}, which is not a wheel of {name}"
            raise BuildError("build-failed", message, "give a wheel of it with --with PATH", {"packages": [name]})
        return wheel

    def _read_source(self, sdist: IndexFile) -> Tree:
        objects = ObjectStore()
        with scratch_folder() as folder:
            return read_tree(objects, read_sdist(store.download(sdist, self._client, folder), objects))

    def _build_tree(self, name: str, tree: Tree, project: Project) -> Path:
        extra: list[str] = []
        while True:
            try:
                system, _ = self.build_system([(tree, project)], extra=extra)
                self._progress.step(f"Building {name}, which has no wheel")
                return build_project(tree, project, system, self._sandbox, self._cache).path
            except CannotRun as error:
                tool = UNDECLARED_BUILD_TOOLS.get(error.details.get("module", ""))
                if tool is None or tool in extra:
                    raise
                extra.append(tool)


def _wheel(pick: Pick, blob: Blob, *, built: bool) -> Wheel:
    try:
        return Wheel(filename=msgspec.convert(pick.file.filename, WheelName), sha256=blob.sha256, built=built)
    except msgspec.ValidationError:
        message = f"{pick.file.filename!r} is not a name that a wheel in an exhibit can have"
        raise CannotRun("bad-wheel", message, "choose another version with --with", {"packages": [pick.name]}) from None
