"""Start a runtime's interpreter where it lies, through the runtime's own dynamic loader and libraries."""

import os
from dataclasses import dataclass
from pathlib import Path

from exhibit_format.errors import CannotRun
from verifier.sandbox.base import PYTHON_PREFIX, System
from verifier.sandbox.host import resolve_within

_LIBRARY_FOLDERS = (f"{PYTHON_PREFIX}/lib", "/usr/local/lib", "/lib64", "/usr/lib64", "/lib", "/usr/lib")


@dataclass(frozen=True)
class Loader:
    argv: tuple[str, ...]  # goes before a program; empty if the interpreter is static
    sets_argv0: bool  # glibc's learnt to in 2.33
    library_path: str


def find_loader(system: System) -> Loader:
    name = _loader_name(resolve_within(system.root, system.python))
    if name is None:
        return Loader((), False, "")
    program = resolve_within(system.root, name)
    if not program.is_file():
        raise CannotRun("bad-runtime", f"the runtime lacks its dynamic loader, {name!r}")
    library_path = ":".join(map(str, _library_folders(system.root)))
    return Loader((str(program), "--library-path", library_path), b"argv0" in program.read_bytes(), library_path)


def _loader_name(python: Path) -> str | None:
    from elftools.common.exceptions import ELFError
    from elftools.elf.elffile import ELFFile

    try:
        with python.open("rb") as file:
            for segment in ELFFile(file).iter_segments("PT_INTERP"):  # type: ignore[no-untyped-call, unused-ignore]
                return os.fsdecode(segment.data().partition(b"\0")[0])
    except (OSError, ELFError):
        raise CannotRun("bad-runtime", "the runtime's interpreter is not a Linux program") from None
    return None


def _library_folders(root: Path) -> list[Path]:
    folders: list[Path] = []
    for place in _LIBRARY_FOLDERS:
        if (folder := resolve_within(root, place)).is_dir():
            folders += [*(resolve_within(root, f"{place}/{sub.name}") for sub in folder.glob("*-linux-*")), folder]
    return list(dict.fromkeys(folders))
