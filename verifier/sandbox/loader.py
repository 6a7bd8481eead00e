"""Start a runtime's program where it lies, through the runtime's own dynamic loader and libraries."""

import os
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from exhibit_format.errors import CannotRun
from verifier.sandbox.base import PYTHON_PREFIX
from verifier.sandbox.host import resolve_within

_LIBRARY_FOLDERS = (f"{PYTHON_PREFIX}/lib", "/usr/local/lib", "/lib64", "/usr/lib64", "/lib", "/usr/lib")


@dataclass(frozen=True)
class Loader:
    """A runtime's dynamic loader, and the program that it is to start."""

    path: Path
    library_path: str
    program: Path
    sets_argv0: bool  # glibc's can since 2.33

    @property
    def argv(self) -> list[str]:
        return [*self._loader_argv, str(self.program)]

    def launcher(self) -> str | None:
        """Return a script that starts the program under the script's own name, if this loader can do that.

        Python, for one, finds its virtual environment by argv[0].
        """
        if not self.sets_argv0:
            return None
        return f'#!/bin/sh\nexec {shlex.join(self._loader_argv)} --argv0 "$0" {shlex.quote(str(self.program))} "$@"\n'

    @property
    def _loader_argv(self) -> list[str]:
        return [str(self.path), "--library-path", self.library_path]


def find_loader(root: Path, program: str) -> Loader:
    """Return the loader that a program names. `program` is relative to `root`."""
    program_path = resolve_within(root, program)
    name = _loader_name(program_path)
    loader_path = resolve_within(root, name)
    if not loader_path.is_file():
        raise CannotRun("bad-runtime", f"the runtime lacks its dynamic loader, {name!r}")
    folders = dict.fromkeys([*library_folders(root), loader_path.parent])
    library_path = ":".join(map(str, folders))
    return Loader(loader_path, library_path, program_path, sets_argv0=b"argv0" in loader_path.read_bytes())


def _loader_name(program: Path) -> str:
    from elftools.common.exceptions import ELFError
    from elftools.elf.elffile import ELFFile

    with suppress(OSError, ELFError), program.open("rb") as file:
        for segment in ELFFile(file).iter_segments("PT_INTERP"):
            return os.fsdecode(segment.data().partition(b"\0")[0])
    raise CannotRun("bad-runtime", "the runtime's interpreter is not a dynamically linked Linux program")


def library_folders(root: Path) -> Iterator[Path]:
    """Yield the runtime's library folders, each after its subfolders for an architecture."""
    for place in _LIBRARY_FOLDERS:
        architectures = sorted(folder.name for folder in resolve_within(root, place).glob("*-linux-*"))
        for name in (*architectures, ""):
            folder = resolve_within(root, f"{place}/{name}")
            if folder.is_dir():
                yield folder
