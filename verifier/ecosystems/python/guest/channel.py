"""How the probe and the tracer report: one JSON object a line, on a pipe that no log shares."""

from __future__ import annotations

import fcntl
import json
import os
from posixpath import normpath

_OUT_OF_THE_WAY = 200  # tests that count or reuse descriptors expect the low ones
_WRITE_ONLY, _DUPLICATE = os.O_WRONLY, fcntl.F_DUPFD_CLOEXEC


class Channel:
    """Binds what it needs at the start, because tests patch `os`, `open` and `json` while it is in use."""

    def __init__(self, request_path: str) -> None:
        with open(request_path, encoding="utf-8") as file:
            self.request = json.load(file)
        self._open, self._write, self._close, self._fcntl = os.open, os.write, os.close, fcntl.fcntl
        self._descriptor = self._connect()
        self._encode = json.JSONEncoder().encode
        self._roots = [(self.request["work"] + "/", "")]
        for name, folder in self.request["package_folders"].items():
            link = f"{self.request['packages']}/{name.replace('.', '/')}/"
            self._roots.append((link, folder + "/" if folder else ""))

    def send(self, event: str, **fields: object) -> None:
        line = (self._encode({"event": event, **fields}) + "\n").encode()
        while line:
            try:
                line = line[self._write(self._descriptor, line) :]
            except OSError:  # code that daemonises closes every descriptor
                self._descriptor = self._connect()
                line = line[self._write(self._descriptor, line) :]

    def in_tree(self, filename: str) -> str | None:
        """The path of an absolute file name within the tree, spelled as the format spells it."""
        filename = normpath(filename)
        for prefix, folder in self._roots:
            if filename.startswith(prefix):
                path = folder + filename[len(prefix) :]
                return "".join(f"\0{ord(each) & 0xFF:02x}" if "\udc80" <= each <= "\udcff" else each for each in path)
        return None

    def _connect(self) -> int:
        opened = self._open(self.request["events"], _WRITE_ONLY)
        try:
            return self._fcntl(opened, _DUPLICATE, _OUT_OF_THE_WAY)
        finally:
            self._close(opened)


def plain(value: object, limit: int) -> str:
    """Text that JSON can carry, whatever the object does."""
    try:
        text = str(value)
    except Exception:
        text = "(it cannot be shown as text)"
    return text[:limit].encode(errors="backslashreplace").decode()


def selects(selector: str, test: str) -> bool:
    """Whether a node id is this test's, or that of its module, class or unparametrised function."""
    return test == selector or test.startswith((f"{selector}::", f"{selector}["))
