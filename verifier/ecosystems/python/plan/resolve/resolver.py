"""Resolve requirements to wheels, building those that have none. A package's own code runs only in the sandbox."""

import hashlib
import shutil
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path

import msgspec
from packaging.requirements import Requirement
from packaging.version import InvalidVersion, Version

from exhibit_format.errors import CannotRun
from exhibit_format.git.trees import Tree
from exhibit_format.model.blobs import Blob
from exhibit_format.model.environment import Project, Wheel
from exhibit_format.model.fields import WheelName
from exhibit_format.version import __version__
from verifier.ecosystems.python.index.client import PARALLEL_REQUESTS, IndexClient
from verifier.ecosystems.python.index.settings import read_index_settings
from verifier.ecosystems.python.install.capture import CapturedRuntime
from verifier.ecosystems.python.install.layers import prepare_system
from verifier.ecosystems.python.plan.declared.model import name_of
from verifier.ecosystems.python.plan.resolve import store
from verifier.ecosystems.python.plan.resolve.cutoffs import Cutoffs
from verifier.ecosystems.python.plan.resolve.requirements import (
    ResolveRequest,
    direct_archive,
    merge_preferring_last,
    read_request,
)
from verifier.ecosystems.python.plan.resolve.sdist_builds import SdistBuilder
from verifier.ecosystems.python.plan.resolve.search import DIRECT_FOLDER, WheelSearch
from verifier.ecosystems.python.plan.resolve.store import Resolved, StoredResolution
from verifier.ecosystems.python.plan.resolve.tool_dates import ToolDates
from verifier.ecosystems.python.plan.resolve.uv_compile import Pick, uv_identity
from verifier.ecosystems.python.plan.resolve.uv_failure import UvFailure
from verifier.ecosystems.python.plan.target_python import TargetPython
from verifier.ecosystems.python.wheels import dynamic_build_requirements, static_build_requirements
from verifier.sandbox.base import System
from verifier.sandbox.context import Context
from verifier.support.cache import cache_key
from verifier.support.scratch import scratch_folder
from verifier.support.wording import abridged

_DATE_RULES = 2  # part of the cache key: raise it when the same date comes to mean other releases


def release_date(name: str, version: str) -> datetime | None:
    """Return when the user's index got this release, or None if it does not say or does not answer."""
    try:
        return IndexClient(read_index_settings()).release_date(name, Version(version))
    except (InvalidVersion, CannotRun):
        return None


