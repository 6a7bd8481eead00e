"""The uncommitted tree, as `git add --all` would stage it, worked out without writing to the repository."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from exhibit_format.errors import UsageError
from exhibit_format.git import paths
from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.trees import GITLINK, Entry, write_tree
from verifier.source.git import Repository, find_repository, read_staged, split_paths
from verifier.source.intake.folders import is_never_packed, read_file, unreadable
from verifier.support.scratch import scratch_folder
from verifier.support.wording import some_of


def uncommitted_paths(repository: Repository) -> list[str]:
    """Return the paths that are changed or untracked in the work tree."""
    if not repository.root:
        return []
    status = repository.output("status", "--porcelain", "-z", "-uno", "--no-renames", "--ignore-submodules=dirty")
    changed = [line[3:] for line in split_paths(status)]  # after two letters of status and a space
    return [paths.to_text(raw) for raw in changed + _untracked(repository, repository.root)]


def read_worktree(
    repository: Repository, objects: ObjectStore, warnings: list[str], *, for_packing: bool = True
) -> str:
    """Add the work tree's files to the store, and return the id of their tree.

    It may add to `warnings`. That untracked files are included is worth one only `for_packing`, which publishes them.
    """
    root = repository.root
    if not root:
        raise UsageError("no-worktree", "--worktree needs a repository with files checked out, and this one has none")
    with scratch_folder() as scratch:
        env = {"GIT_INDEX_FILE": os.path.join(scratch, "index")}
        if (repository.git_folder / "index").exists():
            # With its time, by which git knows the entries that it must not trust.
            shutil.copy2(repository.git_folder / "index", env["GIT_INDEX_FILE"])
        updated = _update_index(repository, root, env, warnings, for_packing=for_packing)
        files = read_staged(repository.output("ls-files", "-z", "--stage", env=env))
        for path in updated:
            if path in files and files[path].mode != GITLINK:
                _read_changed(repository, path, files[path], objects, scratch)
    repository.copy_files(files, objects)
    warnings += _dirty_submodule_warnings(root, [path for path, entry in files.items() if entry.mode == GITLINK])
    return write_tree(objects, files)


def submodule_at(root: Path, path: str) -> Repository | None:
    """Return the repository that is checked out at exactly this path below `root`, with no link on the way."""
    place = _place(root, path)
    if place.resolve() != place or not os.path.lexists(place / ".git"):
        return None
    found = find_repository(place)
    return found if found and found.root == place else None


def _update_index(
    repository: Repository, root: Path, env: dict[str, str], warnings: list[str], *, for_packing: bool
) -> list[str]:
    """Bring a copy of the index up to date, and return the paths that were added or changed.

    `--info-only` has git compute ids without storing objects.
    """
    listing = ("diff-files", "-z", "--name-status", "--no-renames", "--ignore-submodules=dirty")
    words = split_paths(repository.output(*listing, env=env))
    statuses = list(zip(words[::2], words[1::2], strict=True))
    removed = {raw for status, raw in statuses if status == b"D" or not os.path.lexists(root / os.fsdecode(raw))}
    untracked = _untracked(repository, root)
    nested = {raw for raw in untracked if raw.endswith(b"/")}
    modified = {raw for _, raw in statuses} - removed
    changed = (modified | set(untracked)) - nested
    filtered = _filtered_paths(repository, changed)
    repository.output("update-index", "--force-remove", "-z", "--stdin", stdin=_nul_terminated(removed), env=env)
    update = ("update-index", "--add", "--remove", "--replace", "--info-only", "-z", "--stdin")
    repository.output(*update, stdin=_nul_terminated(changed - filtered), env=env)
    packed_untracked = set(untracked) - nested - filtered if for_packing else set()
    for text, affected in (
        ("untracked files are packed too, unless git ignores them or --withhold names them", packed_untracked),
        ("untracked repositories are left out", nested),
        ("changes are left out where git would run a filter, until you stage them", filtered),
    ):
        if affected:
            warnings.append(f"{text}: {some_of(map(paths.to_text, affected))}")
    return [paths.to_text(raw) for raw in changed - filtered]


def _untracked(repository: Repository, root: Path) -> list[bytes]:
    """Return the untracked paths that may be packed. That of a nested repository ends in a slash."""
    listed = split_paths(repository.output("ls-files", "-z", "--others", "--exclude-standard"))
    left_out: dict[str, bool] = {"": False}

    def is_left_out(path: str) -> bool:
        if path not in left_out:
            left_out[path] = is_left_out(paths.parent(path)) or is_never_packed(_place(root, path))
        return left_out[path]

    return [raw for raw in listed if not is_left_out(paths.to_text(raw))]


def _filtered_paths(repository: Repository, changed: set[bytes]) -> set[bytes]:
    """Return those of the paths on which git would run a filter.

    A filter may encrypt, so the bytes on disk may be ones that the author never meant to publish.
    """
    words = split_paths(repository.output("check-attr", "-z", "--stdin", "filter", stdin=_nul_terminated(changed)))
    return {raw for raw, name in zip(words[::3], words[2::3], strict=True) if os.fsdecode(name) in repository.filters}


def _read_changed(repository: Repository, path: str, entry: Entry, objects: ObjectStore, scratch: Path) -> None:
    """Add a changed file to the store, with the content that git would store for it."""
    place = _place(repository.folder, path)
    try:
        if read_file(place, objects).oid == entry.oid:
            return
    except OSError as error:
        raise unreadable(error) from None
    # Git converts this file, usually its line ends. It may store the result, in a folder of ours.
    env = {"GIT_OBJECT_DIRECTORY": str(scratch)}
    converted = repository.output("hash-object", "-w", "--", os.fsdecode(paths.to_bytes(path)), env=env)
    repository.copy_blobs([converted.decode().strip()], objects, env=env)


def _dirty_submodule_warnings(root: Path, gitlinks: list[str]) -> list[str]:
    dirty = []
    for path in gitlinks:
        submodule = submodule_at(root, path)
        if submodule and uncommitted_paths(submodule):
            dirty.append(path)
    return [f"uncommitted changes inside submodules are left out: {some_of(dirty)}"] if dirty else []


def _place(root: Path, path: str) -> Path:
    return root / os.fsdecode(paths.to_bytes(path))


def _nul_terminated(raw_paths: Iterable[bytes]) -> bytes:
    return b"".join(raw + b"\0" for raw in sorted(raw_paths))
