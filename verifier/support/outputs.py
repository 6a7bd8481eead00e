"""Decides where a command may write and what `--force` may replace, and puts each output in place whole or not at all.

Nothing that exists is replaced without `--force`. Even with it, an output never replaces:

- a file that the same command reads, under any of its names;
- the user's key or trust files, or a part of the cache, a collection or a `.git` folder;
- a device, a pipe or any other special file;
- a folder that holds something which the same command did not write.

Commands check before their work, so that none of it is wasted. The functions that write check again.
"""

import errno
import fcntl
import os
import re
import shutil
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from exhibit_format.atomic import replacing
from exhibit_format.envelope import container
from exhibit_format.errors import CannotRun, ExhibitError, UsageError
from exhibit_format.limits import MIB
from exhibit_format.model import collection
from verifier.support import home
from verifier.support.errors import NO_SPACE, free_bytes, no_space
from verifier.support.files import real_path
from verifier.support.scratch import is_scratch, scratch_folder
from verifier.support.wording import some_of

_OWN_FILES = ("key", "key.pub", "allowed_signers", "revoked_keys")
_BLOB_NAME = re.compile("[0-9a-f]{64}")
_DELTA_START = b'{"format":"exf-drift-delta/'
_ZIP_HEADER_BYTES = 30
_FILE_MANAGERS_NOTES = (".DS_Store", "Thumbs.db", "desktop.ini")
_NEARLY_FULL_BYTES = 16 * MIB
_ANOTHER_NAME = "name another place to write"


@dataclass(frozen=True)
class Inputs:
    """What a command reads: the `paths` that it was given, and the `code_folders` in which it reads every file."""

    paths: tuple[Path, ...] = ()
    code_folders: tuple[Path, ...] = ()


@dataclass(frozen=True)
class FolderKind:
    """What a command's output folder looks like, so that `--force` replaces no other.

    `own_files` is given a folder that exists. It returns a test for whether the command wrote a file there, which takes
    the file's relative path, or None if the folder is of another kind. With `keeps_other_files`, the files that the new
    folder lacks are carried over into it. Otherwise a file of someone else's makes the command refuse.
    """

    name: str
    own_files: Callable[[Path], Callable[[Path], bool] | None]
    keeps_other_files: bool = False
    may_replace_current_folder: bool = True


_inputs: ContextVar[tuple[Inputs, ...]] = ContextVar("inputs", default=())


@contextmanager
def reading(inputs: Inputs) -> Iterator[None]:
    """Protect these inputs, as well as those that are protected already, from every output written in the block."""
    token = _inputs.set((*_inputs.get(), inputs))
    try:
        yield
    finally:
        _inputs.reset(token)


def protect(*paths: Path) -> None:
    """Add files that an input names to those of the current `reading` block."""
    if current := _inputs.get():
        _inputs.set((*current, Inputs(paths=paths)))


# Files


def check_file(path: Path, *, overwrite: bool, source: Path | None = None, unwritable: str = "cannot-write") -> None:
    """Raise unless the file may be written.

    `source` is an exhibit or collection that the file has to stay out of. `unwritable` is the reason code for a parent
    folder that is absent or read-only, in which commands differ.
    """
    if source:
        _check_apart(path, source)
    status = _status(path)
    if status and stat.S_ISDIR(status.st_mode):
        raise UsageError("cannot-write", f"{path} is a folder", "name the file to write")
    is_stream = os.path.islink(path) and real_path(path.parent) == Path("/dev")  # such as /dev/stdout
    if is_stream or (status and not stat.S_ISREG(status.st_mode)):
        raise UsageError("cannot-write", f"{path} is not a plain file", "name the file to write")
    if os.path.lexists(path):
        if not overwrite:
            raise _exists_already(path)
        if role := _protected_role(path):
            raise UsageError("cannot-write", f"{path} is {role}, so it cannot be replaced", _ANOTHER_NAME)
    _check_parent(path, path.parent, unwritable)


