"""Move an installation to a fixed prefix, and leave no trace of where it was or whose it is."""

import os
import posixpath
import re
from collections.abc import Iterable

SHARED_PREFIXES = ("/", "/usr", "/usr/local")  # they hold many installations, and name nobody

_HOME = rb"/(?:root|home/[\w.@-]+)(?=/[\w.])"
_END_OF_NAME = rb"(?![\w.+-])"


class Relocation:
    """Rewrites the paths in the files of one installation."""

    def __init__(self, prefix: str, new_prefix: str, other_prefixes: Iterable[str] = ()) -> None:
        """`other_prefixes` are those that its files may name too, such as the one that it was built for."""
        self.prefix = prefix
        self.new_prefix = new_prefix
        self.old_prefixes = sorted({prefix, *other_prefixes}, key=lambda each: (-len(each), each))
        self._private = [os.fsencode(each) for each in self.old_prefixes if each not in SHARED_PREFIXES]

    def moved(self, path: str) -> str | None:
        """Return where a file goes, or None unless it belongs to this installation alone."""
        if self.prefix not in SHARED_PREFIXES and path.startswith(self.prefix + "/"):
            return self.new_prefix + path.removeprefix(self.prefix)
        return None

    def named_in_binary(self, path: str) -> str:
        """Return where a file goes that a binary loads by its whole path."""
        moved = self.moved(path)
        if moved:
            return moved
        rewritten = os.fsdecode(self.binary(os.fsencode(path)))
        return posixpath.normpath("/" + rewritten.lstrip("/"))

    def text(self, data: bytes) -> bytes:
        """Return text with each prefix of the installation's own replaced by the new one."""
        for prefix in self._private:
            data = replace_paths(re.escape(prefix) + _END_OF_NAME, os.fsencode(self.new_prefix), data)
        return data

    def script(self, data: bytes) -> bytes:
        """Return a script with its `#!` line rewritten, where installing may have put a path. The rest is kept."""
        if not data.startswith(b"#!"):
            return data
        first_line, newline, rest = data.partition(b"\n")
        return self.text(first_line) + newline + rest

    def binary(self, data: bytes) -> bytes:
        """Return a binary with its paths rewritten. Nothing in it may move, so new paths are padded with slashes."""
        new_prefix = os.fsencode(self.new_prefix)
        for prefix in self._private:
            if len(prefix) >= len(new_prefix):
                # A linker lets strings share their ends: the "3.11.7" that ends a prefix can be the version's too.
                padded_name = os.path.basename(prefix).rjust(len(prefix), b"/")
                data = data.replace(prefix + b"\0", padded_name + b"\0")
                data = moved_in_binary(data, prefix, new_prefix)
        return without_homes(data, None)


def moved_in_binary(data: bytes, old: bytes, new: bytes) -> bytes:
    """Replace the path `old` with `new`, which is no longer and is padded with slashes."""
    return re.sub(re.escape(old) + _END_OF_NAME, new.rjust(len(old), b"/"), data)


def without_homes(data: bytes, new: bytes | None) -> bytes:
    """Replace each home folder with `new`, or else with as many slashes."""
    return replace_paths(_HOME, new, data)


def replace_paths(pattern: bytes, new: bytes | None, data: bytes) -> bytes:
    """Replace matches that start a path, such as after `-I`, with `new` or else with as many slashes."""

    def replace(found: re.Match[bytes]) -> bytes:
        before = data[max(0, found.start() - 2) : found.start()]
        continues_a_word = re.search(rb"[\w/-]\Z", before)
        follows_a_compiler_option = re.fullmatch(rb"-[BILR]", before)
        if continues_a_word and not follows_a_compiler_option:
            return found[0]
        return new or b"/" * len(found[0])

    return re.sub(pattern, replace, data)
