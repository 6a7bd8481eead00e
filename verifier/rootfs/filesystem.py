"""The file system that a runtime is taken from: this machine's, or an image's. Paths are absolute."""

import hashlib
import os
import posixpath
import stat
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping

_MAX_LINKS = 40  # as in Linux


class FileSystem(ABC):
    """A file system that can be read. The four abstract methods take paths with no link above their last name."""

    @abstractmethod
    def mode(self, path: str) -> int:
        """Return the mode as `lstat` gives it, or 0 if nothing is there."""

    @abstractmethod
    def link_target(self, path: str) -> str: ...

    @abstractmethod
    def names(self, folder: str) -> list[str]: ...

    @abstractmethod
    def read(self, path: str) -> bytes: ...

    def resolve(self, path: str) -> str | None:
        """Return the path without links, if it exists. No link leads out: `/` is this file system's own root."""
        done = "/"
        waiting = path.split("/")[::-1]  # the next name is last
        links = 0
        while waiting:
            step = posixpath.normpath(posixpath.join(done, waiting.pop()))
            mode = self.mode(step)
            if not mode or links > _MAX_LINKS:
                return None
            if stat.S_ISLNK(mode):
                target = self.link_target(step)
                links += 1
                if target.startswith("/"):
                    done = "/"
                waiting += target.split("/")[::-1]
            else:
                done = step
        return done

    def find_file(self, *candidates: str) -> str | None:
        """Return the real path of the first candidate that is a file."""
        for candidate in candidates:
            real = self.resolve(candidate)
            if real and stat.S_ISREG(self.mode(real)):
                return real
        return None

    def listing(self, folder: str) -> list[str]:
        """Return the sorted names in a folder, or none if there is no such folder."""
        real = self.resolve(folder)
        return sorted(self.names(real)) if real and stat.S_ISDIR(self.mode(real)) else []

    def walk(
        self, folder: str, skip: Callable[[str], bool], below: str = "", follow: Callable[[str], bool] | None = None
    ) -> Iterator[tuple[str, str]]:
        """Yield each file's relative and real path, in a fixed order.

        Links to files count. One to a folder does if `follow` takes its real path, but not those within that folder.
        """
        real_folder = self.resolve(folder) or folder
        for name in self.listing(folder):
            path = posixpath.join(real_folder, name)
            if skip(below + name):
                continue
            if stat.S_ISDIR(self.mode(path)):
                yield from self.walk(path, skip, f"{below}{name}/", follow)
                continue
            file = path if stat.S_ISREG(self.mode(path)) else self.find_file(path)
            if file:
                yield below + name, file
            elif follow:
                target = self.resolve(path)
                if target and follow(target):
                    yield from self.walk(target, skip, f"{below}{name}/")


class HostFiles(FileSystem):
    """This machine's files. It notes each path that was looked at, since any of them can change the result."""

    def __init__(self) -> None:
        self.consulted: dict[str, bool] = {}  # whether it was listed as a folder
        self._modes: dict[str, int] = {}

    def mode(self, path: str) -> int:
        if path not in self._modes:
            self.consulted.setdefault(path, False)
            try:
                self._modes[path] = os.lstat(path).st_mode
            except OSError:
                self._modes[path] = 0
        return self._modes[path]

    def link_target(self, path: str) -> str:
        return os.readlink(path)

    def names(self, folder: str) -> list[str]:
        self.consulted[folder] = True
        return os.listdir(folder)

    def read(self, path: str) -> bytes:
        with open(path, "rb") as file:
            return file.read()


def stamp(consulted: Mapping[str, bool]) -> str:
    """Return a digest that changes when one of these files appears, goes or is written, or a listing changes."""
    digest = hashlib.sha256()
    for path, listed in consulted.items():
        try:
            facts = os.lstat(path)
            names = sorted(set(os.listdir(path)) - {"__pycache__"}) if listed else []
        except OSError:
            digest.update(b"absent\0")
            continue
        written = () if stat.S_ISDIR(facts.st_mode) else (facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns)
        digest.update(b"%a\0" % ((facts.st_mode, written, names),))
    return digest.hexdigest()
