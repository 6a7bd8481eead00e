"""The files of a job: written before it, and examined after it."""

import os
import stat
import time
from collections.abc import Iterator

from . import frames

_CHUNK_BYTES = 1 << 20


class Workspace:
    """Writes a job's files, and remembers those in the work folder so that it can tell what the job did to them."""

    def __init__(self, work: str) -> None:
        self._work = os.fsencode(work) + b"/"
        self._given: dict[bytes, tuple[int, ...]] = {}
        self._folders: set[bytes] = set()
        self._path = self._kind = b""
        self._descriptor = -1
        # One time for all files, so that no build tool thinks one newer than another.
        self._time = int(time.time()) - 60

    def begin(self, kind: bytes, path: bytes) -> None:
        """Start the next file. Its content, or a link's target, follows through `write`."""
        self.finish()
        folder = path if kind == frames.FOLDER else os.path.dirname(path)
        if folder not in self._folders:
            os.makedirs(folder, exist_ok=True)
            self._folders.add(folder)
        self._kind, self._path = kind, path
        if kind in (frames.REGULAR, frames.EXECUTABLE):
            mode = 0o755 if kind == frames.EXECUTABLE else 0o644
            self._descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)

    def write(self, data: bytes) -> None:
        if self._kind == frames.LINK:
            os.symlink(data, self._path)
            self._remember(os.lstat(self._path))
        else:
            write_all(self._descriptor, data)

    def finish(self) -> None:
        """Close the file that is being written, if there is one."""
        if self._descriptor >= 0:
            os.utime(self._descriptor, (self._time, self._time))
            self._remember(os.fstat(self._descriptor))
            os.close(self._descriptor)
            self._descriptor = -1

    def touched(self, hash_format: str) -> "Iterator[bytes]":
        """Yield a frame for each given file that was written to, with its git id now.

        A file that was changed and put back counts too, since no process can set a ctime back.
        """
        for path, before in self._given.items():
            try:
                if _fingerprint(os.lstat(path)) == before:
                    continue
                now = _git_id(path, hash_format)
            except OSError:
                now = "gone"
            yield frames.frame(frames.TOUCHED, now.encode() + b" " + path[len(self._work) :])

    def created(self, root: str, label: bytes) -> "Iterator[bytes]":
        """Yield frames for the regular files below `root` that were not given."""
        top = os.fsencode(root)
        for folder, subfolders, names in os.walk(top):
            subfolders[:] = sorted(set(subfolders) - {b"__pycache__", b".git"})
            for path in (os.path.join(folder, name) for name in sorted(names)):
                facts = os.lstat(path)
                if path not in self._given and stat.S_ISREG(facts.st_mode):
                    yield from _file_frames(path, label + path[len(top) :], facts.st_mode)

    def _remember(self, facts: os.stat_result) -> None:
        if self._path.startswith(self._work):
            self._given[self._path] = _fingerprint(facts)


def snapshot(root: str, label: bytes) -> "Iterator[bytes]":
    """Yield frames for every file and link below `root` on the same file system, whatever its permissions."""
    top = os.fsencode(root)
    device = os.lstat(top).st_dev
    waiting = [top]
    while waiting:
        path = waiting.pop()
        facts = os.lstat(path)
        name = label + path[len(top) :]
        if facts.st_dev != device or os.path.basename(path).lower() == b".git":
            continue
        if stat.S_ISDIR(facts.st_mode):
            os.chmod(path, 0o700)
            waiting += [os.path.join(path, child) for child in os.listdir(path)]
        elif stat.S_ISLNK(facts.st_mode) and path != top:
            yield frames.frame(frames.FILE, frames.LINK + name) + frames.frame(frames.DATA, os.readlink(path))
        elif stat.S_ISREG(facts.st_mode) and path != top:
            os.chmod(path, facts.st_mode | stat.S_IRUSR)
            yield from _file_frames(path, name, facts.st_mode)


def _file_frames(path: bytes, name: bytes, mode: int) -> "Iterator[bytes]":
    """Yield the frames that send the regular file at `path` under `name`."""
    kind = frames.EXECUTABLE if mode & stat.S_IXUSR else frames.REGULAR
    yield frames.frame(frames.FILE, kind + name)
    for chunk in _chunks(path):
        yield frames.frame(frames.DATA, chunk)


def write_all(descriptor: int, data: bytes) -> None:
    while data:
        written = os.write(descriptor, data)
        data = data[written:]


def _fingerprint(facts: os.stat_result) -> "tuple[int, ...]":
    """Return values of which at least one changes whenever the file is written to or replaced."""
    return facts.st_ino, facts.st_mode, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns


def _git_id(path: bytes, hash_format: str) -> str:
    """Return the id that git would give this file or link, or "gone" if it is neither."""
    import hashlib  # only here, since most jobs touch no file

    facts = os.lstat(path)
    digest = hashlib.new(hash_format, b"blob %d\0" % facts.st_size)
    if stat.S_ISLNK(facts.st_mode):
        digest.update(os.readlink(path))
    elif stat.S_ISREG(facts.st_mode):
        for chunk in _chunks(path):
            digest.update(chunk)
    else:
        return "gone"
    return digest.hexdigest()


def _chunks(path: bytes) -> "Iterator[bytes]":
    with open(path, "rb") as file:
        yield from iter(lambda: file.read(_CHUNK_BYTES), b"")
