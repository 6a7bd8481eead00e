"""Choose versions for what no lock pins, by letting the user's npm resolve it as of a date.

npm gets manifests that exf writes, with nothing but names and ranges. It never sees the project's files.
"""

import json
import os
import shutil
import subprocess
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path

from exhibit_format.errors import CannotRun
from verifier.ecosystems.node.locks.graph import Pinned
from verifier.ecosystems.node.locks.npm import NpmLock
from verifier.ecosystems.node.manifests import Project, texts
from verifier.ecosystems.node.npmrc import NpmSettings
from verifier.ecosystems.node.toolchain import tool_variables
from verifier.ecosystems.node.versions import is_name, registry_request, split_name
from verifier.sandbox.context import Context
from verifier.source.config_files import Table, table
from verifier.support.cache import cache_key
from verifier.support.credentials import redact
from verifier.support.errors import refuse_full_disk
from verifier.support.scratch import scratch_folder
from verifier.support.wording import some_of

Requests = Mapping[tuple[str, str], str]  # a specifier, by the member's folder and the name

_LOCK = "package-lock.json"
_NPM_SECONDS = 1200
_FLAGS = (
    "--package-lock-only",
    "--package-lock=true",
    "--lockfile-version=3",
    "--ignore-scripts",
    "--git=false",  # npm would build a package from a git repository, in spite of the flag above
    "--engine-strict=false",
    "--no-audit",
    "--no-fund",
    "--no-update-notifier",
    "--json",
)


class _NpmFailed(Exception):
    def __init__(self, code: str, summary: str) -> None:
        self.code = code
        self.summary = summary


class Resolver:
    """Resolves for one project. `warnings` grows when a result is not what the project would have had that day."""

    def __init__(self, project: Project, date: datetime, context: Context) -> None:
        self.warnings: list[str] = []
        self._project = project
        self._date = date
        self._context = context

    def resolve(self, requests: Requests, settings: NpmSettings) -> dict[tuple[str, str], Pinned]:
        """Return a package, with all that it depends on, for each request."""
        folders = sorted({self._project.folder, *(folder for folder, _ in requests)})
        places = {folder: f"member-{number}" if number else "" for number, folder in enumerate(folders)}
        manifests: dict[str, dict[str, object]] = {}
        for folder, place in places.items():
            wanted = {alias: specifier for (asker, alias), specifier in sorted(requests.items()) if asker == folder}
            manifests[place] = {"name": f"exf-{place or 'root'}", "dependencies": wanted}
        manifests[""]["workspaces"] = [place for place in places.values() if place]
        manifests[""]["overrides"] = _overrides(self._project)
        registries = {name: value for name, value in settings.values.items() if name.endswith("registry")}
        key = cache_key(manifests, registries, min(self._date, datetime.now(UTC)).isoformat())
        names = some_of(alias for _, alias in requests)

        def make(folder: Path) -> None:
            self._context.progress.step(f"Resolving {names} as of {self._date:%Y-%m-%d}")
            self._write_lock(manifests, settings, folder)

        try:
            result = self._context.cache.entry("npm-resolutions", key, make)
        except _NpmFailed as failure:
            hint = "check the registry in ~/.npmrc, or commit a lock file"
            raise CannotRun("unresolvable", f"npm could not resolve {names}: {failure.summary}", hint) from None
        if (result / "undated").exists():
            self.warnings.append(f"a dependency has no version as of {self._date:%Y-%m-%d}, so today's were taken")
        lock = NpmLock((result / _LOCK).read_text(encoding="utf-8"), "")
        found = {(asker, alias): lock.pin(places[asker], alias, wanted) for (asker, alias), wanted in requests.items()}
        return {request: target for request, target in found.items() if isinstance(target, Pinned)}

    def _write_lock(self, manifests: Mapping[str, object], settings: NpmSettings, result: Path) -> None:
        """Run npm. If it objects to peers, to a platform or to the date, run it again more leniently."""
        before = f"--before={self._date.isoformat()}"
        flags = [before, *(f"--{name}={settings.values[name]}" for name in settings.from_project)]
        while True:
            try:
                (result / _LOCK).write_bytes(_run_npm(manifests, flags))
                return
            except _NpmFailed as failure:
                if failure.code == "ERESOLVE" and "--legacy-peer-deps" not in flags:
                    flags.append("--legacy-peer-deps")
                elif failure.code == "EBADPLATFORM" and "--force" not in flags:
                    flags.append("--force")  # an optional dependency is asked for like any other
                elif failure.code in ("ETARGET", "ENOVERSIONS") and before in flags:
                    flags.remove(before)
                    (result / "undated").touch()
                else:
                    raise


def _run_npm(manifests: Mapping[str, object], flags: list[str]) -> bytes:
    """Return the lock that npm writes for manifests, which are given by their folder."""
    npm = shutil.which("npm")
    if npm is None:
        message = "no lock pins some of the project's dependencies, and npm is not installed to choose them"
        raise CannotRun("no-toolchain", message, "install npm, or commit an up-to-date lock file")
    with scratch_folder() as folder:
        for place, manifest in manifests.items():
            (folder / place).mkdir(exist_ok=True)
            (folder / place / "package.json").write_text(json.dumps(manifest))
        argv = [npm, "install", f"--prefix={folder}", *_FLAGS, *flags]
        try:
            ended = subprocess.run(
                argv,
                cwd=folder,
                env=tool_variables(),
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_NPM_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise _NpmFailed("timeout", f"it did not finish in {_NPM_SECONDS} seconds") from None
        if ended.returncode or not (folder / _LOCK).exists():
            refuse_full_disk("npm", (ended.stderr + ended.stdout).decode(errors="replace"))
            raise _failure(ended)
        return (folder / _LOCK).read_bytes()


def _failure(ended: subprocess.CompletedProcess[bytes]) -> _NpmFailed:
    try:
        error = texts(json.loads(ended.stdout), "error")
    except ValueError:
        error = {}
    summary = error.get("summary") or os.fsdecode(ended.stderr).strip() or f"it exited with {ended.returncode}"
    return _NpmFailed(error.get("code", ""), redact(summary.splitlines()[0]))


def _overrides(project: Project) -> dict[str, object]:
    """Return the project's overrides in npm's form. Of pnpm's and Yarn's, only those for a whole name are kept."""
    root = project.root
    others = texts(root.data, "resolutions") | texts(root.data, "pnpm", "overrides")
    others |= texts(project.pnpm_settings, "overrides")
    simple = {selector.removeprefix("**/"): specifier for selector, specifier in others.items()}
    simple = {name: specifier for name, specifier in simple.items() if is_name(name) and name not in root.declared}
    return _from_registry(simple | dict(table(root.data, "overrides")), root.declared)


def _from_registry(overrides: Table, declared: Mapping[str, str]) -> dict[str, object]:
    """Return those overrides that name a version in the registry, with each `$name` replaced by its range."""
    kept: dict[str, object] = {}
    for selector, value in overrides.items():
        if isinstance(value, str):
            specifier = declared.get(value[1:], "$") if value.startswith("$") else value
            if registry_request("name" if selector == "." else split_name(selector)[0], specifier):
                kept[selector] = specifier
        elif table(value):
            kept[selector] = _from_registry(value, declared)
    return kept
