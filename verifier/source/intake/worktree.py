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
    if not repository.root:
        return []
    status = repository.output("status", "--porcelain", "-z", "-uno", "--no-renames", "--ignore-submodules=dirty")
    changed = [line[3:] for line in split_paths(status)]
    return [paths.to_text(raw) for raw in changed + _untracked(repository, repository.root)]


def read_worktree(repository: Repository, objects: ObjectStore, warnings: list[str]) -> str:
    root = repository.root
    if not root:
        raise UsageError("no-worktree", "--worktree needs a repository with files checked out, and this one has none")
    with scratch_folder() as scratch:
        env = {"GIT_INDEX_FILE": os.path.join(scratch, "index")}
        if (repository.git_folder / "index").exists():
            # With its time, by which git knows the entries that it must not trust.
            shutil.copy2(repository.git_folder / "index", env["GIT_INDEX_FILE"])
        updated = _stage(repository, root, env, warnings)
        files = read_staged(repository.output("ls-files", "-z", "--stage", env=env))
        for path in updated:
            if path in files and files[path].mode != GITLINK:
                _read_changed(repository, path, files[path], objects, scratch)
    repository.copy_blobs([entry.oid for entry in files.values() if entry.mode != GITLINK], objects)
    warnings += _dirty_submodules(root, [path for path, entry in files.items() if entry.mode == GITLINK])
    return write_tree(objects, files)


def submodule_at(root: Path, path: str) -> Repository | None:
    place = _place(root, path)
    if place.resolve() != place or not os.path.lexists(place / ".git"):
        return None
    found = find_repository(place)
    return found if found and found.root == place else None


def _stage(repository: Repository, root: Path, env: dict[str, str], warnings: list[str]) -> list[str]:
    """Bring a copy of the index up to date. `--info-only` has git compute ids without storing objects."""
    listing = ("diff-files", "-z", "--name-status", "--no-renames", "--ignore-submodules=dirty")
    words = split_paths(repository.output(*listing, env=env))
    statuses = list(zip(words[::2], words[1::2], strict=True))
    removed = {raw for status, raw in statuses if status == b"D" or not os.path.lexists(root / os.fsdecode(raw))}
    untracked = _untracked(repository, root)
    nested = {raw for raw in untracked if raw.endswith(b"/")}
    changed = ({raw for _, raw in statuses} - removed | set(untracked)) - nested
    filtered = _filtered(repository, changed)
    repository.output("update-index", "--force-remove", "-z", "--stdin", stdin=_lines(removed), env=env)
    update = ("update-index", "--add", "--remove", "--replace", "--info-only", "-z", "--stdin")
    repository.output(*update, stdin=_lines(changed - filtered), env=env)
    for text, affected in (
        ("untracked files are packed too", set(untracked) - nested - filtered),
        ("untracked repositories are left out", nested),
        ("changes are left out where git would run a filter, until you stage them", filtered),
    ):
        if affected:
            warnings.append(f"{text}: {some_of(map(paths.to_text, affected))}")
    return [paths.to_text(raw) for raw in changed - filtered]


def _untracked(repository: Repository, root: Path) -> list[bytes]:
    listed = split_paths(repository.output("ls-files", "-z", "--others", "--exclude-standard"))
    verdicts: dict[str, bool] = {"": False}

    def is_left_out(path: str) -> bool:
        if path not in verdicts:
            verdicts[path] = is_left_out(paths.parent(path)) or is_never_packed(_place(root, path))
        return verdicts[path]

    return [raw for raw in listed if not is_left_out(paths.to_text(raw))]


def _filtered(repository: Repository, changed: set[bytes]) -> set[bytes]:
    """A filter may encrypt, so the bytes on disk may be ones that the author never meant to publish."""
    words = split_paths(repository.output("check-attr", "-z", "--stdin", "filter", stdin=_lines(changed)))
    return {raw for raw, name in zip(words[::3], words[2::3], strict=True) if os.fsdecode(name) in repository.filters}


def _read_changed(repository: Repository, path: str, entry: Entry, objects: ObjectStore, scratch: Path) -> None:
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


def _dirty_submodules(root: Path, gitlinks: list[str]) -> list[str]:
    dirty = [path for path in gitlinks if (found := submodule_at(root, path)) and uncommitted_paths(found)]
    return [f"uncommitted changes inside submodules are left out: {some_of(dirty)}"] if dirty else []


def _place(root: Path, path: str) -> Path:
    return root / os.fsdecode(paths.to_bytes(path))


def _lines(raw_paths: Iterable[bytes]) -> bytes:
    return b"".join(raw + b"\0" for raw in sorted(raw_paths))
