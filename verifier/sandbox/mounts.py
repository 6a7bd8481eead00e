"""What a sandbox sees: which parts of the cache, and for bubblewrap, which parts of the host."""

import os
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path

from verifier.sandbox.base import LAYERS, PYTHON_PREFIX, HostView, Places, System
from verifier.sandbox.host import check_mount_points, resolve_within
from verifier.sandbox.loader import library_folders
from verifier.support import home

HOST_PROGRAMS = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store", "/gnu/store")
_HOST_SETTINGS = ("/etc/alternatives", "/etc/ld.so.cache", "/etc/ld.so.conf", "/etc/ld.so.conf.d")
_RUNTIME_SETTINGS = ("/etc/passwd", "/etc/group", "/etc/hosts", "/etc/nsswitch.conf", "/etc/services", "/etc/protocols")


def shown_folders(system: System, *, on_other_root: bool) -> dict[str, Path]:
    """Return the folders of the system that a job sees, by their place. A toolchain brings a root of its own."""
    check_mount_points(system.root, [PYTHON_PREFIX] if system.layers else [])
    shown = {"/": system.root}
    if on_other_root:
        parts = {place: resolve_within(system.root, place) for place in (PYTHON_PREFIX, *_RUNTIME_SETTINGS)}
        shown = {place: source for place, source in parts.items() if source.exists()}
        shown |= {f"{Places().build_folders}/{name}": source for name, source in system.build_folders.items()}
    if system.dependencies:
        shown[Places().dependencies] = system.dependencies
    if system.layers:
        # An empty folder takes the place of the one that holds the layers, so the runtime's part of it is shown again.
        shown[PYTHON_PREFIX] = resolve_within(system.root, PYTHON_PREFIX)
        shown |= {layer.mount: layer.folder for layer in system.layers}
    return shown


def with_layer_variables(variables: Mapping[str, str], system: System) -> dict[str, str]:
    """Return a sandbox's variables with the programs and the libraries of the system's layers added.

    The runtime's libraries come first, so that a layer adds libraries and replaces none.
    """
    if not system.layers:
        return dict(variables)
    programs = [f"{layer.mount}/bin" for layer in system.layers]
    libraries = [*_library_places(system.root), *(f"{layer.mount}/lib" for layer in system.layers)]
    return {**variables, "PATH": ":".join([*programs, variables["PATH"]]), "LD_LIBRARY_PATH": ":".join(libraries)}


@lru_cache(maxsize=8)  # every job asks, and a root's folders never change
def _library_places(root: Path) -> tuple[str, ...]:
    """Return the runtime's library folders as a sandbox sees them."""
    return tuple(f"/{folder.relative_to(root).as_posix()}" for folder in library_folders(root))


def library_variables(system: System) -> dict[str, str]:
    """Return the variables that tell the loader of another root where CPython's own library is."""
    folder = resolve_within(system.root, f"{PYTHON_PREFIX}/lib")
    return {"LD_LIBRARY_PATH": f"{PYTHON_PREFIX}/lib"} if any(folder.glob("libpython*.so*")) else {}


def writable(view: HostView | None) -> tuple[str, ...]:
    """Return every place in which a job can write."""
    places = view.places if view else Places()
    return *places.writable, "/dev/shm"


def mount_options(shown: Mapping[str, Path], tmpfs_bytes: int | None, view: HostView | None) -> Iterator[str]:
    """Yield bubblewrap's options for all mounts. Where `shown` has no root, the host's programs stand in for one."""
    hidden: list[str] = []
    if "/" in shown:
        yield from ("--ro-bind", str(shown["/"]), "/")
        if any(place.startswith(f"{LAYERS}/") for place in shown):  # the root is read-only, and lacks their folders
            hidden = [LAYERS]
            yield from ("--tmpfs", LAYERS)
    else:
        hidden = _private_folders_among_programs()
        yield from _host_programs(hidden)
    yield from ("--proc", "/proc", "--dev", "/dev")
    for place in writable(view):
        if tmpfs_bytes:
            yield from ("--size", str(tmpfs_bytes))
        yield from ("--tmpfs", place)
    for place in sorted(shown.keys() - {"/"}):  # after /tmp, in which some may lie
        yield from ("--ro-bind", str(shown[place]), place)
    if view:
        yield from _link_options(view.links, shown)
        for path in view.masked:
            if path.is_dir():
                yield from ("--tmpfs", str(path))
            else:
                yield from ("--ro-bind", os.devnull, str(path))
            hidden.append(str(path))
    for place in (*hidden, "/dev", "/"):
        yield from ("--remount-ro", place)


def _link_options(links: Mapping[str, Path], shown: Mapping[str, Path]) -> Iterator[str]:
    """Yield the options that make each link, unless a mount already brings the link or has taken its place."""
    mounts = [Path(place) for place in (*shown, *HOST_PROGRAMS, *_HOST_SETTINGS)]
    for place, target in links.items():
        if not any(mount.is_relative_to(place) or Path(place).is_relative_to(mount) for mount in mounts):
            yield from ("--symlink", str(target), place)


def _host_programs(hidden: list[str]) -> Iterator[str]:
    """Yield the options that show the host's programs, except for the `hidden` folders among them."""
    for place in (*HOST_PROGRAMS, *_HOST_SETTINGS):
        if place in HOST_PROGRAMS and os.path.islink(place):
            yield from ("--symlink", os.readlink(place), place)
        else:
            yield from ("--ro-bind-try", place, place)
    for folder in hidden:
        yield from ("--tmpfs", folder)
    yield from ("--dir", Places().dependencies)


def _private_folders_among_programs() -> list[str]:
    """Return the user's folders that lie among the host's programs, as a home in /usr/home does."""
    hidden: list[Path] = []
    private = (os.path.expanduser("~"), home.config_folder(), home.cache_folder())
    for folder in sorted(Path(os.path.realpath(folder)) for folder in private):
        among_programs = any(Path(place) in folder.parents for place in HOST_PROGRAMS)
        holds_programs = folder.name in ("bin", "sbin")  # the nominal home of some system accounts
        if among_programs and folder.is_dir() and not holds_programs and not any(map(folder.is_relative_to, hidden)):
            hidden.append(folder)
    return [str(folder) for folder in hidden]
