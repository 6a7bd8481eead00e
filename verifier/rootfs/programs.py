"""Programs that the tests start, carried in the runtime with their libraries and their own folders of helpers.

A name may come from a stranger's repository or exhibit. So it finds only what a system folder offers to every user,
all of which a build can read anyway. Nothing is taken from /etc or from a home, unless the author gives such a path.
"""

import os
import posixpath
import re
import shutil
import stat
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from exhibit_format.errors import CannotRun
from exhibit_format.git.trees import EXECUTABLE, FILE
from exhibit_format.limits import MIB
from verifier.rootfs.builder import RootBuilder
from verifier.rootfs.filesystem import FileSystem
from verifier.rootfs.program_names import find_program, name_of
from verifier.rootfs.relocation import SHARED_PREFIXES, moved_in_binary, without_homes
from verifier.sandbox.base import Places

_MAX_HELPER_BYTES = 512 * MIB
_SHEBANG = re.compile(rb"#! ?(\S+)(?:[ \t]+(?:-S[ \t]+)?([^\s-]\S*))?")
_PYTHON = re.compile(r"(python|pypy)[\d.]*")


def add_programs(root: RootBuilder, requests: Sequence[str]) -> None:
    """Add the requested programs. Call it last, so that no program displaces a file of the toolchain."""
    for request in requests:
        _add(root, request)


@dataclass(frozen=True)
class _ProgramPrefix:
    """The prefix that a program is installed under. A private one moves to /usr, since its path may say whose it is."""

    path: str

    @classmethod
    def around(cls, program: str) -> "_ProgramPrefix":
        folder = posixpath.dirname(program)
        if posixpath.basename(folder) in ("bin", "sbin"):
            return cls(posixpath.dirname(folder))
        return cls("/usr" if folder.startswith(("/usr/lib", "/usr/share/")) else folder)

    @property
    def is_shared(self) -> bool:
        return self.path in SHARED_PREFIXES

    def place(self, path: str) -> str:
        return path if self.is_shared else "/usr" + path.removeprefix(self.path)

    def holds(self, real: str) -> bool:
        return real.startswith(("/usr/", "/bin/", "/lib/") if self.is_shared else f"{self.path}/")

    def rewrite(self, data: bytes) -> bytes:
        """Return a file of the installation without its private prefix and without any home folder."""
        is_binary = b"\0" in data
        if not self.is_shared and self.path.count("/") > 1:  # a folder such as /opt names nobody, and is no one's own
            data = moved_in_binary(data, os.fsencode(self.path), b"/usr")
        return without_homes(data, None if is_binary else Places().home.encode())


def _add(root: RootBuilder, request: str) -> None:
    """Add one program with its helpers and, if it is a script, its interpreter."""
    name = name_of(request)
    if _PYTHON.fullmatch(name):
        raise CannotRun(
            "bad-program", f"a runtime has one Python, so it cannot carry {name}", "choose it with --python"
        )
    if root.has(f"/usr/bin/{name}"):
        if request != name:
            raise CannotRun("bad-program", f"the runtime has a {name} already", f"leave out --program {request}")
        return
    real = find_program(root.source, request)
    if real is None:
        raise _not_installed(request)
    installation = _ProgramPrefix.around(real)
    data = root.source.read(real)
    # It stays among its own files, which some programs find from where they lie.
    place = installation.place(real)
    shebang = _SHEBANG.match(data)
    if shebang:
        root.add_bytes(place, installation.rewrite(data), EXECUTABLE)
    elif not root.add_program(place, real, rewrite=installation.rewrite):
        message = f"{request} is no program for this platform, or loads a library that is in none of the usual places"
        raise CannotRun("bad-program", message, "name a build of it that starts without LD_LIBRARY_PATH")
    names = {name, posixpath.basename(real)}
    for folder in ("/usr/bin", "/bin"):
        for each in names:
            root.add_link(f"{folder}/{each}", place)
    if shebang:
        _add(root, _interpreter(request, shebang))
    folders = _own_folders(root.source, installation, names, data, root.toolchain.multiarch)
    helpers = _helpers(root.source, installation, folders)
    _add_helpers(root, installation, helpers, {data: place}, name)