@contextmanager
def placing_file(path: Path, *, overwrite: bool) -> Iterator[None]:
    """Check the file, for a block that writes it with `replacing`, and report a name that was taken meanwhile."""
    check_file(path, overwrite=overwrite)
    try:
        yield
    except FileExistsError:
        raise _exists_already(path) from None


@contextmanager
def writing_file(path: Path, *, overwrite: bool) -> Iterator[BinaryIO]:
    """Yield a file that appears at `path` when the block ends well."""
    with placing_file(path, overwrite=overwrite), replacing(path, overwrite=overwrite) as file:
        yield file


def check_rewritable(path: Path, hint: str | None = None) -> None:
    """Raise unless a file that a command changes in place, such as a trust file, can be replaced by its new version."""
    _check_parent(path, real_path(path).parent, "cannot-access", hint)


def check_attestation(exhibit: Path, output: Path | None, *, overwrite: bool) -> None:
    """Raise unless a new attestation can be written to `output`, or without one, into the exhibit."""
    if not output:
        check_rewritable(exhibit, "-o FILE puts the attestation in a file of its own")
    elif _is_same_file(output, exhibit):
        raise UsageError("bad-option", "-o names the exhibit itself", "leave it off to add the attestation there")
    elif os.path.exists(output) and not os.path.isfile(output):
        raise UsageError("not-a-file", f"{output} is not a regular file", "give -o the name of a file to write")
    else:
        check_file(output, overwrite=overwrite, unwritable="cannot-access")


def check_new_key(*paths: Path) -> None:
    """Raise if a file of a new key pair exists. A key is never replaced."""
    for path in paths:
        if os.path.lexists(path):
            raise UsageError("output-exists", f"{path} exists already", "name another file with -o")


def _protected_role(path: Path) -> str | None:
    """Return what makes an existing file one that must not be replaced, or None if nothing does."""
    place = real_path(path.parent) / path.name  # a link is replaced itself, and not what it points to
    if any(_is_same_file(path, each) for each in _input_paths()):
        return "a file that this command reads"
    if _BLOB_NAME.fullmatch(place.name) and any(_is_same_file(place.parent, each) for each in _input_paths()):
        return "a blob that this command reads"
    code_folders = [real_path(folder) for inputs in _inputs.get() for folder in inputs.code_folders]
    if any(map(place.is_relative_to, code_folders)) and not _is_earlier_output(path):
        return "a part of the code that this command reads"
    if ".git" in place.parts:
        return "a part of a git repository"
    if _is_part_of_collection(place):
        return "a part of a collection"
    with suppress(ExhibitError):  # whoever has no home folder has no such files
        if any(_is_same_file(path, home.config_folder() / name) for name in _OWN_FILES):
            return "one of your key and trust files"
        if place.parent == real_path(home.cache_folder() / collection.BLOBS):
            return "a blob in exf's cache"
    return None


def _input_paths() -> list[Path]:
    return [path for inputs in _inputs.get() for path in inputs.paths]


def _is_part_of_collection(place: Path) -> bool:
    if place.name in (collection.INDEX, collection.LIST):
        return os.path.lexists(place.parent / collection.INDEX)
    if place.parent.name in (collection.MEMBERS, collection.BLOBS, collection.INDEXES):
        return os.path.lexists(place.parent.parent / collection.INDEX)
    return False


def _is_earlier_output(path: Path) -> bool:
    """Return whether a file among a project's own is an exhibit, a drift delta, or empty."""
    if path.suffix == ".exf" or not path.exists():
        return True
    with path.open("rb") as file:
        start = file.read(256)
    is_exhibit = start[_ZIP_HEADER_BYTES:].startswith(container.STATEMENT.encode())
    return not start or is_exhibit or start.startswith(_DELTA_START)


# Folders