class Resolver:
    """Resolves requirements for one runtime, as of one date."""

    def __init__(
        self, runtime: CapturedRuntime, context: Context, *, exclude_newer: datetime | None, date_is_soft: bool
    ) -> None:
        """A soft date is one that the user did not choose, so it is relaxed, with a warning, where nothing fits."""
        self._runtime = runtime
        self._context = context
        self._date = _in_utc(exclude_newer) if exclude_newer else None
        self._date_is_soft = date_is_soft
        self._target = TargetPython.of_runtime(runtime)
        self._client = IndexClient(read_index_settings())
        self._sdists = SdistBuilder(self._client, self.build_system, context)

    def resolve(
        self,
        requirements: Sequence[str],
        *,
        constraints: Sequence[str] = (),
        leave_out: Collection[str] = (),
        overrides: Sequence[str] = (),
    ) -> Resolved:
        """Return the wheels for the requirements, stored in the cache. Raises ResolveError or BuildError."""
        request = read_request(requirements, constraints, leave_out, self._target, overrides)
        if not request.requirements:
            return Resolved()
        return store.cached_resolution(self._context.cache, self._cache_key(request), lambda: self._resolve(request))

    def build_system(
        self, sources: Sequence[tuple[Tree, Project]], *, extra: Sequence[str] = (), subject: str | None = None
    ) -> tuple[System, Resolved]:
        """Return a system that has the build tools of all sources and `extra` installed, and the wheels of those.

        Where the sources disagree, the last one wins. `subject` is what errors call the sources.
        """
        context = self._context
        static = [static_build_requirements(tree, project) for tree, project in sources]
        resolved = self._resolve_build_tools(static, extra)
        system = self._install_build_tools(resolved)
        dynamic = [
            dynamic_build_requirements(tree, project, system, context.sandbox, context.cache, subject=subject)
            for tree, project in sources
        ]
        if any(dynamic):
            combined = [declared + reported for declared, reported in zip(static, dynamic, strict=True)]
            resolved = self._resolve_build_tools(combined, extra)
            system = self._install_build_tools(resolved)
        return system, resolved

    def _resolve_build_tools(self, lists: Sequence[Sequence[str]], extra: Sequence[str]) -> Resolved:
        """Resolve all lists together or, if they conflict, with the last list deciding on each package."""
        try:
            return self.resolve([*chain.from_iterable(lists), *extra])
        except CannotRun as error:
            if error.reason != "unresolvable" or len(lists) < 2:
                raise
            return self.resolve([*merge_preferring_last(lists, self._target), *extra])

    def _install_build_tools(self, resolved: Resolved) -> System:
        context = self._context
        runtime = self._runtime.runtime
        blobs = resolved.blobs | {runtime.pack: self._runtime.blob}
        return prepare_system(
            runtime, resolved.wheels, blobs, context.sandbox, context.cache, context.progress, toolchain=True
        )

    def _cache_key(self, request: ResolveRequest) -> str:
        """Return a key of all that decides a resolution. Without a date in the past, it changes every day."""
        now = datetime.now(UTC)
        date_has_passed = self._date is not None and self._date <= now
        settings = self._client.settings
        addresses = [direct_archive(each).file.url for each in request.requirements if each.url]
        return cache_key(
            [__version__, uv_identity(), astuple(self._target), self._runtime.runtime.pack, self._sdists.in_progress],
            ascii([sorted(map(str, request.requirements)), request.constraints, request.leave_out, request.warnings]),
            ascii(request.overrides),
            [str(self._date), self._date_is_soft, _DATE_RULES, date_has_passed or str(now.date())],
            ascii(astuple(settings)),
            store.local_files_fingerprint(settings, addresses),
        )

    def _resolve(self, request: ResolveRequest) -> StoredResolution:
        try:
            return self._search(request)
        except UvFailure as failure:
            asked = {name_of(requirement) for requirement in request.requirements}
            raise failure.as_error(asked, self._context.cache) from None

    def _search(self, request: ResolveRequest) -> StoredResolution:
        """Pick the wheels for a request, and store them in the cache. Raises UvFailure."""
        asked = [name_of(requirement) for requirement in request.requirements]
        tools = ToolDates(self._target, asked, self._date, soft=self._date_is_soft)
        cutoffs = Cutoffs(self._date, soft=self._date_is_soft, fallback=self._target.supported_since, tools=tools)
        cutoffs.advance_tools(asked)
        with scratch_folder() as folder:
            scratch = folder.resolve()
            lines = [self._line_for_uv(requirement, scratch / DIRECT_FOLDER) for requirement in request.requirements]
            self._context.progress.step("Resolving dependencies")
            uv_cache = self._context.cache.folder / "uv"
            search = WheelSearch(self._target, self._client, cutoffs, self._sdists.build, scratch, uv_cache)
            picks = search.run(lines, request.constraints, request.leave_out, request.overrides)
            blobs = self._store_wheels(picks)

        by_address = [requirement for requirement in request.requirements if requirement.url]
        from_source = {name_of(each) for each in by_address if not direct_archive(each).file.is_wheel}
        wheels = tuple(
            _wheel_record(pick, blob, built=search.is_built(pick) or pick.name in from_source)
            for pick, blob in zip(picks, blobs, strict=True)
        )
        warnings = (*request.warnings, *self._date_warnings(picks, cutoffs), *search.build_warnings)
        return StoredResolution(wheels, blobs, warnings, lasting=not search.build_warnings)

    def _line_for_uv(self, requirement: Requirement, downloads: Path) -> str:
        """Return a requirement as uv gets it. An archive at an address is fetched here, so uv sees a local wheel."""
        if not requirement.url:
            return str(requirement)
        name = name_of(requirement)
        archive = direct_archive(requirement)
        folder = downloads / hashlib.sha256(ascii(requirement.url).encode()).hexdigest()
        folder.mkdir(parents=True, exist_ok=True)
        if archive.file.is_wheel:
            wheel = store.download(archive.file, self._client, folder)
        else:
            built = self._sdists.build(name, archive.file, archive.project_folder)
            wheel = Path(shutil.copy(built, folder))
        extras = ",".join(sorted(requirement.extras))
        return f"{name}[{extras}] @ {wheel.as_uri()}"

    def _store_wheels(self, picks: Sequence[Pick]) -> tuple[Blob, ...]:
        progress = self._context.progress

        def store_one(pick: Pick) -> Blob:
            blob = store.keep_wheel(pick.file, self._client, self._context.cache)
            progress.advance()
            return blob

        progress.step("Fetching wheels", len(picks))
        with ThreadPoolExecutor(PARALLEL_REQUESTS) as pool:
            return tuple(pool.map(store_one, picks))

    def _date_warnings(self, picks: Sequence[Pick], cutoffs: Cutoffs) -> list[str]:
        """Return a warning of the picks that were only possible because the date was relaxed."""
        if self._date is None:
            return []
        later = []
        for pick in picks:
            was_relaxed = cutoffs.of(pick.name) != self._date and not cutoffs.is_tools_own(pick.name)
            uploaded = pick.file.uploaded
            if was_relaxed and (uploaded is None or uploaded > self._date):
                later.append(f"{pick.name} {pick.version}")
        if not later:
            return []
        return [f"nothing fits as of {self._date:%Y-%m-%d}, so these are later or undated: {abridged(later)}"]


def _in_utc(moment: datetime) -> datetime:
    """Return the moment in UTC. One without a time zone is taken to be in UTC already."""
    return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)


def _wheel_record(pick: Pick, blob: Blob, *, built: bool) -> Wheel:
    """Return the wheel as an exhibit's statement lists it."""
    try:
        return Wheel(filename=msgspec.convert(pick.file.filename, WheelName), sha256=blob.sha256, built=built)
    except msgspec.ValidationError:
        message = f"{pick.file.filename!r} is not a name that a wheel in an exhibit can have"
        raise CannotRun("bad-wheel", message, "choose another version with --with", {"packages": [pick.name]}) from None
