"""Moving an installation to the fixed prefix, and leaving no trace of where it was or whose it is."""

import os
import re

from verifier.runtime.facts import Facts
from verifier.sandbox.base import Places

PREFIX = "/opt/python"
ZONEINFO = "/usr/share/zoneinfo"

_SHARED_PREFIXES = ("/", "/usr", "/usr/local")  # they hold much besides Python, and name nobody
_START, _END = rb"(?:(?<![\w./-])|(?<=-[ILBR]))", rb"(?![\w.+-])"


class Relocation:
    def __init__(self, facts: Facts, home: str | None) -> None:
        prefixes = sorted({facts.prefix, facts.built_prefix}, key=lambda prefix: (-len(prefix), prefix))
        self._private = [os.fsencode(prefix) for prefix in prefixes if prefix not in _SHARED_PREFIXES]
        self._shared = [os.fsencode(prefix) for prefix in prefixes if prefix in _SHARED_PREFIXES[1:]]
        self._home = os.fsencode(home.rstrip("/")) if home else b""
        self._prefix = facts.prefix

    def moved(self, path: str) -> str | None:
        """Where a file goes if it belongs to this installation alone."""
        if self._prefix not in _SHARED_PREFIXES and path.startswith(self._prefix + "/"):
            return PREFIX + path.removeprefix(self._prefix)
        return None

    def text(self, data: bytes) -> bytes:
        for prefix in self._private:
            if prefix in data:
                data = re.sub(_START + re.escape(prefix) + _END, PREFIX.encode(), data)
        return data

    def settings(self, data: bytes) -> bytes:
        """For the files that record how Python was built."""
        data = self.text(data)
        for prefix in self._shared:
            own = rb"""(?=['"\s]|/(?:include|lib|lib64)/python)"""
            data = re.sub(_START + re.escape(prefix) + own, PREFIX.encode(), data)
        if self._home:
            data = re.sub(_START + re.escape(self._home) + _END, Places().home.encode(), data)
        zone_path = rb"""(['"]TZPATH['"]: )(?:\s*(?:'[^']*'|"[^"]*"))+"""
        return re.sub(zone_path, rb'\1"%s"' % ZONEINFO.encode(), data)

    def binary(self, data: bytes) -> bytes:
        """Nothing in a binary may move, so new paths are padded with slashes."""
        for prefix in self._private:
            if len(prefix) >= len(PREFIX):
                data = data.replace(prefix + b"/", PREFIX.encode().rjust(len(prefix), b"/") + b"/")
                # A linker lets strings share their ends: the "3.11.7" that ends a prefix can be sys.version's too.
                name = os.path.basename(prefix)
                data = data.replace(prefix + b"\0", name.rjust(len(prefix), b"/") + b"\0")
        if self._home:
            data = re.sub(re.escape(self._home) + rb"(?=/[\w.])", b"/" * len(self._home), data)
        return data
