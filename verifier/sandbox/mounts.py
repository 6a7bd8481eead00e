"""What a box sees: which parts of the cache, and for bubblewrap, which parts of the host."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from verifier import home
from verifier.sandbox.base import PYTHON_PREFIX, Places, System
from verifier.sandbox.host import check_mount_points, resolve_within

WRITABLE = (*Places().writable, "/dev/shm")

_HOST_PROGRAMS = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store", "/gnu/store")
_HOST_SETTINGS = ("/etc/alternatives", "/etc/ld.so.cache", "/etc/ld.so.conf", "/etc/ld.so.conf.d")
_RUNTIME_SETTINGS = ("/etc/passwd", "/etc/group", "/etc/hosts", "/etc/nsswitch.conf", "/etc/services", "/etc/protocols")


def shown_folders(system: System, *, on_other_root: bool) -> dict[str, Path]:
    """The parts of the cache that the box sees, by their place in it. A toolchain brings a root of its own."""
    check_mount_points(system.root)
    shown = {"/": system.root}
    if on_other_root:
        parts = {place: resolve_within(system.root, place) for place in (PYTHON_PREFIX, *_RUNTIME_SETTINGS)}
        shown = {place: source for place, source in parts.items() if source.exists()}
    return shown | ({Places().wheels: system.wheels} if system.wheels else {})


def library_variables(system: System) -> dict[str, str]:
    """On another root, the loader has to be told where the interpreter's own library is."""
    folder = resolve_within(system.root, f"{PYTHON_PREFIX}/lib")
    return {"LD_LIBRARY_PATH": f"{PYTHON_PREFIX}/lib"} if any(folder.glob("libpython*.so*")) else {}


def mount_options(shown: Mapping[str, Path], tmpfs_bytes: int | None) -> Iterator[str]:
    """Where `shown` has no root, the host's programs stand in for one."""
    if "/" not in shown:
        yield from _host_programs()
    for place, source in shown.items():
        yield from ("--ro-bind", str(source), place)
    yield from ("--proc", "/proc", "--dev", "/dev")
    for place in WRITABLE:
        yield from ("--size", str(tmpfs_bytes)) if tmpfs_bytes else ()
        yield from ("--tmpfs", place)
    yield from ("--remount-ro", "/dev", "--remount-ro", "/")


def _host_programs() -> Iterator[str]:
    for place in (*_HOST_PROGRAMS, *_HOST_SETTINGS):
        if place in _HOST_PROGRAMS and os.path.islink(place):
            yield from ("--symlink", os.readlink(place), place)
        else:
            yield from ("--ro-bind-try", place, place)
    for folder in _private_folders_among_programs():
        yield from ("--tmpfs", folder, "--remount-ro", folder)
    yield from ("--dir", Places().wheels)


def _private_folders_among_programs() -> list[str]:
    """Homes are sometimes kept in a place like /usr/home."""
    hidden: list[Path] = []
    private = (os.path.expanduser("~"), home.config_folder(), home.cache_folder())
    for folder in sorted(Path(os.path.realpath(folder)) for folder in private):
        among_programs = any(Path(place) in folder.parents for place in _HOST_PROGRAMS)
        holds_programs = folder.name in ("bin", "sbin")  # the nominal home of some system accounts
        if among_programs and folder.is_dir() and not holds_programs and not any(map(folder.is_relative_to, hidden)):
            hidden.append(folder)
    return [str(folder) for folder in hidden]
