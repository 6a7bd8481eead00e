"""Programs that a wheel installs as whole files. They go in `scripts` in its metadata folder, for a job to link."""

import os
import posixpath

from exhibit_format.git import paths
from verifier.ecosystems.python.wheels.layout import Sources

_SHEBANG = b"#!/usr/bin/env python\n"
_LAUNCHER = """\
import os, runpy
here = os.path.dirname(os.path.realpath(__file__))
runpy.run_path(os.path.normpath(os.path.join(here, {original!a})), run_name="__main__")
"""


def runnable_script(place: str, script: bytes, sources: Sources) -> bytes:
    """Return the content that a wheel's script gets at the path `place` in a build tree.

    A Python script that is tracked is run from where it is, so that a change to it is seen to be reached.
    """
    first_line, _, body = script.partition(b"\n")
    if not (first_line.startswith(b"#!") and b"python" in first_line):
        return script
    for path in sources.named(paths.name(place)):
        if not sources.tree.is_file(path):
            continue
        tracked_body = sources.tree.read(path).partition(b"\n")[2]  # back ends rewrite the first line
        if tracked_body.splitlines() == body.splitlines():
            original = posixpath.relpath(f"/{path}", f"/{paths.parent(place)}")
            return _SHEBANG + _LAUNCHER.format(original=os.fsdecode(paths.to_bytes(original))).encode()
    return _SHEBANG + body
