"""Move a Python installation to the fixed prefix, with the files that record how it was built."""

import os
import re

from verifier.ecosystems.python.install.facts import Facts
from verifier.rootfs.relocation import SHARED_PREFIXES, Relocation, replace_paths, without_homes
from verifier.rootfs.system_data import ZONEINFO
from verifier.sandbox.base import PYTHON_PREFIX, Places

_ZONE_PATH = rb"""(['"]TZPATH['"]: )(?:\s*(?:'[^']*'|"[^"]*"))+"""
# A shared prefix is Python's only where it stands alone or leads to one of Python's own folders.
_AS_PYTHONS_PREFIX = rb"""(?=['"\s]|/(?:include|lib|lib64)/python)"""


class PythonRelocation(Relocation):
    """The relocation of the interpreter that `facts` describes."""

    def __init__(self, facts: Facts) -> None:
        super().__init__(facts.prefix, PYTHON_PREFIX, [facts.built_prefix])

    def settings(self, data: bytes) -> bytes:
        """Return a file that records how Python was built, with the paths that it has in the sandbox."""
        data = self.text(data)
        for prefix in self.old_prefixes:
            if prefix in SHARED_PREFIXES and prefix != "/":
                pattern = re.escape(os.fsencode(prefix)) + _AS_PYTHONS_PREFIX
                data = replace_paths(pattern, PYTHON_PREFIX.encode(), data)
        data = without_homes(data, Places().home.encode())
        return re.sub(_ZONE_PATH, rb'\1"%s"' % ZONEINFO.encode(), data)
