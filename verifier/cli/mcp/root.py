"""The one folder that a client may name things in, and the ways in which a name could lead out of it."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from exhibit_format.errors import UsageError
from verifier.source.git import Repository, find_repository
from verifier.source.intake.remotes import is_url
from verifier.verify.blobs import blobs_beside

_INCLUDES = r"^include(if\..*)?\.path$"


@dataclass(frozen=True)
class Root:
    """The served folder, already resolved. Each method raises UsageError for a name that leads out of it.

    The error never says where a link leads, or whether anything is there.
    """

    folder: Path

    def holds(self, path: Path) -> bool:
        """Return whether a path is inside the root once its links are followed."""
        return Path(os.path.realpath(path)).is_relative_to(self.folder)

    def path(self, name: str) -> Path:
        """Return the real path that a client's name stands for."""
        if is_url(name):
            raise UsageError("outside-root", f"{name!r} is an address", "clone or copy it into the root first")
        if name.startswith("~"):
            raise _outside(repr(name))
        return self._inside(self.folder / name, repr(name))

    def file(self, name: str) -> Path:
        """Return the real path of a file that exists."""
        path = self.path(name)
        if not path.is_file():
            raise UsageError("missing-file", f"there is no file {name!r} in the root")
        return path

    def exhibit(self, name: str) -> Path:
        """Return the path of an exhibit, after checking the blob folders that would be read beside it."""
        path = self.file(name)
        for folder in blobs_beside(path):
            self._check_links(self._inside(folder, "the collection's blob folder"))
        return path

    def blobs(self, name: str) -> Path:
        """Return the path of a folder of blobs, after checking the links in it."""
        folder = self.path(name)
        self._check_links(folder)
        return folder

    def output(self, name: str) -> Path:
        """Return the path for a new exhibit.

        It must end in .exf, so that a client cannot plant a file that another program would read as its own.
        """
        path = self.path(name)
        if os.path.lexists(self.folder / name) or os.path.lexists(path):
            raise UsageError("output-exists", f"{name!r} exists already", "name another file")
        if path.suffix != ".exf" or ".git" in path.relative_to(self.folder).parts:
            raise UsageError(
                "cannot-write", f"{name!r} cannot be the name of an exhibit", "name a .exf file outside .git"
            )
        return path

    def state(self, name: str) -> str:
        """Return the name of a revision, folder or archive. The command decides which, so it is checked as each."""
        if name.startswith("-"):
            raise UsageError("bad-option", f"{name!r} starts with a dash, so it is not a revision")
        path = self.path(name)
        if path.is_dir():
            self._check_around(path)
            self._check_below(path)
        return name

    def repository(self, name: str | None) -> Path | None:
        """Check a repository, and return its path. With no name, check that of the root itself and return None."""
        folder = self.path(name or os.curdir)
        found = self._check_around(folder) if folder.is_dir() else None
        if found and found.root:
            self._check_below(found.root)
        return None if name is None else folder

    def _inside(self, path: Path, what: str) -> Path:
        if not self.holds(path):
            raise _outside(what)
        return Path(os.path.realpath(path))

    def _check_around(self, folder: Path) -> Repository | None:
        """Check and return the repository that git finds from this folder."""
        for place in (folder, *folder.parents):
            if place.is_relative_to(self.folder):
                self._check_pointer(place / ".git")
        if found := find_repository(folder):
            self._inside(Path(found.ask("rev-parse", "--show-toplevel") or found.folder), "the repository")
            self._check_git_folder(self._inside(found.git_folder, "the repository"))
            self._check_includes(found)
        return found

    def _check_below(self, folder: Path) -> None:
        """Check the repositories below a folder, since submodules are packed from their checkouts."""
        for place in _below(folder):
            if place.name == ".git" and place.parent != folder:
                self._check_around(place.parent)

    def _check_pointer(self, dot_git: Path) -> None:
        """Check where a `.git` file or link leads."""
        what = repr(str(dot_git.relative_to(self.folder)))
        for line in _lines(self._inside(dot_git, what))[:1]:
            self._inside(dot_git.parent / line.removeprefix("gitdir: "), what)

    def _check_git_folder(self, git_folder: Path) -> None:
        """Check a git folder's links, its main repository, and the alternates that it borrows objects from."""
        self._check_links(git_folder)
        for line in _lines(git_folder / "commondir")[:1]:
            git_folder = self._inside(git_folder / line, "the main repository of this work tree")
            self._check_links(git_folder)
        waiting = [git_folder / "objects"]
        seen = set()
        while waiting:
            objects = waiting.pop()
            for line in _lines(objects / "info/alternates"):
                if line.startswith('"'):  # git would unescape it
                    raise _outside("a quoted alternate of the repository")
                other = self._inside(objects / line, "an alternate of the repository")
                if other not in seen:
                    self._check_links(other)
                    seen.add(other)
                    waiting.append(other)

    def _check_includes(self, repository: Repository) -> None:
        """Check the files that the repository's own configuration includes."""
        listing = repository.ask("config", "--null", "--show-scope", "--show-origin", "--get-regexp", _INCLUDES) or ""
        words = listing.split("\0")[:-1]
        for scope, origin, setting in zip(words[::3], words[1::3], words[2::3], strict=True):
            source = repository.folder / origin.removeprefix("file:")
            included = setting.partition("\n")[2]
            if scope in ("local", "worktree") and (
                included.startswith(("~", "%(")) or not self.holds(source.parent / included)
            ):
                raise _outside("a file that the repository's configuration includes")

    def _check_links(self, folder: Path) -> None:
        """Check every link below a folder, except among hooks, which are never run and often link to a script."""
        waiting = [folder]
        seen = {folder}
        while waiting:
            for place in _below(waiting.pop()):
                if place.is_symlink() and not place.is_relative_to(folder / "hooks"):
                    target = self._inside(place, f"the link {str(place.relative_to(self.folder))!r}")
                    if target not in seen:
                        seen.add(target)
                        waiting.append(target)


def _below(folder: Path) -> Iterator[Path]:
    """Yield every path below a folder, without following links or entering a .git folder."""
    for place, folders, files in os.walk(folder):
        yield from (Path(place, name) for name in (*folders, *files))
        folders[:] = [name for name in folders if name != ".git"]


def _lines(file: Path) -> list[str]:
    """Return the paths in one of git's pointer files, as git reads them.

    An alternate ends at a newline alone, and the other pointers run to the end of the file.
    """
    text = os.fsdecode(file.read_bytes()).partition("\0")[0] if file.is_file() else ""
    lines = text.split("\n") if file.name == "alternates" else [text.rstrip("\r\n")]
    return [line for line in lines if line]


def _outside(what: str) -> UsageError:
    return UsageError("outside-root", f"{what} leads outside the root", "paths are taken from the server's root")
