"""How the probe and the tracer report: one JSON object a line, on a pipe that no log shares."""

import fcntl
import json
import os
from posixpath import normpath

_FIRST_DESCRIPTOR = 200  # tests that count or reuse descriptors expect the low ones
_WRITE_ONLY = os.O_WRONLY
_DUPLICATE = fcntl.F_DUPFD_CLOEXEC


class Channel:
    """The job's request, and its end of the event pipe.

    It binds the functions that it needs at the start, because tests patch `os`, `open` and `json` while it is in use.
    """

    def __init__(self, request_path: str) -> None:
        with open(request_path, encoding="utf-8") as file:
            self.request = json.load(file)
        self._open = os.open
        self._write = os.write
        self._close = os.close
        self._fcntl = fcntl.fcntl
        self._descriptor = self._connect()
        self._encode = json.JSONEncoder().encode
        # Each absolute prefix by which the tree can be reached, with the folder of the tree that it leads to.
        self._roots = [(self.request["work"] + "/", "")]
        for name, folder in self.request["package_folders"].items():
            link = f"{self.request['packages']}/{name.replace('.', '/')}/"
            self._roots.append((link, folder + "/" if folder else ""))

    def send(self, event: str, **fields: object) -> None:
        line = (self._encode({"event": event, **fields}) + "\n").encode()
        while line:
            try:
                written = self._write(self._descriptor, line)
            except OSError:  # code that daemonises closes every descriptor
                self._descriptor = self._connect()
                written = self._write(self._descriptor, line)
            line = line[written:]

    def in_tree(self, filename: str) -> "str | None":
        """Return the path within the tree for an absolute file name, or None if it lies outside."""
        filename = normpath(filename)
        for prefix, folder in self._roots:
            if filename.startswith(prefix):
                path = folder + filename[len(prefix) :]
                return "".join(map(_as_in_an_exhibit, path))
        return None

    def _connect(self) -> int:
        opened = self._open(self.request["events"], _WRITE_ONLY)
        try:
            return self._fcntl(opened, _DUPLICATE, _FIRST_DESCRIPTOR)
        finally:
            self._close(opened)


def _as_in_an_exhibit(character: str) -> str:
    """Return a character of a path as exhibits spell it: a byte that is not UTF-8 is a NUL and two hex digits."""
    if "\udc80" <= character <= "\udcff":
        return f"\0{ord(character) & 0xFF:02x}"
    return character


def plain(value: object, limit: int) -> str:
    """Return at most `limit` characters of `str(value)` in a form that JSON can carry, even if `str` fails."""
    try:
        text = str(value)
    except Exception:
        text = "(it cannot be shown as text)"
    return text[:limit].encode(errors="backslashreplace").decode()


def selects(selector: str, test: str) -> bool:
    """Return whether a node id is this test's, or that of its module, class or unparametrised function."""
    return test == selector or test.startswith((f"{selector}::", f"{selector}["))
