"""Find a known server on this machine. Nothing here runs a program."""

import glob
import os
import re
from collections.abc import Iterator

from exhibit_format.errors import CannotRun
from verifier.rootfs.services.known import KNOWN_SERVERS, KnownServer

_SYSTEM_FOLDERS = ("/usr/local/bin", "/usr/bin", "/bin")


def find_server(name: str, place: str | None = None) -> str | None:
    """Return the path of a known server, or None if there is none. `place` is its prefix, its folder or itself."""
    server = KNOWN_SERVERS[name]
    if place:
        candidates = [place, *_in_folders(server, [place, f"{place}/bin"])]
    else:
        candidates = _in_folders(server, list(_usual_folders(server)))
    return next(filter(_is_binary_program, candidates), None)


def require_server(name: str, place: str | None = None) -> str:
    """Return the path of a known server, or raise CannotRun with how to install it."""
    found = find_server(name, place)
    if found:
        return found
    title = KNOWN_SERVERS[name].title
    if place:
        hint = f"name the folder that has bin/{KNOWN_SERVERS[name].programs[0]}"
        raise CannotRun("no-service", f"there is no {title} server at {place}", hint, {"service": name})
    raise CannotRun("no-service", f"found no {title} server on this machine", how_to_install(name), {"service": name})


def how_to_install(name: str) -> str:
    """Return the advice to install a known server."""
    for_apt, for_dnf = KNOWN_SERVERS[name].packages
    return f"install one with `sudo apt install {for_apt}` or `sudo dnf install {for_dnf}`"


def _usual_folders(server: KnownServer) -> Iterator[str]:
    """Yield the folders of the PATH, and then the system's, with the newest of a distribution's versions first."""
    # A relative folder could be one of a stranger's repository.
    yield from filter(os.path.isabs, os.get_exec_path())
    yield from _SYSTEM_FOLDERS
    for pattern in server.folders:
        yield from sorted(glob.glob(pattern), key=_numbers_in, reverse=True)


def _in_folders(server: KnownServer, folders: list[str]) -> list[str]:
    return [os.path.join(folder, program) for folder in folders for program in server.programs]


def _numbers_in(path: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", path)]


def _is_binary_program(path: str) -> bool:
    """Return whether a path is a Linux program. A script, such as a version manager's, is not the server itself."""
    if not os.path.isfile(path) or not os.access(path, os.R_OK | os.X_OK):
        return False
    with open(path, "rb") as file:
        return file.read(4) == b"\x7fELF"