def check_folder(
    path: Path,
    kind: FolderKind | None = None,
    *,
    overwrite: bool = False,
    source: Path | None = None,
    unwritable: str = "cannot-write",
) -> None:
    """Raise unless the folder may be written. With no `kind`, it has to be new or empty.

    `source` and `unwritable` are as for `check_file`.
    """
    if source:
        _check_apart(path, source)
    if _is_occupied(path):
        _check_earlier_folder(path, kind, overwrite=overwrite)
    real = real_path(path)
    _check_parent(path, real if _is_empty_folder(real) else real.parent, unwritable)


@contextmanager
def writing_folder(path: Path, kind: FolderKind | None = None, *, overwrite: bool = False) -> Iterator[Path]:
    """Yield an empty folder, whose contents appear at `path` when the block ends well."""
    check_folder(path, kind, overwrite=overwrite)
    real = real_path(path)
    # An empty folder is filled and not replaced: it may be a mount point, or where the user's shell is.
    fills = _is_empty_folder(real)
    disk = real if fills else real.parent
    with scratch_folder(disk) as scratch, naming_full_disk(path, disk):
        staging = scratch / "new"
        staging.mkdir()
        yield staging
        check_folder(path, kind, overwrite=overwrite)  # something may have appeared meanwhile
        if kind and kind.keeps_other_files and not fills:
            _carry_over(real, staging)
        if fills:
            _move_contents(staging, real)
        else:
            _swap(staging, real, aside=scratch / "old")


def make_parents(path: Path) -> None:
    """Make the folders that lead to an output."""
    check_growing_folder(path.parent)
    path.parent.mkdir(parents=True, exist_ok=True)


def check_growing_folder(path: Path, *, source: Path | None = None) -> None:
    """Raise unless a command can make this folder or add to it in place, as it does to a collection or a mirror."""
    if source:
        _check_apart(path, source)
    _status(path)  # refuses a name that is too long
    nearest = next(place for place in (path, *path.absolute().parents) if os.path.lexists(place))
    if not _is_writable_folder(nearest):
        raise UsageError("cannot-write", f"{nearest} is not a folder that you can write to", _ANOTHER_NAME)


@contextmanager
def growing_folder(path: Path, lock_name: str) -> Iterator[None]:
    """Lock the folder, making it if need be. A new one is removed again if the block fails and leaves no file."""
    is_new = not os.path.lexists(path)
    lock = path / lock_name
    while True:
        path.mkdir(parents=True, exist_ok=True)
        with lock.open("ab") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            if not lock.exists() or not os.path.samestat(os.fstat(file.fileno()), lock.stat()):
                continue  # whoever had the lock has removed the folder
            try:
                yield
            except BaseException:
                if is_new and list(_files_below(path)) == [Path(lock_name)]:
                    shutil.rmtree(path, ignore_errors=True)
                raise
            return


def _check_earlier_folder(path: Path, kind: FolderKind | None, *, overwrite: bool) -> None:
    if not kind:
        raise UsageError("output-exists", f"{path} exists and is not an empty folder", "name a new folder")
    real = real_path(path)
    if not kind.may_replace_current_folder and _is_same_file(real, Path(os.curdir)):
        raise UsageError("cannot-write", f"{kind.name} cannot replace the current folder", "name a new folder")
    is_own = kind.own_files(real) if real.is_dir() else None
    if not is_own:
        message = f"{path} exists, and is neither an empty folder nor {kind.name} that exf wrote"
        raise UsageError("output-exists", message, "name a new folder")
    if not kind.keeps_other_files:
        others = [str(file) for file in _files_below(real) if not is_own(file)]
        if others := [name for name in others if os.path.basename(name) not in _FILE_MANAGERS_NOTES]:
            message = f"{path} exists, and holds files that this command did not write: {some_of(others)}"
            raise UsageError("output-exists", message, "move them away, or name a new folder")
    if not overwrite:
        raise _exists_already(path)
    if not kind.keeps_other_files:
        for each in _input_paths():
            if os.path.exists(each) and real_path(each).is_relative_to(real):
                raise UsageError("cannot-write", f"{path} holds {each}, which this command reads", _ANOTHER_NAME)


