"""Fetch a project's crates with the author's own cargo, and so with their registries, mirrors and credentials.

Cargo gets the project's manifests and lock files, and nothing else. It never sees the project's `.cargo` folder, whose
settings can name programs to run, and it compiles nothing. Nor does it get a manifest that names a git repository or a
folder outside the tree, since it would read those with the author's rights.
"""

import os
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from exhibit_format.errors import CannotRun
from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from verifier.support.credentials import redact
from verifier.support.files import FolderWriter
from verifier.support.progress import Progress
from verifier.support.scratch import scratch_folder
from verifier.support.wording import some_of
from verifier.toolchains.cargo_files import (
    LOCK,
    MANIFEST,
    git_dependencies,
    locked_crates,
    nearest_lock,
    outside_places,
)
from verifier.toolchains.crates import downloaded_crates
from verifier.toolchains.host_cargo import UNSTABLE, crates_unavailable, run_cargo
from verifier.toolchains.rustup import RustToolchain


@dataclass(frozen=True)
class FetchedCrates:
    """The crates of one package by file name, and the names of those that no lock file in the tree pins.

    `lock` is the lock file as cargo left it.
    """

    files: dict[str, bytes]
    unpinned: list[str]
    lock: bytes


def fetch_crates(
    tree: Tree, manifest: str, toolchain: RustToolchain, progress: Progress, date: datetime | None = None
) -> FetchedCrates:
    """Return every crate of a manifest's lock file, which cargo makes or completes if it has to.

    With a `date`, the lock file is made afresh from the releases of that time, if the registry tells their dates.
    """
    lock = nearest_lock(tree, manifest)
    pinned = locked_crates(tree.read(lock)) if lock else []
    _refuse_git_sources([crate.name for crate in pinned if crate.source.startswith("git+")])
    _check_manifest(tree, manifest)
    progress.step("Fetching crates")
    final_lock = _fetch(tree, manifest, toolchain, date)
    crates = locked_crates(final_lock)
    _refuse_git_sources([crate.name for crate in crates if crate.source.startswith("git+")])
    files = downloaded_crates(crates)
    missing = [crate.filename for crate in crates if crate.filename not in files]
    if missing:
        message = f"cargo has no download of {some_of(missing)} with the checksum that {LOCK} lists"
        hint = "exf needs cargo to take them from a registry, not a local folder; a damaged download can be deleted"
        raise CannotRun("download-mismatch", message, hint)
    return FetchedCrates(files, [crate.filename for crate in crates if crate not in pinned], final_lock)


def _check_manifest(tree: Tree, manifest: str) -> None:
    """Raise CannotRun if a manifest takes code from anywhere but the tree and the user's own registries."""
    _refuse_git_sources(git_dependencies(tree, manifest))
    outside = outside_places(tree, manifest)
    if outside:
        message = f"{manifest} names {redact(some_of(outside))}, which is outside the repository"
        hint = "depend on a published release, or commit that code"
        raise CannotRun("unsupported-requirement", message, hint)


def _refuse_git_sources(names: list[str]) -> None:
    if names:
        message = f"exf cannot carry crates that come from git, since {LOCK} has no checksum for them: {some_of(names)}"
        hint = "depend on a published release, or commit the crates with `cargo vendor`"
        raise CannotRun("unsupported-requirement", message, hint)


def _fetch(tree: Tree, manifest: str, toolchain: RustToolchain, date: datetime | None) -> bytes:
    """Have cargo download a package's crates, and return the lock file as it is afterwards."""
    with scratch_folder() as scratch:
        refusals = _write_outline(tree, scratch)
        place = scratch / manifest
        try:
            if date:
                time = date.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
                _ask_cargo(toolchain, place, "generate-lockfile", UNSTABLE, "--publish-time", time)
            _ask_cargo(toolchain, place, "fetch")
        except CannotRun:
            if refusals:  # cargo probably missed a manifest that was left out
                raise refusals[0] from None
            raise
        workspace = _ask_cargo(toolchain, place, "locate-project", "--workspace", "--message-format", "plain")
        return Path(workspace).with_name(LOCK).read_bytes()


def _write_outline(tree: Tree, folder: Path) -> list[CannotRun]:
    """Write the manifests and lock files, and an empty file for each source, by which cargo finds the targets.

    Returns the error of each manifest that is left out. It may belong to a package that the build does not use.
    """
    writer = FolderWriter(folder)
    refusals = []
    for path in filter(tree.is_file, tree.files):
        if paths.name(path) == MANIFEST:
            try:
                _check_manifest(tree, path)
            except CannotRun as refusal:
                refusals.append(refusal)
                continue
        if paths.name(path) in (MANIFEST, LOCK):
            writer.file(path, [tree.read(path)])
        elif path.endswith(".rs"):
            writer.file(path, [])
    return refusals


def _ask_cargo(toolchain: RustToolchain, manifest: Path, *arguments: str) -> str:
    """Return what a cargo command prints for a manifest, or raise CannotRun if it fails."""
    done = run_cargo(toolchain, *arguments, "--manifest-path", str(manifest))
    if done.returncode != 0:
        raise crates_unavailable(_problem(done.stderr.decode(errors="replace")))
    return os.fsdecode(done.stdout).strip()


def _problem(output: str) -> str:
    """Return cargo's error with its causes on one line, without the warnings before it and without credentials."""
    _, _, error = f"\n{output}".rpartition("\nerror: ")
    return redact(" ".join(error.split()))[:600]
