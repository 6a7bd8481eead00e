"""Start a runtime's interpreter where it lies, through the runtime's own dynamic loader and libraries."""

import os
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from exhibit_format.errors import CannotRun
from verifier.sandbox.base import PYTHON_PREFIX, System
from verifier.sandbox.host import resolve_within

_LIBRARY_FOLDERS = (f"{PYTHON_PREFIX}/lib", "/usr/local/lib", "/lib64", "/usr/lib64", "/lib", "/usr/lib")


@dataclass(frozen=True)
class Loader:
    program: Path
    library_path: str
    interpreter: Path
    sets_argv0: bool  # glibc's can since 2.33

    @property
    def argv(self) -> list[str]:
        return [str(self.program), "--library-path", self.library_path, str(self.interpreter)]

    def launcher(self) -> str | None:
        """Python finds its virtual environment by argv[0], so the loader has to pass on the script's own name."""
        if not self.sets_argv0:
            return None
        return f'#!/bin/sh\nexec {shlex.join(self.argv[:-1])} --argv0 "$0" {shlex.quote(self.argv[-1])} "$@"\n'


def find_loader(system: System) -> Loader:
    interpreter = resolve_within(system.root, system.python)
    name = _loader_name(interpreter)
    program = resolve_within(system.root, name)
    if not program.is_file():
        raise CannotRun("bad-runtime", f"the runtime lacks its dynamic loader, {name!r}")
    library_path = ":".join(map(str, dict.fromkeys([*_library_folders(system.root), program.parent])))
    return Loader(program, library_path, interpreter, b"argv0" in program.read_bytes())


def _loader_name(interpreter: Path) -> str:
    from elftools.common.exceptions import ELFError
    from elftools.elf.elffile import ELFFile

    with suppress(OSError, ELFError), interpreter.open("rb") as file:
        for segment in ELFFile(file).iter_segments("PT_INTERP"):
            return os.fsdecode(segment.data().partition(b"\0")[0])
    raise CannotRun("bad-runtime", "the runtime's interpreter is not a dynamically linked Linux program")


def _library_folders(root: Path) -> Iterator[Path]:
    for place in _LIBRARY_FOLDERS:
        by_architecture = sorted(folder.name for folder in resolve_within(root, place).glob("*-linux-*"))
        yield from filter(Path.is_dir, (resolve_within(root, f"{place}/{name}") for name in (*by_architecture, "")))
