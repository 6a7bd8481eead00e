"""Moving an installation to the fixed prefix, and leaving no trace of where it was or whose it is."""

import os
import posixpath
import re

from verifier.ecosystems.python.install.facts import Facts
from verifier.sandbox.base import PYTHON_PREFIX, Places

ZONEINFO = "/usr/share/zoneinfo"

_PREFIX = PYTHON_PREFIX.encode()
SHARED_PREFIXES = ("/", "/usr", "/usr/local")  # they hold much besides Python, and name nobody
_HOME = rb"/(?:root|home/[\w.@-]+)(?=/[\w.])"
_END = rb"(?![\w.+-])"
_ZONE_PATH = rb"""(['"]TZPATH['"]: )(?:\s*(?:'[^']*'|"[^"]*"))+"""


class Relocation:
    def __init__(self, facts: Facts) -> None:
        prefixes = sorted({facts.prefix, facts.built_prefix}, key=lambda prefix: (-len(prefix), prefix))
        self._private = [os.fsencode(prefix) for prefix in prefixes if prefix not in SHARED_PREFIXES]
        self._shared = [os.fsencode(prefix) for prefix in prefixes if prefix in SHARED_PREFIXES[1:]]
        self._prefix = facts.prefix

    def moved(self, path: str) -> str | None:
        """Where a file goes if it belongs to this installation alone."""
        if self._prefix not in SHARED_PREFIXES and path.startswith(self._prefix + "/"):
            return PYTHON_PREFIX + path.removeprefix(self._prefix)
        return None

    def named_in_binary(self, path: str) -> str:
        """Where a file goes that a binary loads by its whole path."""
        return self.moved(path) or posixpath.normpath("/" + os.fsdecode(self.binary(os.fsencode(path))).lstrip("/"))

    def script(self, data: bytes) -> bytes:
        """Installing can write the interpreter's path into a first line. The rest of a module is never touched."""
        if not data.startswith(b"#!"):
            return data
        first_line, newline, rest = data.partition(b"\n")
        return self._without_private_prefix(first_line) + newline + rest

    def settings(self, data: bytes) -> bytes:
        """For the files that record how Python was built."""
        data = self._without_private_prefix(data)
        for prefix in self._shared:
            data = _replace_paths(re.escape(prefix) + rb"""(?=['"\s]|/(?:include|lib|lib64)/python)""", _PREFIX, data)
        data = without_homes(data, Places().home.encode())
        return re.sub(_ZONE_PATH, rb'\1"%s"' % ZONEINFO.encode(), data)

    def binary(self, data: bytes) -> bytes:
        """Nothing in a binary may move, so new paths are padded with slashes."""
        for prefix in self._private:
            if len(prefix) >= len(_PREFIX):
                # A linker lets strings share their ends: the "3.11.7" that ends a prefix can be sys.version's too.
                data = data.replace(prefix + b"\0", os.path.basename(prefix).rjust(len(prefix), b"/") + b"\0")
                data = moved_in_binary(data, prefix, _PREFIX)
        return without_homes(data, None)

    def _without_private_prefix(self, data: bytes) -> bytes:
        for prefix in self._private:
            data = _replace_paths(re.escape(prefix) + _END, _PREFIX, data)
        return data


def moved_in_binary(data: bytes, old: bytes, new: bytes) -> bytes:
    """`new` is no longer than `old`, and is padded with slashes."""
    return re.sub(re.escape(old) + _END, new.rjust(len(old), b"/"), data)


def without_homes(data: bytes, new: bytes | None) -> bytes:
    return _replace_paths(_HOME, new, data)


def _replace_paths(pattern: bytes, new: bytes | None, data: bytes) -> bytes:
    """Replace matches that start a path, such as after `-I`, with `new` or else with as many slashes."""

    def replace(found: re.Match[bytes]) -> bytes:
        before = data[max(0, found.start() - 2) : found.start()]
        if re.search(rb"[\w/-]\Z", before) and not re.fullmatch(rb"-[BILR]", before):
            return found[0]
        return new or b"/" * len(found[0])

    return re.sub(pattern, replace, data)