def _interpreter(request: str, shebang: re.Match[bytes]) -> str:
    """Return the name of the program that a script's `#!` line starts."""
    program, argument = (os.fsdecode(part or b"") for part in shebang.groups())
    name = argument if posixpath.basename(program) == "env" else posixpath.basename(program)
    if _PYTHON.fullmatch(name):
        hint = "install its distribution with --with, which puts its commands on the PATH"
        raise CannotRun("bad-program", f"{request} is a Python script, and would come without its packages", hint)
    if not name or posixpath.dirname(program) not in ("/bin", "/usr/bin", "/usr/local/bin"):
        hint = "name the program that the script starts"
        raise CannotRun("bad-program", f"{request} is a script for {program}, which is in no system folder", hint)
    return posixpath.basename(name)


def _own_folders(
    source: FileSystem, installation: _ProgramPrefix, names: set[str], program: bytes, multiarch: str
) -> Iterator[str]:
    """Yield the folders that are named after the program, as `git-core` and `perl5` are, and that it mentions."""
    stems = sorted({re.sub(r"(?<=[a-z])[-.\d]+$", "", name) for name in names})
    named_after_it = re.compile(rf"(?:{'|'.join(map(re.escape, stems))})(?:[-\d].*)?")
    for parent in dict.fromkeys(("libexec", "lib", "lib64", f"lib/{multiarch}".rstrip("/"), "share")):
        folder = posixpath.join("/usr" if installation.path == "/" else installation.path, parent)
        for name in filter(named_after_it.fullmatch, source.listing(folder)):
            if re.search(re.escape(os.fsencode(f"{parent}/{name}")) + rb"(?![\w.-])", program):
                yield f"{folder}/{name}"


def _helpers(source: FileSystem, installation: _ProgramPrefix, folders: Iterator[str]) -> Iterator[tuple[str, str]]:
    """Yield the place and the real path of each file in a program's own folders.

    A link that leads out of the installation is left out, since it usually leads to this machine's settings.
    """
    for folder in folders:
        for path, real in source.walk(folder, lambda _: False, follow=installation.holds):
            if not installation.holds(real):
                continue
            readable_by_all = source.mode(real) & stat.S_IROTH
            if readable_by_all or not installation.is_shared:
                yield installation.place(f"{folder}/{path}"), real


def _add_helpers(
    root: RootBuilder,
    installation: _ProgramPrefix,
    helpers: Iterator[tuple[str, str]],
    programs: dict[bytes, str],
    name: str,
) -> None:
    """Add a program's helpers. `programs` has places by content, since one file often serves as a hundred helpers."""
    size = 0
    for place, real in helpers:
        data = root.source.read(real)
        if data in programs:
            root.add_link(place, programs[data])
            continue
        size += len(data)
        if size > _MAX_HELPER_BYTES:
            message = f"{name} has more than {_MAX_HELPER_BYTES // MIB} MiB of files, which is too much to carry"
            raise CannotRun("bad-program", message, "name a test that does without it")
        if not data.startswith(b"\x7fELF"):
            executable = root.source.mode(real) & stat.S_IXUSR
            root.add_bytes(place, installation.rewrite(data), EXECUTABLE if executable else FILE)
        # One that needs further libraries mostly serves a network or a display, and would double the size.
        elif root.has_libraries_of(real) and root.add_program(place, real, rewrite=installation.rewrite):
            programs[data] = place


def _not_installed(request: str) -> CannotRun:
    if "/" in request:
        return CannotRun("no-program", f"there is no program at {request}", "give its name, or its whole path")
    hint = "install it with your system's package manager"
    elsewhere = shutil.which(request)
    if elsewhere:
        hint += f", or if you are packing, give its path: --program {elsewhere}"
    return CannotRun("no-program", f"found no program {request} that every user may run in a system folder", hint)
