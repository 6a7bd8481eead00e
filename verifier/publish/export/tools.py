"""bash and git for an image. The harness needs them and few exhibits hold them, so this machine's are copied.

They keep their own loader and libraries in a folder apart, and so cannot change what the exhibit's Python loads.
"""

import re
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from exhibit_format.errors import CannotRun
from verifier.support.files import FolderWriter

_PLACE = "opt/exf-tools"
_REQUIRED = ("bash", "git")
_OPTIONAL = ("patch",)
_SYSTEM_PATH = "/usr/bin:/bin"
_HINT = "make the image's folder on a Linux machine that has bash, git and ldd"


def write_tools(folder: Path, further: Sequence[str] = ()) -> None:
    """Write the programs, their libraries and git's settings into a folder. `further` ones are added if found."""
    files: dict[str, bytes] = {}
    for name in (*_REQUIRED, *_OPTIONAL, *further):
        program = _find(name)
        if program:
            files |= _with_libraries(name, program)
        elif name in _REQUIRED:
            raise CannotRun(
                "missing-tool", f"the image needs {name}, and there is no Linux program of that name", _HINT
            )
    writer = FolderWriter(folder)
    for path, content in files.items():
        writer.file(path, [content], executable=True)
    writer.file("etc/gitconfig", [b"[safe]\n\tdirectory = *\n[core]\n\tpager = cat\n"])


def _find(name: str) -> Path | None:
    """Return the Linux executable of this name, preferring the system's own."""
    for found in filter(None, (shutil.which(name, path=_SYSTEM_PATH), shutil.which(name))):
        with open(found, "rb") as file:
            if file.read(4) == b"\x7fELF":
                return Path(found)
    return None


def _with_libraries(name: str, program: Path) -> dict[str, bytes]:
    """Return the files that a program needs by path, with a script that starts it through its own loader."""
    ldd = shutil.which("ldd")
    if not ldd:
        raise CannotRun("missing-tool", f"finding the libraries of {name} needs ldd", _HINT)
    listing = subprocess.run([ldd, program], capture_output=True, text=True, stdin=subprocess.DEVNULL).stdout
    files = {f"{_PLACE}/bin/{name}": program.read_bytes()}
    command = f"/{_PLACE}/bin/{name}"
    for needed, path in re.findall(r"^\s*(?:(\S+) => )?(/.*) \(0x", listing, re.MULTILINE):
        place = f"{_PLACE}/lib/{Path(needed or path).name}"
        files[place] = Path(path).read_bytes()
        if not needed or needed.startswith("/"):  # the loader
            command = f"/{place} --library-path /{_PLACE}/lib /{_PLACE}/bin/{name}"
    return files | {f"bin/{name}": f'#!/bin/sh\nexec {command} "$@"\n'.encode()}
