"""Decides where a command may write and what `--force` may replace, and puts each output in place whole or not at all.

Nothing that exists is replaced without `--force`. Even with it, an output never replaces:

- a file that the same command reads, under any of its names;
- the user's key or trust files, or a part of the cache, a collection or a `.git` folder;
- a device, a pipe or any other special file;
- a folder that holds something which the same command did not write.

Commands check before their work, so that none of it is wasted. The functions that write check again.
"""

import errno
import os
import shutil
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from exhibit_format.atomic import replacing
from exhibit_format.errors import CannotRun, UsageError
from verifier.support import locks
from verifier.support.errors import NO_SPACE, is_nearly_full, no_space
from verifier.support.files import real_path
from verifier.support.folder_moves import carry_over, files_below, fill, swap
from verifier.support.protected_files import input_paths, is_same_file, protected_role
from verifier.support.scratch import is_scratch, scratch_folder, sweep
from verifier.support.systems import IS_WINDOWS
from verifier.support.wording import some_of

_FILE_MANAGERS_NOTES = (".DS_Store", "Thumbs.db", "desktop.ini")
_ANOTHER_NAME = "name another place to write"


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
        role = protected_role(path)
        if role:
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


def check_attestation_destination(exhibit: Path, output: Path | None, *, overwrite: bool) -> None:
    """Raise unless a new attestation can be written to `output`, or without one, into the exhibit."""
    if not output:
        check_rewritable(exhibit, "-o FILE puts the attestation in a file of its own")
    elif is_same_file(output, exhibit):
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
    real = real_path(path)
    sweep(real.parent)  # an earlier run may have been killed while it moved its output in
    sweep(real)
    if _is_occupied(path):
        _check_earlier_folder(path, kind, overwrite=overwrite)
    _check_parent(path, real if _is_empty_folder(real) else real.parent, unwritable)


@contextmanager
def writing_folder(path: Path, kind: FolderKind | None = None, *, overwrite: bool = False) -> Iterator[Path]:
    """Yield an empty folder, whose contents appear at `path` when the block ends well."""
    check_folder(path, kind, overwrite=overwrite)
    real = real_path(path)
    # An empty folder is filled and not replaced: it may be a mount point, or where the user's shell is.
    is_empty = _is_empty_folder(real)
    disk = real if is_empty else real.parent
    with scratch_folder(disk) as scratch, naming_full_disk(path, disk):
        staging = scratch / "new"
        staging.mkdir()
        yield staging
        check_folder(path, kind, overwrite=overwrite)  # something may have appeared meanwhile
        if kind and kind.keeps_other_files and not is_empty:
            carry_over(real, staging)
        if is_empty:
            fill(staging, real, scratch)
        else:
            swap(staging, real, scratch)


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
            locks.lock(file)
            if not lock.exists() or not os.path.samestat(os.fstat(file.fileno()), lock.stat()):
                continue  # whoever had the lock has removed the folder
            try:
                yield
            except BaseException:
                if is_new and list(files_below(path)) == [Path(lock_name)]:
                    if IS_WINDOWS:  # which removes no open file, and so none that another exf has opened meanwhile
                        file.close()
                    shutil.rmtree(path, ignore_errors=True)
                raise
            return


def _check_earlier_folder(path: Path, kind: FolderKind | None, *, overwrite: bool) -> None:
    """Raise unless the folder is an earlier output of this kind that may be replaced."""
    if not kind:
        raise UsageError("output-exists", f"{path} exists and is not an empty folder", "name a new folder")
    real = real_path(path)
    if not kind.may_replace_current_folder and is_same_file(real, Path(os.curdir)):
        raise UsageError("cannot-write", f"{kind.name} cannot replace the current folder", "name a new folder")
    is_own = kind.own_files(real) if real.is_dir() else None
    if not is_own:
        message = f"{path} exists, and is neither an empty folder nor {kind.name} that exf wrote"
        raise UsageError("output-exists", message, "name a new folder")
    if not kind.keeps_other_files:
        others = [str(file) for file in files_below(real) if not is_own(file)]
        others = [name for name in others if os.path.basename(name) not in _FILE_MANAGERS_NOTES]
        if others:
            message = f"{path} exists, and holds files that this command did not write: {some_of(others)}"
            raise UsageError("output-exists", message, "move them away, or name a new folder")
    if not overwrite:
        raise _exists_already(path)
    if not kind.keeps_other_files:
        for each in input_paths():
            if os.path.exists(each) and real_path(each).is_relative_to(real):
                raise UsageError("cannot-write", f"{path} holds {each}, which this command reads", _ANOTHER_NAME)


@contextmanager
def naming_full_disk(path: Path, disk: Path) -> Iterator[None]:
    """Report a full disk as that of the output `path`, if the folder `disk` has no room.

    A failed write does not say which file it was to. This has to run before any draft is removed.
    """
    try:
        yield
    except OSError as error:
        if error.errno in NO_SPACE and (error.errno != errno.ENOSPC or is_nearly_full(disk)):
            raise no_space(path) from None
        raise
    except CannotRun as error:
        # Git has no exit code for a full disk, and some of its messages leave the cause out.
        if error.reason in ("git-failed", "no-space") and is_nearly_full(disk):
            raise no_space(path) from None
        raise


def _is_occupied(path: Path) -> bool:
    return os.path.lexists(path) and not _is_empty_folder(path)


def _is_empty_folder(path: Path) -> bool:
    """Return whether the path is an empty folder. The draft of a command that was killed does not count."""
    return path.is_dir() and all(map(is_scratch, path.iterdir()))


# For both files and folders


def _exists_already(path: Path) -> UsageError:
    return UsageError("output-exists", f"{path} exists already", "add --force to replace it, or name another place")


def _check_apart(output: Path, source: Path) -> None:
    """Raise if the output and its source are the same, or one lies within the other."""
    written, read = real_path(output), real_path(source)
    if written.is_relative_to(read) or read.is_relative_to(written):
        raise UsageError("cannot-write", f"writing {output} would change {source} itself", "name a place outside it")


def _check_parent(path: Path, parent: Path, reason: str, hint: str | None = None) -> None:
    """Raise, with this reason code, unless `parent` is a folder in which the output can be made."""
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
