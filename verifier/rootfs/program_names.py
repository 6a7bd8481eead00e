"""How a program is asked for, and where it is looked for."""

import os
import posixpath
import re
import stat
from collections.abc import Iterable

from exhibit_format.errors import UsageError
from exhibit_format.model.environment import MAX_PROGRAMS
from exhibit_format.model.fields import PROGRAM_NAME
from verifier.rootfs.filesystem import FileSystem, HostFiles

_SYSTEM_FOLDERS = ("/usr/local/bin", "/usr/bin", "/bin", "/usr/sbin", "/sbin")
_FOR_EVERYONE = stat.S_IROTH | stat.S_IXOTH


def is_program_name(text: str) -> bool:
    return bool(re.fullmatch(PROGRAM_NAME, text))


def name_of(request: str) -> str:
    return posixpath.basename(request)


def settle(requests: Iterable[str]) -> tuple[str, ...]:
    """Return the requests as names and whole paths, sorted for a cache key. Of two with one name, the later counts."""
    by_name = {}
    for request in requests:
        if not is_program_name(name_of(request)) or "\0" in request:
            hint = "give the option once for each, as in --program git --program bash"
            raise UsageError("bad-option", f"--program takes a program's name or path, not {request!r}", hint)
        by_name[name_of(request)] = os.path.abspath(os.path.expanduser(request)) if "/" in request else request
    if len(by_name) > MAX_PROGRAMS:
        raise UsageError("bad-option", f"an exhibit has room for {MAX_PROGRAMS} programs")
    return tuple(by_name[name] for name in sorted(by_name))


def find_program(source: FileSystem, request: str) -> str | None:
    """Return the real path of a requested program. A bare name finds only one that every user may run."""
    if "/" in request:
        real = source.find_file(request)
        return real if real and source.mode(real) & stat.S_IXUSR else None
    for folder in _SYSTEM_FOLDERS:
        real = source.find_file(f"{folder}/{request}")
        if real and source.mode(real) & _FOR_EVERYONE == _FOR_EVERYONE:
            return real
    return None


def is_installed(name: str) -> bool:
    """Return whether this machine has a program that could be packed under this name."""
    return bool(find_program(HostFiles(), name))
