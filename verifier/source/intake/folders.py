"""A folder as a tree: its files and links as they are on disk, less what its ignore rules name.

Git applies the rules, since only git reads them exactly as the author's other tools do.
"""

import os
import shutil
import stat
from collections.abc import Collection, Iterator
from pathlib import Path

from exhibit_format import limits
from exhibit_format.errors import UsageError
from exhibit_format.git import paths
from exhibit_format.git.objects import CHUNK_BYTES, ObjectStore
from exhibit_format.git.trees import EXECUTABLE, FILE, SYMLINK, Entry, folders_of, write_tree
from verifier.source.git import find_repository, git_output, split_paths
from verifier.support.scratch import scratch_folder


def read_folder(folder: Path, objects: ObjectStore) -> str:
    """Add a folder's files to the store, and return the id of their tree."""
    folder = folder.resolve()
    found = []  # only as text, since a `Path` takes several times the memory
    size = 0
    try:
        for path, place in _walk(folder, "", _listed_by_repository(folder, "")):
            paths.check(path)
            found.append(path)
            size += place.stat(follow_symlinks=False).st_size
            limits.enforce(len(found), limits.MAX_PATHS, "the number of paths in a tree")
            limits.enforce(size, limits.MAX_EXPANDED_BYTES, "the size of a tree")
        if not found:
            raise UsageError("empty-state", f"{folder} holds no files, apart from ignored ones")
        files = {}
        for path in sorted(found):
            files[path] = read_file(folder / os.fsdecode(paths.to_bytes(path)), objects)
        return write_tree(objects, files)
    except OSError as error:
        raise unreadable(error) from None


def read_file(place: Path, objects: ObjectStore) -> Entry:
    """Add a file or a link to the store, and return its entry."""
    if place.is_symlink():
        return Entry(SYMLINK, objects.add("blob", os.readlink(os.fsencode(place))))
    with open(os.open(place, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        status = os.fstat(file.fileno())
        try:
            oid = objects.add_blob(status.st_size, iter(lambda: file.read(CHUNK_BYTES), b""))
        except ValueError:
            raise UsageError("unreadable-file", f"{place} changed while it was read", "try again") from None
    mode = EXECUTABLE if status.st_mode & stat.S_IXUSR else FILE
    return Entry(mode, oid)


def unreadable(error: OSError) -> UsageError:
    """Return the error for a file of a state that cannot be read."""
    name = os.fsdecode(error.filename) if error.filename else "a file"
    return UsageError("unreadable-file", f"cannot read {name}: {error.strerror}", "make it readable, or ignore it")


def is_never_packed(place: Path | os.DirEntry[str]) -> bool:
    """Return whether this is a repository, cache, environment or exhibit.

    These belong to no project, even when no ignore rule names them.
    """
    if place.name.lower() == ".git" or place.name in ("__pycache__", ".hg", ".svn"):
        return True
    if place.is_symlink() or not place.is_dir():
        return os.path.splitext(place.name)[1] == ".exf"
    return any(os.path.isfile(Path(place, marker)) for marker in ("pyvenv.cfg", "conda-meta/history"))


def _walk(folder: Path, prefix: str, listed: Collection[str] | None) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Yield the path in the tree, and the place on disk, of each file and link that is to be packed.

    `listed` holds the files and folders that the ignore rules let through; None means that there are no rules.
    """
    limits.enforce(prefix.count("/") + 1, limits.MAX_PATH_DEPTH, "the depth of a path")
    if listed is None and os.path.lexists(folder / ".gitignore"):
        listed = _listed_by_ignore_files(folder, prefix)
    with os.scandir(folder) as listing:  # its entries know their kinds, which a `Path` has to ask for each time
        places = list(listing)
    for place in places:
        path = paths.join(prefix, paths.to_text(os.fsencode(place.name)))
        if (listed is not None and path not in listed) or is_never_packed(place):
            continue
        if place.is_symlink() or place.is_file():
            yield path, place
        elif place.is_dir():
            subfolder = Path(place)
            own = _listed_by_repository(subfolder, path) if os.path.lexists(subfolder / ".git") else None
            yield from _walk(subfolder, path, listed if own is None else own)


def _listed_by_repository(folder: Path, prefix: str) -> set[str] | None:
    """Return the paths that the repository around a folder does not ignore, or None if it is part of none."""
    may_be_in_repository = any(os.path.lexists(above / ".git") for above in (folder, *folder.parents))
    if not may_be_in_repository or not shutil.which("git"):
        return None
    repository = find_repository(folder)
    if not repository or not repository.root:
        return None
    # A folder that is ignored as a whole, such as a copy under build/, is no part of the repository around it.
    if folder != repository.root and repository.ask("check-ignore", "--quiet", str(folder)) is not None:
        return None
    listing = git_output(folder, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    return _with_folders(listing, prefix)


def _listed_by_ignore_files(folder: Path, prefix: str) -> set[str]:
    """Return the paths that the `.gitignore` files of a folder outside any repository let through."""
    with scratch_folder() as scratch:
        git_output(scratch, "init", "--quiet", "--bare", "--template=")
        env = {"GIT_DIR": str(scratch), "GIT_WORK_TREE": str(folder)}
        listing = git_output(folder, "ls-files", "-z", "--others", "--exclude-per-directory=.gitignore", env=env)
    return _with_folders(listing, prefix)


def _with_folders(listing: bytes, prefix: str) -> set[str]:
    """Return the paths that git listed, below the prefix, and the folders that hold them."""
    files = {paths.join(prefix, paths.to_text(raw.removesuffix(b"/"))) for raw in split_paths(listing)}
    return files | folders_of(files)