def _files_below(folder: Path) -> Iterator[Path]:
    """Yield the relative path of everything that is not a folder. Links are not followed."""
    for item in folder.iterdir():
        if item.is_dir() and not item.is_symlink():
            yield from (item.name / below for below in _files_below(item))
        else:
            yield Path(item.name)


def _carry_over(old: Path, new: Path) -> None:
    """Copy into `new` whatever only `old` has."""
    for item in old.iterdir() if old.is_dir() else ():
        target = new / item.name
        if item.is_dir() and not item.is_symlink():
            if not target.exists():
                target.mkdir()
                shutil.copymode(item, target)
            _carry_over(item, target)
        elif not os.path.lexists(target):
            try:
                os.link(item, target, follow_symlinks=False)
            except OSError:  # a file system without hard links
                shutil.copy2(item, target, follow_symlinks=False)


def _move_contents(source: Path, target: Path) -> None:
    moved = []
    try:
        for item in sorted(source.iterdir(), reverse=True):  # so that `.git` comes after the files
            moved.append(item.rename(target / item.name))
    except BaseException:
        for item in moved:
            item.rename(source / item.name)
        raise


def _swap(new: Path, place: Path, *, aside: Path) -> None:
    try:
        if place.exists():
            place.rename(aside)
        new.rename(place)
    finally:
        if aside.exists() and not place.exists():
            aside.rename(place)


@contextmanager
def naming_full_disk(path: Path, disk: Path) -> Iterator[None]:
    """Report a full disk as that of the output `path`, if the folder `disk` has no room.

    A failed write does not say which file it was to. This has to run before any draft is removed.
    """
    try:
        yield
    except OSError as error:
        if error.errno in NO_SPACE and (error.errno != errno.ENOSPC or free_bytes(disk) < _NEARLY_FULL_BYTES):
            raise no_space(path) from None
        raise
    except CannotRun as error:
        # Git has no exit code for a full disk, and some of its messages leave the cause out.
        if error.reason in ("git-failed", "no-space") and free_bytes(disk) < _NEARLY_FULL_BYTES:
            raise no_space(path) from None
        raise


def _is_occupied(path: Path) -> bool:
    return os.path.lexists(path) and not _is_empty_folder(path)


def _is_empty_folder(path: Path) -> bool:
    """The draft of a command that was killed does not count."""
    return path.is_dir() and all(map(is_scratch, path.iterdir()))


# Both


def _exists_already(path: Path) -> UsageError:
    return UsageError("output-exists", f"{path} exists already", "add --force to replace it, or name another place")


def _check_apart(output: Path, source: Path) -> None:
    written, read = real_path(output), real_path(source)
    if written.is_relative_to(read) or read.is_relative_to(written):
        raise UsageError("cannot-write", f"writing {output} would change {source} itself", "name a place outside it")


def _check_parent(path: Path, parent: Path, reason: str, hint: str | None = None) -> None:
    if not os.path.lexists(parent):
        message = f"{path} cannot be written, since there is no folder {parent}"
        raise UsageError(reason, message, hint or "make it first, or name another place")
    if not _is_writable_folder(parent):
        message = f"{path} cannot be written, since {parent} is not a folder that you can write to"
        raise UsageError(reason, message, hint or _ANOTHER_NAME)
    if parent.stat().st_nlink == 0:
        raise UsageError(reason, f"{path} cannot be written, since its folder has been deleted", _ANOTHER_NAME)


def _is_writable_folder(path: Path) -> bool:
    return os.path.isdir(path) and os.access(path, os.W_OK | os.X_OK)


def _status(path: Path) -> os.stat_result | None:
    """Return the status of what the path leads to, or None if it leads nowhere. A name that is too long raises."""
    try:
        return path.stat()
    except OSError as error:
        if error.errno == errno.ENAMETOOLONG:
            raise
        return None


def _is_same_file(one: Path, other: Path) -> bool:
    try:
        return os.path.samefile(one, other)
    except OSError:
        return False
