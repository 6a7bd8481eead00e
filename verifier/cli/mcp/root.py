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
    """`folder` is resolved. A refusal never says where a link leads, or whether anything is there."""

    folder: Path

    def holds(self, path: Path) -> bool:
        return Path(os.path.realpath(path)).is_relative_to(self.folder)

    def path(self, name: str) -> Path:
        if is_url(name):
            raise UsageError("outside-root", f"{name!r} is an address", "clone or copy it into the root first")
        if name.startswith("~"):
            raise _outside(repr(name))
        return self._inside(self.folder / name, repr(name))

    def file(self, name: str) -> Path:
        if not (path := self.path(name)).is_file():
            raise UsageError("missing-file", f"there is no file {name!r} in the root")
        return path

    def exhibit(self, name: str) -> Path:
        path = self.file(name)
        for folder in blobs_beside(path):
            self._check_links(self._inside(folder, "the collection's blob folder"))
        return path

    def blobs(self, name: str) -> Path:
        self._check_links(folder := self.path(name))
        return folder

    def output(self, name: str) -> Path:
        """The suffix keeps a client from planting a file that another program would read as its own."""
        path = self.path(name)
        if os.path.lexists(self.folder / name) or os.path.lexists(path):
            raise UsageError("output-exists", f"{name!r} exists already", "name another file")
        if path.suffix != ".exf" or ".git" in path.relative_to(self.folder).parts:
            raise UsageError("cannot-write", f"{name!r} is no place for an exhibit", "name a .exf file outside .git")
        return path

    def state(self, name: str) -> str:
        """A revision, folder or sdist. The command decides which, so the name has to be safe as any of them."""
        if name.startswith("-"):
            raise UsageError("bad-option", f"{name!r} starts with a dash, so it is not a revision")
        if (path := self.path(name)).is_dir():
            self._check_around(path)
            self._check_below(path)
        return name

    def repository(self, name: str | None) -> Path | None:
        """With no name, commands use the repository of the root itself."""
        folder = self.path(name or os.curdir)
        if folder.is_dir() and (found := self._check_around(folder)) and found.root:
            self._check_below(found.root)
        return None if name is None else folder

    def _inside(self, path: Path, what: str) -> Path:
        if not self.holds(path):
            raise _outside(what)
        return Path(os.path.realpath(path))

    def _check_around(self, folder: Path) -> Repository | None:
        """The repository that git finds from this folder."""
        for place in (folder, *folder.parents):
            if place.is_relative_to(self.folder):
                self._check_pointer(place / ".git")
        if found := find_repository(folder):
            self._inside(Path(found.ask("rev-parse", "--show-toplevel") or found.folder), "the repository")
            self._check_git_folder(self._inside(found.git_folder, "the repository"))
            self._check_includes(found)
        return found

    def _check_below(self, folder: Path) -> None:
        """Submodules are packed from the repositories that are checked out in them."""
        for place in _below(folder):
            if place.name == ".git" and place.parent != folder:
                self._check_around(place.parent)

    def _check_pointer(self, dot_git: Path) -> None:
        what = repr(str(dot_git.relative_to(self.folder)))
        for line in _lines(self._inside(dot_git, what))[:1]:
            self._inside(dot_git.parent / line.removeprefix("gitdir: "), what)

    def _check_git_folder(self, git_folder: Path) -> None:
        self._check_links(git_folder)
        for line in _lines(git_folder / "commondir")[:1]:
            git_folder = self._inside(git_folder / line, "the main repository of this work tree")
            self._check_links(git_folder)
        waiting, seen = [git_folder / "objects"], set()
        while waiting:
            objects = waiting.pop()
            for line in _lines(objects / "info/alternates"):
                if line.startswith('"'):  # git would unescape it
                    raise _outside("a quoted alternate of the repository")
                if (other := self._inside(objects / line, "an alternate of the repository")) not in seen:
                    self._check_links(other)
                    seen.add(other)
                    waiting.append(other)

    def _check_includes(self, repository: Repository) -> None:
        listing = repository.ask("config", "--null", "--show-scope", "--show-origin", "--get-regexp", _INCLUDES) or ""
        words = listing.split("\0")[:-1]
        for scope, origin, setting in zip(words[::3], words[1::3], words[2::3], strict=True):
            source, included = repository.folder / origin.removeprefix("file:"), setting.partition("\n")[2]
            if scope in ("local", "worktree") and (
                included.startswith(("~", "%(")) or not self.holds(source.parent / included)
            ):
                raise _outside("a file that the repository's configuration includes")

    def _check_links(self, folder: Path) -> None:
        """For folders in which links are followed. Hooks are never run, and are often links to a shared script."""
        waiting, seen = [folder], {folder}
        while waiting:
            for place in _below(waiting.pop()):
                if place.is_symlink() and not place.is_relative_to(folder / "hooks"):
                    target = self._inside(place, f"the link {str(place.relative_to(self.folder))!r}")
                    if target not in seen:
                        seen.add(target)
                        waiting.append(target)


def _below(folder: Path) -> Iterator[Path]:
    """Follows no link, and lists a .git folder without entering them."""
    for place, folders, files in os.walk(folder):
        yield from (Path(place, name) for name in (*folders, *files))
        folders[:] = [name for name in folders if name != ".git"]


def _lines(file: Path) -> list[str]:
    """As git reads them: an alternate ends at a newline alone, and the other pointers run to the end of the file."""
    text = os.fsdecode(file.read_bytes()).partition("\0")[0] if file.is_file() else ""
    lines = text.split("\n") if file.name == "alternates" else [text.rstrip("\r\n")]
    return [line for line in lines if line]


def _outside(what: str) -> UsageError:
    return UsageError("outside-root", f"{what} leads outside the root", "paths are taken from the server's root")
